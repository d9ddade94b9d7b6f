"""SearchVectors."""

from typing import Annotated, Any

from msgspec.json import decode

from mockdynamo.core.call import Call
from mockdynamo.core.jobs import Job, Unfinished
from mockdynamo.core.operations import operation
from mockdynamo.core.views import Table
from mockdynamo.errors import ValidationError
from mockdynamo.expressions import Projection, bind
from mockdynamo.features.vectors.billing import search_charge
from mockdynamo.features.vectors.conditions import SearchCondition
from mockdynamo.features.vectors.indexes import VectorIndex, packed
from mockdynamo.features.vectors.partitions import Partition
from mockdynamo.features.vectors.registry import indexes_of
from mockdynamo.protocol.constraints import ABSENT, Length, Range, Shape
from mockdynamo.protocol.members import AttributeMap, Name, ReturnConsumedCapacity, TableNameOrArn
from mockdynamo.protocol.replies import Reply
from mockdynamo.schema.keys import SPACE_BYTES
from mockdynamo.schema.quotas import VECTOR_DIMENSIONS
from mockdynamo.schema.ranges import prefixed
from mockdynamo.values import Item
from mockdynamo.values.items import measure_item, measure_values

_MOST_RESULTS = 100


class SearchVectors(Shape):
    """Unlike other requests, it may not have null for a required member."""

    table_name: Annotated[str, TableNameOrArn()] = ABSENT
    index_name: Name = ABSENT
    search_vector: Annotated[list[Any], Length(1, VECTOR_DIMENSIONS)] = ABSENT
    top_k: Annotated[int, Range(1)] = ABSENT
    search_condition_expression: str | None = None
    projection_expression: str | None = None
    expression_attribute_names: dict[str, str] | None = None
    expression_attribute_values: AttributeMap | None = None
    return_consumed_capacity: ReturnConsumedCapacity = None

    def __post_init__(self) -> None:
        given = {
            "TableName": self.table_name,
            "IndexName": self.index_name,
            "SearchVector": self.search_vector,
            "TopK": self.top_k,
        }
        for name, value in given.items():
            if value is None:
                raise ValidationError(f"missing field `{name}`")


@operation
def search_vectors(call: Call, request: SearchVectors) -> Reply:
    from mockdynamo.features.vectors.distances import nearest  # numpy is slow to import

    if request.top_k > _MOST_RESULTS:
        raise ValidationError(
            f"Provided TopK value '{request.top_k}' is out of valid range. "
            f"The value must be between 1 and {_MOST_RESULTS} inclusive"
        )
    projection = bind(request).projection
    names, values = request.expression_attribute_names or {}, request.expression_attribute_values or {}
    condition = SearchCondition(request.search_condition_expression, names, values)
    table = call.table(request.table_name)
    index = _searchable(call, table, request.index_name)
    vector = _vector(request.search_vector, index.definition.dimensions)
    partition_key, test = condition.applied_to(index.definition)
    if (prefix := index.keys.encode(partition_key)) is None:
        raise index.keys.unusable(partition_key)

    partition, earlier_items = _whole_partition(call, index, prefix), dict[bytes, Item]()
    if call.lag and call.engine.read_lag.hides_changes(call.now - call.lag):
        partition, earlier_items = _as_it_was(call, table, index, prefix, partition)
    rows = partition.rows_where(test) if test else None
    results: list[dict[str, Any]] = []
    for key, score in nearest(partition, rows, vector, index.definition.distance, request.top_k):
        item = earlier_items.get(key) or _stored_item(call, table, key)
        results.append({"Item": _shown(index, item, projection), "Score": score})

    returned = sum(measure_item(result["Item"]) for result in results)
    charge = search_charge(table, index, len(partition.keys), request.top_k, returned)
    call.receipt.vector_charges += (charge,)
    reply: Reply = {"SearchResults": results}
    if request.return_consumed_capacity in ("TOTAL", "INDEXES"):
        reply["ConsumedCapacity"] = {charge.metric: float(charge.size)}
    return reply


def _searchable(call: Call, table: Table, name: str) -> VectorIndex:
    index, stages = indexes_of(table).get(name), table.definition.stages_of(name)
    if index is None or stages & {"allocate", "drop"}:
        raise ValidationError(f"The table does not have the specified index: {name}")
    if "backfill" in stages:
        raise ValidationError(f"Cannot search backfilling vector index: {name}")
    call.engine.jobs.wait_for(index.space)
    return index


def _whole_partition(call: Call, index: VectorIndex, prefix: bytes) -> Partition:
    """Others are answered between its slices. Not on a full disk, where each pause may end in a rollback."""
    while (partition := index.partition(call.engine.rows, prefix)).unread is not None:
        if not call.engine.jobs.are_stuck:
            raise Unfinished(Job(table=index.space))
    return partition


def _vector(numbers: list[Any], dimensions: int) -> bytes:
    measure_values(numbers)  # which refuses what is no value at all
    if (vector := packed(numbers)) is None:
        raise ValidationError(
            "Search vector contains invalid values. "
            "All values in the search vector must be a 32-bit floating-point number attribute"
        )
    if len(numbers) != dimensions:
        raise ValidationError(
            f"Input search vector dimension {len(numbers)} does not match vector index dimension {dimensions}"
        )
    return vector


def _as_it_was(
    call: Call, table: Table, index: VectorIndex, prefix: bytes, present: Partition
) -> tuple[Partition, dict[bytes, Item]]:
    """The partition as a lagging read sees it, and those of its items that have changed since."""
    partition, earlier_items = Partition(index.definition.dimensions), {}
    # A row that comes back with no body is one that has not changed.
    marks = ((table.keys.prefix + key, 0, b"") for key in sorted(present.keys))
    for key, size, body in call.engine.read_lag.rewind(marks, prefixed(table.keys.prefix), call.now - call.lag, True):
        if not body:
            partition.add(key[SPACE_BYTES:], *present.get(key[SPACE_BYTES:]))
        elif (entry := index.entry(decode(body), size, key)) and entry.partition == prefix:
            partition.add(entry.item_key, entry.vector, index.search_attributes(entry.item))
            earlier_items[entry.item_key] = entry.item
    return partition, earlier_items


def _stored_item(call: Call, table: Table, key: bytes) -> Item:
    stored = call.engine.rows.item(table.keys.prefix + key)
    assert stored, "an entry has its item"
    item: Item = decode(stored[2])
    return item


def _shown(index: VectorIndex, item: Item, projection: Projection | None) -> Item:
    """The vector itself comes only when asked for."""
    item = index.projected(item)
    if projection:
        return projection.apply(item)
    return {name: value for name, value in item.items() if name != index.definition.attribute}
