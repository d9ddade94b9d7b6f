"""Gives each table its vector indexes, and holds the partitions that are in memory."""

from collections import defaultdict
from functools import partial

from msgspec.structs import replace

from mockdynamo.core.engine import Engine
from mockdynamo.core.views import Table, Version
from mockdynamo.dynamodb.descriptions import index_state, vector_index_outline
from mockdynamo.features.vectors.billing import VectorBilling
from mockdynamo.features.vectors.indexes import VectorIndex
from mockdynamo.features.vectors.partitions import Partition
from mockdynamo.protocol.replies import Reply
from mockdynamo.schema.definitions import NEW, TableDefinition
from mockdynamo.values import Item


class Vectors:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._partitions: defaultdict[int, dict[bytes, Partition]] = defaultdict(dict)  # by the index's space
        engine.events.loading.listen(lambda now: self._partitions.clear())
        engine.events.completers.append(self._place)
        engine.events.table_opened.listen(self._open)
        engine.events.table_changed.listen(self._forget)

    def _place(self, table: TableDefinition) -> TableDefinition:
        if not table.vector_indexes:
            return table
        new_space = self._engine.catalogue.new_space
        indexes = (replace(index, space=new_space()) if index.space == NEW else index for index in table.vector_indexes)
        return replace(table, vector_indexes=tuple(indexes))

    def _open(self, table: Table, now: int) -> None:
        indexes = {
            place: VectorIndex(table, index, self._engine.catalogue.totals(index.space), self._partitions[index.space])
            for place, index in enumerate(table.definition.vector_indexes, len(table.derived))
        }
        if indexes:
            self._engine.slow_imports.add("mockdynamo.features.vectors.distances")
            table.derived += indexes.values()
            table.billing = VectorBilling(table, indexes)
            table.checks.append(partial(_check, indexes))
            table.describers.append(partial(_describe, table))

    def _forget(self, before: Table | None, after: Table | None, now: int) -> None:
        kept = {index.space for index in after.derived} if after else set()
        for index in before.definition.vector_indexes if before else ():
            if index.space not in kept:
                del self._partitions[index.space]


def indexes_of(table: Table) -> dict[str, VectorIndex]:
    return {index.definition.name: index for index in table.derived if isinstance(index, VectorIndex)}


def _check(indexes: dict[int, VectorIndex], version: Version, before: Item | None) -> None:
    for place, index in indexes.items():
        if version.entries[place] is None:
            index.check(version.item, before)


def _describe(table: Table, description: Reply, now: int) -> None:
    description["VectorIndexes"] = [
        vector_index_outline(index.definition) | index_state(table.definition, index.definition, index.totals)
        for index in indexes_of(table).values()
    ]
