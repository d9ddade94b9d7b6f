"""Definitions as AWS describes them."""

from mockdynamo.clock import epoch_seconds
from mockdynamo.core.views import Index, Table
from mockdynamo.protocol.replies import Reply
from mockdynamo.schema.definitions import (
    AnyIndex,
    IndexDefinition,
    KeySchema,
    TableDefinition,
    Throughput,
    VectorIndexDefinition,
    stream_arn,
)
from mockdynamo.schema.throughput import ON_DEMAND, decreases_today, least_warm
from mockdynamo.storage.rows import Totals

_UNSAID_WHILE_DELETING = (
    "AttributeDefinitions",
    "KeySchema",
    "CreationDateTime",
    "LocalSecondaryIndexes",
    "GlobalSecondaryIndexes",
    "VectorIndexes",
)


def present(**members: object) -> Reply:
    """A reply without the members that are None."""
    return {name: value for name, value in members.items() if value is not None}


def timestamp(moment: int | None) -> float | None:
    return None if moment is None else epoch_seconds(moment)


def table_description(live: Table, now: int) -> Reply:
    table = live.definition
    indexes = [(index.definition.is_local, _index(table, index, now)) for index in live.indexes.values()]
    description = present(
        AttributeDefinitions=[
            {"AttributeName": name, "AttributeType": kind} for name, kind in sorted(table.attribute_types.items())
        ],
        TableName=table.name,
        KeySchema=key_schema(table.key),
        TableStatus=table.status,
        CreationDateTime=timestamp(table.created),
        TableSizeBytes=live.totals.size,
        ItemCount=live.totals.count,
        TableArn=table.arn,
        TableId=table.id,
        BillingModeSummary=_billing(table),
        LocalSecondaryIndexes=[index for is_local, index in indexes if is_local] or None,
        GlobalSecondaryIndexes=[index for is_local, index in indexes if not is_local] or None,
        StreamSpecification=stream_specification(table),
        LatestStreamLabel=table.stream and table.stream.label,
        LatestStreamArn=table.stream and stream_arn(table.region, table.name, table.stream.label),
        RestoreSummary=_restore_summary(table),
        SSEDescription=encryption(table),
        TableClassSummary=table_class(table),
        DeletionProtectionEnabled=table.deletion_protection,
        **_capacity(table, None, table.throughput, now),
    )
    for describe in live.describers:
        describe(description, now)
    if table.status == "DELETING":
        return {name: value for name, value in description.items() if name not in _UNSAID_WHILE_DELETING}
    return description


def billing_mode(on_demand: bool) -> str:
    return "PAY_PER_REQUEST" if on_demand else "PROVISIONED"


def key_schema(key: KeySchema) -> list[Reply]:
    parts = (("HASH", key.partition), ("RANGE", key.sort))
    return [{"AttributeName": attribute.name, "KeyType": kind} for kind, part in parts for attribute in part]


def index_outline(index: IndexDefinition) -> Reply:
    return {"IndexName": index.name, "KeySchema": key_schema(index.key), "Projection": _projection(index)}


def vector_index_outline(index: VectorIndexDefinition) -> Reply:
    search_schema = [
        {"AttributeName": each.name, "SearchSchemaElementType": "HASH" if each in index.partition else "INLINE_FILTER"}
        for each in index.search_attributes
    ]
    return present(
        IndexName=index.name,
        VectorAttribute={"AttributeName": index.attribute},
        SearchSchema=search_schema or None,
        Projection=_projection(index),
        Dimensions=index.dimensions,
        DistanceFunction=index.distance,
    )


def index_state(table: TableDefinition, index: AnyIndex, totals: Totals) -> Reply:
    """Of a global index or a vector index."""
    stages = table.stages_of(index.name)
    backfilling = "allocate" not in stages if "backfill" in stages else None
    return _contents(table, index, totals) | present(IndexStatus=index.status, Backfilling=backfilling)


def capacity_units(units: tuple[int, int]) -> Reply:
    return {"ReadCapacityUnits": units[0], "WriteCapacityUnits": units[1]}


def maximums(throughput: Throughput) -> Reply | None:
    return present(MaxReadRequestUnits=throughput.read.maximum, MaxWriteRequestUnits=throughput.write.maximum) or None


def stream_specification(table: TableDefinition) -> Reply | None:
    if table.stream and table.stream.enabled:
        return {"StreamEnabled": True, "StreamViewType": table.stream.view_type}
    return None


def time_to_live(table: TableDefinition) -> Reply:
    if table.time_to_live:
        return {"TimeToLiveStatus": "ENABLED", "AttributeName": table.time_to_live.attribute}
    return {"TimeToLiveStatus": "DISABLED"}


def encryption(table: TableDefinition) -> Reply | None:
    key = {"SSEType": "KMS", "KMSMasterKeyArn": table.encryption_key} if table.encryption_key else {}
    if table.pending("encryption"):
        return {"Status": "UPDATING"} | key
    return {"Status": "ENABLED"} | key if key else None


def _index(table: TableDefinition, live: Index, now: int) -> Reply:
    index = live.definition
    if index.is_local:
        return index_outline(index) | _contents(table, index, live.totals)
    capacity = present(**_capacity(table, index, index.throughput, now))
    return index_outline(index) | index_state(table, index, live.totals) | capacity


def _contents(table: TableDefinition, index: AnyIndex, totals: Totals) -> Reply:
    return {"IndexSizeBytes": totals.size, "ItemCount": totals.count, "IndexArn": f"{table.arn}/index/{index.name}"}


def _projection(index: AnyIndex) -> Reply:
    return present(ProjectionType=index.projection_type, NonKeyAttributes=sorted(index.non_key_attributes) or None)


def _is_leaving_provisioned(table: TableDefinition) -> bool:
    """AWS describes such a table as on demand at once, though it keeps to its old rate for now."""
    return any(transition.units == ON_DEMAND for transition in table.pending("capacity"))


def _capacity(table: TableDefinition, index: IndexDefinition | None, throughput: Throughput, now: int) -> Reply:
    provisioned = present(
        LastIncreaseDateTime=timestamp(throughput.increased),
        LastDecreaseDateTime=timestamp(throughput.decreased),
        NumberOfDecreasesToday=decreases_today(throughput, now),
        **capacity_units(ON_DEMAND if _is_leaving_provisioned(table) else throughput.provisioned),
    )
    is_unsaid = table.status == "CREATING" and throughput.warm == least_warm(throughput.provisioned)
    return {
        "ProvisionedThroughput": provisioned,
        "OnDemandThroughput": maximums(throughput),
        "WarmThroughput": None if is_unsaid else warm_throughput(table, index),
    }


def warm_throughput(table: TableDefinition, index: IndexDefinition | None) -> Reply:
    own = index or table
    is_warming = any(transition.index == (index and index.name) for transition in table.pending("warm"))
    return {
        "ReadUnitsPerSecond": own.throughput.read.warm,
        "WriteUnitsPerSecond": own.throughput.write.warm,
        "Status": "UPDATING" if is_warming or own.status == "CREATING" else "ACTIVE",
    }


def _billing(table: TableDefinition) -> Reply | None:
    on_demand = table.on_demand or _is_leaving_provisioned(table)
    if not on_demand and table.on_demand_since is None:
        return None
    return present(
        BillingMode=billing_mode(on_demand), LastUpdateToPayPerRequestDateTime=timestamp(table.on_demand_since)
    )


def table_class(table: TableDefinition) -> Reply | None:
    if table.table_class is None:
        return None
    changed = max(table.table_class_changes, default=None)
    return present(TableClass=table.table_class, LastUpdateDateTime=timestamp(changed))


def _restore_summary(table: TableDefinition) -> Reply | None:
    if (origin := table.origin) is None:
        return None
    return present(
        SourceBackupArn=origin.backup_arn,
        SourceTableArn=origin.table_arn,
        RestoreDateTime=timestamp(origin.moment),
        RestoreInProgress=True,
    )
