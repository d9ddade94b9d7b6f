"""A vector index at work. The write path keeps its entries, as it does a secondary index's.

    key    | space (4 bytes) | hash (4) | the index's partition key, if it has one | the item's key, less its space |
    body   | the vector, as little-endian 32-bit floats | its search attributes, as JSON |

A partition's entries are read into memory by its first search, a slice at a time, and kept in step from then on. What a
search returns comes from the items themselves.
"""

import struct
from collections.abc import Iterable
from itertools import islice
from typing import Any

from msgspec.json import decode, encode

from mockdynamo.core.views import DerivedIndex, Entry, Table, add_change
from mockdynamo.errors import ValidationError
from mockdynamo.features.vectors.partitions import FLOAT_BYTES, Partition
from mockdynamo.schema.definitions import KeySchema, VectorIndexDefinition
from mockdynamo.schema.keys import SPACE_BYTES, KeyLayout
from mockdynamo.schema.ranges import prefixed
from mockdynamo.storage.rows import Rows, Totals
from mockdynamo.values import Item, Value
from mockdynamo.values.items import measure_item, measure_names

_INVALID = "One or more parameter values were invalid. "
_SLICE_ENTRIES = 2_000


class VectorEntry(Entry):
    """Its size counts four bytes for each dimension."""

    partition: bytes  # what its key starts with
    vector: bytes

    @property
    def item_key(self) -> bytes:
        return self.key[len(self.partition) :]


def packed(numbers: Iterable[Any]) -> bytes | None:
    """None unless each is a number that 32 bits can hold."""
    try:
        floats = [float(number["N"]) for number in numbers]
        return struct.pack(f"<{len(floats)}f", *floats)
    except (KeyError, OverflowError):
        return None


def as_compared(value: Value) -> Value:
    """A search condition takes a number as the nearest 64-bit float."""
    return {"N": repr(float(value["N"]))} if "N" in value else value


class VectorIndex(DerivedIndex):
    def __init__(
        self, table: Table, definition: VectorIndexDefinition, totals: Totals, partitions: dict[bytes, Partition]
    ) -> None:
        """`partitions` outlasts this object, which is made anew with its table."""
        self.definition = definition
        self.space = definition.space
        self.totals = totals
        self.keys = KeyLayout(definition.space, KeySchema(definition.partition))
        self._partitions = partitions
        self._types = {attribute.name: attribute.type for attribute in definition.search_attributes}
        self._projected = {*table.keys.names, *self._types, *definition.non_key_attributes, definition.attribute}

    def projected(self, item: Item) -> Item:
        if self.definition.projection_type == "ALL":
            return item
        return {name: value for name, value in item.items() if name in self._projected}

    def search_attributes(self, item: Item) -> Item:
        return {name: as_compared(item[name]) for name in self._types if name in item}

    def entry(self, item: Item, size: int, table_key: bytes) -> VectorEntry | None:
        attribute = self.definition.attribute
        numbers = item.get(attribute, {}).get("L", ())
        if len(numbers) != self.definition.dimensions or (partition := self.keys.encode(item)) is None:
            return None
        if any(name in item and kind not in item[name] for name, kind in self._types.items()):
            return None
        if (vector := packed(numbers)) is None:
            return None
        item = self.projected(item)
        others = {name: value for name, value in item.items() if name != attribute}
        size = measure_item(others) + measure_names([attribute]) + len(vector)
        return VectorEntry(partition + table_key[SPACE_BYTES:], size, item, partition, vector)

    def check(self, item: Item, before: Item | None) -> None:
        """For an item that has no entry. What predates the index does not block an update of something else."""
        vector = item.get(self.definition.attribute)
        if vector and (before is None or before.get(self.definition.attribute) != vector):
            self._check_vector(vector)
        self.keys.check_indexable(item, self.definition.name, before)
        mistyped = tuple(each for each in self.definition.search_attributes if each.type not in item.get(each.name, ()))
        KeyLayout(self.space, KeySchema(mistyped)).check_indexable(item, self.definition.name, before)

    def replace_entry(self, rows: Rows, item_id: int, before: Entry | None, after: Entry | None) -> None:
        add_change(rows, self.totals, before, after)
        if isinstance(before, VectorEntry):
            rows.delete_entry(before.key)
            if (partition := self._partitions.get(before.partition)) and partition.covers(before.item_key):
                partition.remove(before.item_key)
                if not partition.keys:
                    del self._partitions[before.partition]
        if isinstance(after, VectorEntry):
            attributes = self.search_attributes(after.item)
            rows.put_entry(after.key, item_id, after.size, after.vector + encode(attributes))
            if (partition := self._partitions.get(after.partition)) and partition.covers(after.item_key):
                partition.add(after.item_key, after.vector, attributes)

    def partition(self, rows: Rows, prefix: bytes) -> Partition:
        """Unless it is whole, this reads one more slice of it."""
        if (partition := self._partitions.get(prefix)) and partition.unread is None:
            return partition
        partition = partition or Partition(self.definition.dimensions)
        length, rest = self.definition.dimensions * FLOAT_BYTES, prefix + (partition.unread or b"")
        entries = rows.read("entries", (rest, prefixed(prefix)[1]))
        for key, _, body in islice(entries, _SLICE_ENTRIES):
            partition.add(key[len(prefix) :], body[:length], decode(body[length:]))
        following = next(entries, None)
        partition.unread = following[0][len(prefix) :] if following else None
        if partition.keys:
            self._partitions[prefix] = partition
        return partition

    def _check_vector(self, value: Value) -> None:
        name, dimensions, where = self.definition.attribute, self.definition.dimensions, self.definition.name
        if "L" not in value:
            raise ValidationError(
                f"{_INVALID}Invalid type for parameter {name}, Expected: 32-bit floating point number list "
                f"IndexName: {where}"
            )
        if len(value["L"]) != dimensions:
            raise ValidationError(
                f"{_INVALID}Invalid size for parameter {name}, Expected: {dimensions}, Actual: {len(value['L'])} "
                f"IndexName: {where}"
            )
        for position, number in enumerate(() if packed(value["L"]) else value["L"]):
            if "N" not in number:
                raise ValidationError(
                    f"{_INVALID}Invalid type for parameter {name}[{position}], Expected: 32-bit floating point number, "
                    f"Actual: {next(iter(number))}. IndexName: {where}"
                )
            if packed([number]) is None:
                raise ValidationError(
                    f"{_INVALID}Invalid value for parameter {name}[{position}], Value: {number['N']} is outside valid "
                    f"range [-3.4028235E38, 3.4028235E38]. IndexName: {where}"
                )
