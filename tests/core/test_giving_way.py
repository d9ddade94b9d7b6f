"""A server answers other requests during a long jump, a report or a plan, and the results are the same."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from mockdynamo import MockDynamo, service
from mockdynamo.advice.planning import plans
from mockdynamo.clock import NEVER
from mockdynamo.core.jobs import SLICE_ROWS
from mockdynamo.features.global_tables.replication import Replicator
from mockdynamo.protocol.requests import Request
from mockdynamo.settings import Settings
from mockdynamo.storage.rows import Rows
from tests.core.driver import TABLE, Driver, driving, key
from tests.support import Wire, http

EXPIRY = {"TimeToLiveSpecification": {"Enabled": True, "AttributeName": "until"}}
REPLICA = {"ReplicaUpdates": [{"Create": {"RegionName": "eu-west-1"}}]}
START = 1_900_000_000


@pytest.fixture
def jumps_pause_at_each_timer(monkeypatch):
    monkeypatch.setattr(service, "_JUMP_SLICE", -1)


def expiring_each_minute(count):
    return [key(n) | {"until": {"N": str(START + 60 * n)}} for n in range(1, count + 1)]


def begin(call, name, **request):
    control = Request(f"mockdynamo.{name}", "us-east-1", json.dumps(request).encode(), metered=False)
    return call.service.attempt(control, may_pause=True)


def with_expiring_replicas(call):
    """Their items expire one timer at a time."""
    call.create()
    assert "error" not in call("UpdateTable", **TABLE, BillingMode="PAY_PER_REQUEST")
    assert "error" not in call("UpdateTable", **TABLE, **REPLICA) | call("UpdateTimeToLive", **TABLE, **EXPIRY)
    call.control("load", table="things", items=expiring_each_minute(20))


def test_a_request_during_a_jump_sees_all_that_was_due_by_its_moment_and_no_more(jumps_pause_at_each_timer):
    with driving(clock_start="2030-03-17T17:46:40Z") as call:
        with_expiring_replicas(call)
        assert begin(call, "clock", advance="1d").status == 200
        counts = []
        while paused_at := call.service.engine.timers.paused_at:
            counts.append(call("Scan", **TABLE)["Count"])
            # Of the timers that share the next deadline, some may have run.
            most, least = (max(20 - (at // 10**9 - START) // 60, 0) for at in (paused_at, paused_at + 1))
            assert least <= counts[-1] <= most
            call.service.work()
        assert set(counts) >= set(range(1, 20))
        assert call.control("clock")["epoch"] == START + 86_400
        assert (call("Scan", **TABLE)["Count"], call.control("replication")["replicas"][1]["waiting"]) == (0, {})


def test_a_reset_ends_a_paused_jump(jumps_pause_at_each_timer):
    with driving(clock_start="2030-03-17T17:46:40Z") as call:
        with_expiring_replicas(call)
        begin(call, "clock", advance="1d")
        assert call.service.engine.timers.paused_at
        call.service.reset()
        call.create()
        assert call("DescribeTable", **TABLE)["Table"]["CreationDateTime"] == START


def test_the_reply_to_a_jump_waits_for_its_end(jumps_pause_at_each_timer):
    with MockDynamo(clock_start="2030-03-17T17:46:40Z") as dynamo:
        dynamo.create_table("things", "pk")
        wire = Wire(dynamo.endpoint_url)
        assert "error" not in wire("UpdateTable", **TABLE, **REPLICA) | wire("UpdateTimeToLive", **TABLE, **EXPIRY)
        http(f"{dynamo.endpoint_url}/_mockdynamo/load", {"table": "things", "items": expiring_each_minute(200)})
        assert wire("Scan", **TABLE)["Count"] == 200
        assert http(f"{dynamo.endpoint_url}/_mockdynamo/clock", {"advance": "1d"})[0] == 200
        assert wire("Scan", **TABLE)["Count"] == 0
        wire.close()


def make_traffic(call, seconds):
    for n in range(seconds):
        call("PutItem", **TABLE, Item=key(n % 3))
        call("Scan", **TABLE)
        call.control("clock", advance=1)


@pytest.mark.parametrize("name", ["report", "plan", "console_plan", "trace"])
def test_advice_is_about_the_moment_at_which_it_was_asked_for(name):
    with driving() as call:
        call.create()
        make_traffic(call, 30)
        at_once, begun = call.control(name), begin(call, name)
        call("UpdateTable", **TABLE, ProvisionedThroughput={"ReadCapacityUnits": 50, "WriteCapacityUnits": 50})
        make_traffic(call, 30)
        assert call.control(name) != at_once
        assert json.loads(call.service.complete(begun).body) == at_once


def test_a_request_is_answered_while_a_plan_is_made(monkeypatch):
    has_begun, may_go_on, recommend = Event(), Event(), plans._recommend

    def held(together):
        has_begun.set()
        assert may_go_on.wait(20)
        recommend(together)

    monkeypatch.setattr(plans, "_recommend", held)
    files = [{"text": "time,write_units\n2027-01-01 10:00,6000\n2027-01-01 10:01,6000"}]
    with MockDynamo(clock="real") as dynamo, ThreadPoolExecutor(1) as pool:
        planning = pool.submit(http, f"{dynamo.endpoint_url}/_mockdynamo/plan", {"files": files})
        assert has_begun.wait(20)
        wire = Wire(dynamo.endpoint_url)
        assert wire("ListTables") == {"TableNames": []}
        wire.close()
        may_go_on.set()
        assert planning.result()[0] == 200


def with_a_backlog(call):
    call.create()
    assert "error" not in call("UpdateTable", **TABLE, BillingMode="PAY_PER_REQUEST")
    assert "error" not in call("UpdateTable", **TABLE, **REPLICA)
    call.control("replication", cut_off="eu-west-1")
    for n in range(250):
        call("PutItem", **TABLE, Item=key(n))
    call.control("clock", advance="1h")


def check_that_the_backlog_arrives_in_slices(service):
    def waiting():
        return service.engine.part(Replicator).waiting(service.engine.catalogue.find("eu-west-1", "things"))

    assert "error" not in Driver(service)("GetItem", **TABLE, Key=key(0))
    assert 0 < waiting()["us-east-1"] < 250
    while service.engine.timers.paused_at:
        service.work()
    assert waiting() == {}
    assert service.set_up("DynamoDB_20120810.Scan", "eu-west-1", TABLE)["Count"] == 250


def test_a_replicas_backlog_arrives_in_slices_and_whole(jumps_pause_at_each_timer):
    with driving() as call:
        with_a_backlog(call)
        begin(call, "replication", reconnect="eu-west-1")
        check_that_the_backlog_arrives_in_slices(call.service)


def test_a_new_lag_applies_to_a_backlog_without_reading_it():
    with driving(replication_lag="2h") as call:
        with_a_backlog(call)
        call.control("replication", reconnect="eu-west-1")
        with call.counting() as work:
            call.control("settings", set={"replication_lag": "3h"})
        assert work.steps < 250
        call.control("clock", advance="119m")
        assert call.control("replication")["replicas"][1]["waiting"] == {"us-east-1": 250}
        call.control("settings", set={"replication_lag": "179m"})
        assert call.control("replication")["replicas"][1]["waiting"] == {}


@pytest.mark.parametrize("clock", ["real", "simulated"])
def test_so_does_one_that_is_found_at_a_start(jumps_pause_at_each_timer, tmp_path, clock):
    with driving() as call:
        with_a_backlog(call)
        (tmp_path / "db").write_bytes(call.service.engine.database.image())
    with closing(service.Service(Settings().updated({"db": str(tmp_path / "db"), "clock": clock}))) as restarted:
        restarted.begin_catching_up()
        check_that_the_backlog_arrives_in_slices(restarted)


def test_requests_are_served_while_a_snapshot_is_checked_and_then_nothing_is_left_to_count(
    jumps_pause_at_each_timer, monkeypatch
):
    has_begun, may_go_on, count, counted = Event(), Event(), Rows.totals, []

    def held(rows):
        counted.append(rows)
        has_begun.set()
        assert may_go_on.wait(20)
        return count(rows)

    with driving() as call:
        with_a_backlog(call)
        image = call.service.engine.database.image()
    with MockDynamo() as dynamo, ThreadPoolExecutor(1) as pool:
        dynamo.create_table("earlier")
        dynamo.clock.advance(days=1)
        monkeypatch.setattr(Rows, "totals", held)
        restoring = pool.submit(http, f"{dynamo.endpoint_url}/_mockdynamo/restore", image)
        assert has_begun.wait(20)
        with closing(Wire(dynamo.endpoint_url)) as wire:
            assert wire("ListTables") == {"TableNames": ["earlier"]}
        may_go_on.set()
        assert restoring.result()[0] == 200
        assert dynamo.client(region_name="eu-west-1").describe_table(**TABLE)["Table"]["ItemCount"] == 250
        assert len(counted) == 1


@pytest.mark.parametrize(("duration", "commits"), [(0, 7), (NEVER // 2, 1)])
def test_slices_share_a_commit_for_as_long_as_a_turn_lasts(duration, commits):
    with driving() as call:
        call.create()
        call.load(9 * SLICE_ROWS)
        assert "error" not in call("UpdateTimeToLive", **TABLE, **EXPIRY)
        statements = []
        call.service.engine.database.connection.set_trace_callback(statements.append)
        while call.service.engine.jobs.queue:
            call.service.work(duration)
        assert statements.count("COMMIT") == commits
