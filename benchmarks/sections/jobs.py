"""jobs and commands on disk at two sizes, alone and with other features, and how long they hold up other requests"""

import gzip
import sys
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from urllib.request import ProxyHandler, build_opener

import msgspec

from benchmarks.bench import Bench, progress
from benchmarks.datasets import ORDERS, Dataset, key, number, order
from benchmarks.products import MOCKDYNAMO, output_of
from benchmarks.servers import Failed, Json, Server
from benchmarks.trials import Figure
from examples.sample_export import export

Jobs = Iterator[tuple[str, Callable[[], object]]]

BYSTANDER = Dataset("benchmark-bystander", indexes=0)

_ITEMS_PER_SCHEDULE = 400
_ITEMS_PER_PLANNED_DAY = 2_000
_MOST_PLANNED_DAYS = 60
_ITEMS_PER_CONSOLE_ITEM = 2  # so that the larger file is near the console's limits
_ITEMS_PER_VECTOR = 5
_DIMENSIONS = 768
_IDLE_BYTES = 50_000
_REPLICA = "eu-west-1"
_RECOVERY = {"PointInTimeRecoveryEnabled": True}
_SCALING = "AnyScaleFrontendService"


def _expiring(random: Random) -> Json:
    return order(random) | {"expires": number(int(time.time()) + 7200 + random.randrange(3600))}


def _add_features(server: Server, data: Dataset) -> None:
    """Recovery, read lag and a replica, which brings a stream with it."""
    server.call("UpdateContinuousBackups", TableName=data.table, PointInTimeRecoverySpecification=_RECOVERY)
    server.call("UpdateTable", TableName=data.table, ReplicaUpdates=[{"Create": {"RegionName": _REPLICA}}])
    server.control("settings", set={"read_lag": "1s"})


def _command(server: Server, *arguments: str | Path) -> None:
    output_of(sys.executable, "-m", "mockdynamo", *arguments, "--endpoint-url", server.url)


def _post(server: Server, control: str, body: bytes) -> bytes:
    """With no JSON to write or read, which would hold up this process's own reads."""
    with build_opener(ProxyHandler({})).open(f"{server.url}/_mockdynamo/{control}?region=us-east-1", body) as reply:
        return bytes(reply.read())


def _bytes_written_in(server: Server, seconds: float) -> int:
    def so_far() -> int:
        return int(Path(f"/proc/{server.pid}/io").read_text().partition("wchar:")[2].split()[0])

    before = so_far()
    time.sleep(seconds)
    return so_far() - before


def _finish(server: Server, kind: str, arn: str) -> None:
    """Wait for an `Import` or an `Export`."""
    while True:
        (description,) = server.call(f"Describe{kind}", **{f"{kind}Arn": arn}).values()
        if (status := description[f"{kind}Status"]) == "COMPLETED":
            return
        if status != "IN_PROGRESS":
            raise Failed(description.get("FailureMessage", status))
        time.sleep(0.02)


def _table_jobs(server: Server, data: Dataset, scratch: Path, is_combined: bool) -> Jobs:
    """Each ends with a request that needs the job's result."""
    table, backup = {"TableName": data.table}, {}

    def read(**source: str) -> None:
        server.call("Scan", **table | source, Limit=1)

    def backfill() -> None:
        definition = data.definition(on_demand=True)
        index = definition["GlobalSecondaryIndexes"][0] | {"IndexName": "again"}
        attributes, updates = definition["AttributeDefinitions"], [{"Create": index}]
        server.call("UpdateTable", **table, AttributeDefinitions=attributes, GlobalSecondaryIndexUpdates=updates)
        read(IndexName="again")

    def back_up() -> None:
        backup["BackupArn"] = server.call("CreateBackup", **table, BackupName="all")["BackupDetails"]["BackupArn"]
        server.call("DescribeBackup", **backup)

    def restore() -> None:
        server.call("RestoreTableFromBackup", **backup, TargetTableName="restored", GlobalSecondaryIndexOverride=[])
        read(TableName="restored")

    def enable_expiry() -> None:
        server.call("UpdateTimeToLive", **table, TimeToLiveSpecification={"Enabled": True, "AttributeName": "expires"})
        read()

    def advance(duration: str) -> None:
        server.control("clock", advance=duration)
        read()

    if is_combined:
        _add_features(server, data)
        server.control("replication", cut_off=_REPLICA)
    yield "writing the items", lambda: data.write(server, range(data.count))
    if is_combined:
        yield "a replica's backlog", lambda: server.control("replication", reconnect=_REPLICA)
    yield "index backfill", backfill
    yield "backup", back_up
    yield "restore", restore
    yield "`dump`", lambda: _command(server, "dump", data.table, "--output", scratch / f"{server.pid}.json")
    yield "`load`", lambda: _command(server, "load", "restored", scratch / f"{server.pid}.json")
    yield "`snapshot`", lambda: _command(server, "snapshot", scratch / f"{server.pid}.db")
    yield "restoring a snapshot", partial(_post, server, "restore", (scratch / f"{server.pid}.db").read_bytes())
    yield from _transfer_jobs(server, data, scratch, is_combined)
    yield from _console_jobs(server, data, is_combined)
    yield "enabling TTL", enable_expiry
    yield "TTL sweep", lambda: advance("4h")
    yield "a year's clock jump", lambda: advance("365d")


def _transfer_jobs(server: Server, data: Dataset, scratch: Path, is_combined: bool) -> Jobs:
    """The import reads what the export wrote. Then its table is deleted."""
    source, bucket, exported = data.table if is_combined else "restored", f"bucket-{server.pid}", {}
    (scratch / bucket).mkdir()
    server.call("UpdateContinuousBackups", TableName=source, PointInTimeRecoverySpecification=_RECOVERY)

    def export_table() -> None:
        table = server.call("DescribeTable", TableName=source)["Table"]["TableArn"]
        exported.update(server.call("ExportTableToPointInTime", TableArn=table, S3Bucket=bucket)["ExportDescription"])
        _finish(server, "Export", exported["ExportArn"])

    def import_table() -> None:
        files = {"S3Bucket": bucket, "S3KeyPrefix": f"AWSDynamoDB/{exported['ExportArn'].rpartition('/')[2]}/data/"}
        table = replace(data, table="imported").definition(on_demand=True)
        formats = {"InputFormat": "DYNAMODB_JSON", "InputCompressionType": "GZIP"}
        started = server.call("ImportTable", S3BucketSource=files, **formats, TableCreationParameters=table)
        _finish(server, "Import", started["ImportTableDescription"]["ImportArn"])

    def delete_table() -> None:
        """No request needs a purge's result, so its end is when the server stops writing."""
        server.call("DeleteTable", TableName="imported")
        while _bytes_written_in(server, 0.1) > _IDLE_BYTES:
            pass

    yield "export", export_table
    yield "import", import_table
    yield "deleting a table", delete_table


def _console_jobs(server: Server, data: Dataset, is_combined: bool) -> Jobs:
    data, random = replace(data, table="uploaded", count=data.count // _ITEMS_PER_CONSOLE_ITEM), Random(0)
    server.call("CreateTable", **data.definition(on_demand=True))
    if is_combined:
        _add_features(server, data)
    lines = b"".join(msgspec.json.encode({"Item": data.item(n, random)}) + b"\n" for n in range(data.count))
    file = {"name": "items.jsonl.gz", "data": b64encode(gzip.compress(lines, 1)).decode()}
    upload = msgspec.json.encode({"table": data.table, "file": file})

    def load() -> None:
        _post(server, "console_load", upload)
        server.call("Scan", TableName=data.table, Limit=1)

    yield "the console's load", load
    yield "the console's save", partial(_post, server, "console_save", msgspec.json.encode({"table": data.table}))


def _vector_jobs(server: Server, data: Dataset) -> Jobs:
    random = Random(0)
    numbers = [number(f"{random.random() - 0.5:.8f}") for _ in range(10 * _DIMENSIONS)]

    def vector(random: Random) -> list[Json]:
        return random.choices(numbers, k=_DIMENSIONS)

    data = Dataset("vectors", data.count // _ITEMS_PER_VECTOR, lambda random: {"v": {"L": vector(random)}}, indexes=0)
    server.call("CreateTable", **data.definition(on_demand=True))
    data.write(server, range(data.count))
    index = {
        "IndexName": "near",
        "DistanceFunction": "COSINE",
        "VectorAttribute": {"AttributeName": "v"},
        "Dimensions": _DIMENSIONS,
        "Projection": {"ProjectionType": "KEYS_ONLY"},
    }

    def backfill() -> None:
        server.call("UpdateTable", TableName=data.table, VectorIndexUpdates=[{"Create": index}])
        while server.call("DescribeTable", TableName=data.table)["Table"]["VectorIndexes"][0]["ItemCount"] < data.count:
            time.sleep(0.02)

    search = {"TableName": data.table, "IndexName": "near", "SearchVector": vector(random), "TopK": 10}
    yield "a vector index's backfill", backfill
    yield "its first search", lambda: server.call("SearchVectors", **search)
    yield "its second search", lambda: server.call("SearchVectors", **search)


def _advice_jobs(server: Server, data: Dataset) -> Jobs:
    """Over a read for each ten items, in an hour."""
    server.control("usage", clear=True)
    for n in range(reads := data.count // 10):
        server.call("GetItem", TableName=data.table, Key=key(n))
        if n % (reads // 100 or 1) == 0:
            server.control("clock", advance="36s")
    yield "the trace", lambda: server.control("trace", limit=10_000)
    yield "the report", lambda: server.control("report")
    yield "a plan for the traffic seen", lambda: server.control("plan")
    text = export(min(data.count // _ITEMS_PER_PLANNED_DAY or 1, _MOST_PLANNED_DAYS))
    yield "a plan for a file", lambda: server.control("plan", files=[{"text": text}])


def _scheduled_jobs(server: Server, data: Dataset) -> Jobs:
    capacity = {"ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1}}
    action = {"ScheduledActionName": "often", "Schedule": "rate(5 minutes)", "ScalableTargetAction": {"MaxCapacity": 9}}
    for n in range(data.count // _ITEMS_PER_SCHEDULE):
        server.call("CreateTable", **Dataset(f"scheduled-{n}", indexes=0).definition() | capacity)
        target = {
            "ServiceNamespace": "dynamodb",
            "ResourceId": f"table/scheduled-{n}",
            "ScalableDimension": "dynamodb:table:WriteCapacityUnits",
        }
        server.call(f"{_SCALING}.RegisterScalableTarget", **target, MinCapacity=1, MaxCapacity=9)
        server.call(f"{_SCALING}.PutScheduledAction", **target, **action)
    yield "a year's jump, with scheduled actions", lambda: server.control("clock", advance="365d")


def all_jobs(server: Server, count: int, scratch: Path, is_combined: bool) -> Jobs:
    data = replace(ORDERS, count=count, attributes=_expiring)
    for each in (data, BYSTANDER):
        server.call("CreateTable", **each.definition(on_demand=True))
    yield from _table_jobs(server, data, scratch, is_combined)
    if not is_combined:
        yield from _advice_jobs(server, data)
        yield from _scheduled_jobs(server, data)
        yield from _vector_jobs(server, data)


def timed(server: Server, job: Callable[[], object]) -> tuple[float, float]:
    """Seconds for the job, and milliseconds for the slowest read meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        began, slowest = time.monotonic(), 0.0
        running = pool.submit(lambda: (job(), time.monotonic())[1])
        while not (slowest and running.done()):
            asked = time.monotonic()
            server.call("GetItem", TableName=BYSTANDER.table, Key=key(0))
            slowest = max(slowest, time.monotonic() - asked)
            time.sleep(0.005)
        return running.result() - began, slowest * 1000


def _figures(server: Server, job: Callable[[], object], count: int) -> dict[str, Figure]:
    Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # The peak of its memory starts afresh.
    before = server.megabytes("VmRSS")
    seconds, slowest = timed(server, job)
    return {
        f"{count:,} items, s": seconds,
        f"slowest read ({count:,}), ms": slowest,
        f"added memory ({count:,}), MB": max(server.megabytes("VmHWM") - before, 0),
    }


def run(bench: Bench) -> None:
    if MOCKDYNAMO not in bench.names:
        return
    titles = {
        f"Long jobs on disk (the plan's file has a day for each {_ITEMS_PER_PLANNED_DAY:,} items, the console's an "
        f"item for each {_ITEMS_PER_CONSOLE_ITEM}, and there is a scheduled action for each {_ITEMS_PER_SCHEDULE} and "
        f"a vector of {_DIMENSIONS} dimensions for each {_ITEMS_PER_VECTOR})": False,
        "The same with recovery, read lag, a stream and a replica": True,
    }
    for title, is_combined in titles.items():
        rows: dict[str, dict[str, Figure]] = {}
        largest = bench.large_items // (20 if is_combined else 10)
        for count in (largest // 10, largest):
            with bench.products.running(MOCKDYNAMO, on_disk=True, MOCKDYNAMO_S3_DIR=str(bench.scratch)) as server:
                for name, job in all_jobs(server, count, bench.scratch, is_combined):
                    progress(f"{name}, {count:,} items")
                    rows.setdefault(name, {}).update(_figures(server, job, count))
        bench.report.table(title, rows)
