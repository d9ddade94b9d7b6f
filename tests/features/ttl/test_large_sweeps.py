"""A sweep of many items, which deletes them in the order of storage unless something keeps their order."""

from contextlib import closing
from random import Random

import pytest

from mockdynamo.clock import MINUTE
from mockdynamo.features.ttl import expiry
from mockdynamo.service import Service
from mockdynamo.settings import Settings
from tests.core.driver import TABLE, Driver, driving, key

EXPIRY = {"TimeToLiveSpecification": {"Enabled": True, "AttributeName": "until"}}
STREAM = {"StreamSpecification": {"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"}}
RECOVERY = {"PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": True}}
COUNT = 4_000


def fill(call):
    """Gives each item's time: one to each second from a minute on, in no order."""
    call.create()
    call("UpdateTimeToLive", **TABLE, **EXPIRY)
    first = int(call.control("clock")["epoch"]) + 60
    times = Random(0).sample(range(first, first + COUNT), COUNT)
    items = [key(n) | {"until": {"N": str(until)}, "text": {"S": "x" * 400}} for n, until in enumerate(times)]
    call.control("load", table="things", items=items)
    return times


def left(call, table="things"):
    items, start = [], {}
    while True:
        page = call("Scan", TableName=table, **start)
        items += page["Items"]
        if "LastEvaluatedKey" not in page:
            return sorted(int(item["until"]["N"]) for item in items)
        start = {"ExclusiveStartKey": page["LastEvaluatedKey"]}


def deleted_by_minute(call):
    samples = call.service.engine.series.samples().in_region("us-east-1")
    (minutes,) = (minutes for metric, _, _, minutes in samples if metric == "TimeToLiveDeletedItemCount")
    return [((at - call.service.engine.clock.started) // MINUTE, sample.total) for at, sample in minutes.items()]


def test_it_writes_far_fewer_pages_than_in_the_order_of_expiry(tmp_path):
    def pages(name, has_stream):
        with closing(Service(Settings().updated({"db": str(tmp_path / name), "clock": "simulated"}))) as service:
            call, connection = Driver(service), service.engine.database.connection
            fill(call)
            if has_stream:
                call("UpdateTable", **TABLE, **STREAM)
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            service.engine.database.keep_checkpoints_short = lambda has_job: None  # so the log keeps every page
            call.control("clock", advance="1d")
            assert left(call) == []
            return connection.execute("PRAGMA wal_checkpoint").fetchone()[1]

    assert 0 < pages("plain", False) < pages("streaming", True) / 2


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_rounds_delete_what_is_due_and_count_each_item_in_its_minute(monkeypatch, is_interrupted):
    monkeypatch.setattr(expiry, "_ROUND", 1_700)
    with driving() as call:
        times = fill(call)
        call.control("clock", advance=59 + 3_000)
        if is_interrupted:
            with call.service.exclusive() as engine:
                engine.jobs.step()
                engine.roll_back()
        assert call.service.engine.jobs.queue
        assert left(call) == sorted(times)[3_000:]
        assert call("DescribeTable", **TABLE)["Table"]["ItemCount"] == COUNT - 3_000
        assert deleted_by_minute(call) == [(minute, 60) for minute in range(1, 51)]


def test_an_item_that_gets_a_later_time_during_a_round_stays():
    with driving() as call:
        later = max(fill(call)) + 10**6
        call.control("clock", advance="1d")
        assert call.service.engine.jobs.queue
        call.service.engine.jobs.are_stuck = True  # only then do requests not wait for a sweep
        call("PutItem", **TABLE, Item=key(COUNT - 1) | {"until": {"N": str(later)}})
        assert left(call) == [later]


def test_recovery_has_each_item_until_its_own_time():
    with driving() as call:
        times = sorted(fill(call))
        call("UpdateContinuousBackups", **TABLE, **RECOVERY)
        call.control("clock", advance="1d")
        assert left(call) == []
        moment = times[999] + 0.5
        call("RestoreTableToPointInTime", SourceTableName="things", TargetTableName="past", RestoreDateTime=moment)
        assert left(call, "past") == times[1_000:]
