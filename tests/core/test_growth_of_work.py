"""Work grows no faster than its job. It is counted, in SQLite's steps or Python's calls, so load cannot sway it."""

from types import SimpleNamespace

import pytest

from tests.core.driver import TABLE, driving, key


def backup_with_recovery(size):
    with driving() as call:
        call.create()
        call("UpdateContinuousBackups", **TABLE, PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True})
        call.load(count := 2_500 * size)
        backup = call("CreateBackup", **TABLE, BackupName="all")["BackupDetails"]
        call("PutItem", **TABLE, Item=key("later"))  # so that the rest has to be read through the history
        copied = call.service.engine.catalogue.totals(int(backup["BackupArn"][-8:], 16))
        left = count - copied.count
        with call.counting() as work:
            call.service.finish_jobs()
        assert copied.count == count
    return SimpleNamespace(steps=work.steps / left, calls=work.calls / left)


def lagging_read_of_a_busy_key(size):
    with driving(read_lag="1s") as call:
        call.create()
        call.load(1, n={"N": "-1"})
        for n in range(100 * size):
            call("PutItem", **TABLE, Item=key(0) | {"n": {"N": str(n)}})
        with call.counting() as work:
            assert call("GetItem", **TABLE, Key=key(0))["Item"]["n"] == {"N": "-1"}
    return work


def scheduled_actions_in_a_year(size):
    with driving() as call:
        for name in (names := [f"table{n}" for n in range(2 * size)]):
            call.create(name)
            target = {
                "api": "AnyScaleFrontendService",
                "ServiceNamespace": "dynamodb",
                "ResourceId": f"table/{name}",
                "ScalableDimension": "dynamodb:table:WriteCapacityUnits",
            }
            call("RegisterScalableTarget", **target, MinCapacity=1, MaxCapacity=9)
            action = {"Schedule": "rate(30 minutes)", "ScalableTargetAction": {"MinCapacity": 7}}
            call("PutScheduledAction", **target, **action, ScheduledActionName="often")
        with call.counting() as work:
            call.control("clock", advance="365d")
        for name in names:
            assert call("DescribeTable", TableName=name)["Table"]["ProvisionedThroughput"]["WriteCapacityUnits"] == 7
    return SimpleNamespace(steps=work.steps / size, calls=work.calls / size)


def expiry(size):
    with driving() as call:
        call.create()
        call("UpdateTimeToLive", **TABLE, TimeToLiveSpecification={"Enabled": True, "AttributeName": "until"})
        call.load(300 * size, until={"N": str(int(call.control("clock")["epoch"]) + 60)})
        with call.counting() as work:
            call.control("clock", advance="1d")
            assert call("Scan", **TABLE)["Count"] == 0
    return SimpleNamespace(steps=work.steps / size, calls=work.calls / size)


def batch_that_is_rolled_back(size):
    with driving() as call:
        call.create()
        call.load(100 * size)
        before = call("DescribeTable", **TABLE)
        call.control("inject", operation="BatchWriteItem", key={"pk": "c"}, error=500)
        batch = [{"DeleteRequest": {"Key": key(0)}}, *({"PutRequest": {"Item": key(name)}} for name in "abc")]
        with call.counting() as work:
            assert call("BatchWriteItem", RequestItems={"things": batch})["error"] == "InternalServerError"
        assert call("DescribeTable", **TABLE) == before
    return work


def writes_on_a_full_disk(size):
    with driving() as call:
        call.create()
        call.load(100 * size)
        before = call("DescribeTable", **TABLE)
        call.service.engine.database.connection.execute("PRAGMA max_page_count = 1")  # or as many as it has
        writes = [{"Delete": TABLE | {"Key": key(0)}}, {"Put": TABLE | {"Item": key("a") | {"v": {"S": "x" * 99_999}}}}]
        with call.counting() as work:
            assert call("TransactWriteItems", TransactItems=writes)["error"] == "StorageFailedException"
        assert call("DescribeTable", **TABLE) == before
    return work


@pytest.mark.parametrize(
    "work_for_each_unit",
    [
        backup_with_recovery,
        lagging_read_of_a_busy_key,
        scheduled_actions_in_a_year,
        expiry,
        batch_that_is_rolled_back,
        writes_on_a_full_disk,
    ],
)
def test_ten_times_as_much_costs_no_more_for_each(work_for_each_unit):
    work_for_each_unit(1)  # what is done once in a process is not to count
    small, large = work_for_each_unit(1), work_for_each_unit(10)
    assert 0 < large.steps <= 1.2 * small.steps
    assert 0 < large.calls <= 1.2 * small.calls
