"""`usage.trace` and `usage.by_caller()`."""

import sys
from contextlib import suppress
from decimal import Decimal

import pytest
from botocore.exceptions import ClientError

from mockdynamo.advice import measurement
from mockdynamo.capacity.trace import KEPT, Note
from tests.core.driver import counting
from tests.support import create_table, refused, sized_item
from tests.traffic import no_burst, send


def here(offset=0):
    return f"tests/advice/test_trace.py:{sys._getframe(1).f_lineno + offset}"


def key(pk):
    return {"pk": {"S": pk}}


def column(usage, *names):
    rows = [tuple(getattr(entry, name) for name in names) for entry in usage.trace]
    return rows if names[1:] else [value for (value,) in rows]


def test_an_entry_tells_all_about_a_request(dynamo):
    dynamo.create_table("orders", "id", ("at", "N"), indexes={"by-status": "status"})
    table = dynamo.resource().Table("orders")
    dynamo.clock.advance(7)
    with dynamo.measure() as usage:
        line, reply = here(), table.put_item(Item={"id": "a", "at": Decimal("1.5"), "status": "new"})
        table.query(IndexName="by-status", KeyConditionExpression="#s = :s", **_status("new"))
        table.scan(ConsistentRead=True)
    put, query, scan = usage.trace
    assert (put.request_id, put.caller, put.at) == (reply["ResponseMetadata"]["RequestId"], line, 7)
    assert (put.operation, put.table, put.index, put.key) == ("PutItem", "orders", None, {"id": "a", "at": 1.5})
    assert (put.read_units, put.write_units, put.error, put.stale, put.outcome) == (0, 2, None, False, "ok")
    assert (query.index, query.key, query.read_units) == ("by-status", {"status": "new"}, 0.5)
    assert (scan.key, scan.read_units) == (None, 4)  # one for each partition
    assert repr(put) == f"<7.000 s PutItem orders id='a', at=Decimal('1.5'): 2 write units, ok, {line}>"


def _status(value):
    return {"ExpressionAttributeNames": {"#s": "status"}, "ExpressionAttributeValues": {":s": value}}


def test_a_request_that_reaches_no_item_has_an_entry_too(dynamo, client):
    with dynamo.measure() as usage:
        client.list_tables()
        with refused("ResourceNotFoundException"):
            client.get_item(TableName="missing", Key=key("a"))
        with refused("ValidationException"):
            client.get_item(TableName="x")
    assert column(usage, "operation", "table", "outcome", "error") == [
        ("ListTables", None, "ok", None),
        ("GetItem", "missing", "error", "ResourceNotFoundException"),
        ("GetItem", None, "error", "ValidationException"),
    ]


def test_each_item_of_a_batch_has_its_own_outcome(dynamo, client):
    create_table(client, gsi={"by-g": ["g"]})
    dynamo.inject("BatchWriteItem", unprocessed=1)
    puts = [{"PutRequest": {"Item": key(pk) | {"g": {"S": "x"}}}} for pk in "abc"]
    with dynamo.measure() as usage:
        client.batch_write_item(RequestItems={"things": puts})
    assert column(usage, "key", "write_units", "outcome", "injected", "error") == [
        ({"pk": "a"}, 0, "unprocessed", True, "ProvisionedThroughputExceededException"),
        ({"pk": "b"}, 2, "ok", False, None),
        ({"pk": "c"}, 2, "ok", False, None),
    ]
    assert len(set(column(usage, "request_id"))) == 1


def test_keys_that_a_full_reply_leaves_out_are_unprocessed(dynamo):
    dynamo.create_table("things", "pk")
    dynamo.load("things", [{"pk": str(n), "pad": "x" * 400_000} for n in range(45)])
    with dynamo.measure() as usage:
        reply = send(dynamo, "BatchGetItem", RequestItems={"things": {"Keys": [key(str(n)) for n in range(45)]}})
    left = [{"pk": each["pk"]["S"]} for each in reply["UnprocessedKeys"]["things"]["Keys"]]
    assert left and left == [entry.key for entry in usage.trace if entry.outcome == "unprocessed"]
    assert sum(column(usage, "read_units")) == usage.read_units


def test_a_cancelled_transaction_shows_the_item_at_fault(dynamo, client):
    create_table(client)
    check = {"TableName": "things", "Key": key("b"), "ConditionExpression": "attribute_exists(pk)"}
    with dynamo.measure() as usage, refused("TransactionCanceledException"):
        client.transact_write_items(
            TransactItems=[{"Put": {"TableName": "things", "Item": key("a")}}, {"ConditionCheck": check}]
        )
    assert column(usage, "key", "outcome") == [({"pk": "a"}, "error"), ({"pk": "b"}, "condition_failed")]
    assert set(column(usage, "error")) == {"TransactionCanceledException"}


def test_what_a_local_index_fetches_belongs_to_its_page(dynamo, client):
    create_table(client, key=("pk", "sk"), lsi={"by-l": ["pk", "l"]}, projection="KEYS_ONLY")
    dynamo.load("things", [{"pk": "a", "sk": sk, "l": sk} for sk in "xyz"])
    asked = {"KeyConditionExpression": "pk = :a", "ExpressionAttributeValues": {":a": {"S": "a"}}}
    with dynamo.measure() as usage:
        client.query(TableName="things", IndexName="by-l", Select="ALL_ATTRIBUTES", **asked)
    assert column(usage, "index", "read_units") == [("by-l", 2)]


@no_burst
def test_each_retry_shows_its_cause_and_how_long_it_waited(dynamo):
    dynamo.create_table("things", "pk", read=1, write=1)
    client = dynamo.client()
    with dynamo.measure() as usage:
        client.put_item(TableName="things", Item=key("a"))
        client.put_item(TableName="things", Item=key("b"))
    first, *attempts, last = usage.trace
    assert {(entry.outcome, entry.cause, entry.injected, entry.write_units) for entry in attempts} == {
        ("throttled", "ProvisionedThroughputExceeded", False, 0)
    }
    assert (len(attempts), first.waited, attempts[0].waited, last.outcome) == (usage.throttled, 0, 0, "ok")
    assert sum(column(usage, "waited")) == pytest.approx(dynamo.clock.elapsed)


@no_burst
def test_an_index_that_refuses_a_write_is_named(dynamo, client):
    create_table(client, capacity=(100, 100), gsi={"by-g": ["g"]})
    slower = {"IndexName": "by-g", "ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1}}
    client.update_table(TableName="things", GlobalSecondaryIndexUpdates=[{"Update": slower}])
    with dynamo.measure() as usage, suppress(ClientError):
        for pk in "abc":
            client.put_item(TableName="things", Item=sized_item(100, pk=pk, g="x"))
    assert column(usage, "outcome", "index", "throttled_index")[-1] == ("throttled", None, "by-g")


def test_faults_are_marked(dynamo, real_sleeps):
    dynamo.create_table("things", "pk")
    client = dynamo.client()
    dynamo.inject("GetItem", error=500)
    dynamo.inject("PutItem", latency="200ms")
    dynamo.inject("DeleteItem", error="ThrottlingException")
    with dynamo.measure() as usage:
        client.get_item(TableName="things", Key=key("a"))
        client.put_item(TableName="things", Item=key("a"))
        client.delete_item(TableName="things", Key=key("a"))
    assert column(usage, "table", "outcome", "injected", "latency") == [
        ("things", "error", True, 0),
        ("things", "ok", False, 0),
        ("things", "ok", True, 0.2),
        ("things", "throttled", True, 0),
        ("things", "ok", False, 0),
    ]
    assert [waited > 0 for waited in column(usage, "waited")] == [False, True, False, False, True]


@pytest.mark.dynamo(read_lag="1s")
def test_a_read_is_stale_only_if_a_strong_one_would_differ(dynamo, orders):
    dynamo.load("orders", [{"id": "a", "n": 1, "name": "x"}, {"id": "b", "n": 1}])
    orders.put_item(Item={"id": "a", "n": 2, "name": "x"})
    orders.put_item(Item={"id": "c"})
    orders.put_item(Item={"id": "b", "n": 5})
    orders.put_item(Item={"n": 1, "id": "b"})  # as it was
    only_a = {"KeyConditionExpression": "id = :a", "ExpressionAttributeValues": {":a": "a"}}
    reads = [
        (True, orders.get_item, {"Key": {"id": "a"}}),
        (True, orders.get_item, {"Key": {"id": "c"}}),
        (False, orders.get_item, {"Key": {"id": "b"}}),
        (False, orders.get_item, {"Key": {"id": "a"}, "ConsistentRead": True}),
        (False, orders.get_item, {"Key": {"id": "a"}, "ProjectionExpression": "id"}),
        (True, orders.query, only_a),
        (False, orders.query, only_a | {"Select": "COUNT"}),
        (True, orders.scan, {}),
        (False, orders.scan, {"FilterExpression": "id = :b", "ExpressionAttributeValues": {":b": "b"}}),
    ]
    with dynamo.measure() as usage:
        for _, read, request in reads:
            read(**request)
        dynamo.clock.advance(1)
        orders.scan()
    assert column(usage, "stale") == [stale for stale, _, _ in reads] + [False]
    assert usage.read_units == 10  # finding out is free


def test_by_caller_gives_each_line_its_share(dynamo, orders):
    with dynamo.measure() as usage:
        scanning, _ = here(), orders.scan()
        for number in range(3):
            putting, _ = here(), orders.put_item(Item={"id": str(number)})
        send(dynamo, "DeleteItem", TableName="orders", Key={"id": {"S": "0"}})
    lines = usage.by_caller()
    assert list(lines) == [putting, scanning, None]
    assert (lines[putting].write_units, lines[putting].operation("PutItem").write_units) == (3, 3)
    assert (lines[scanning].read_units, lines[scanning].scans, lines[None].write_units) == (2, 1, 1)


def test_dropping_entries_is_told_and_leaves_the_totals_exact(dynamo, orders, monkeypatch):
    monkeypatch.setattr(measurement, "_TRACE_KEPT", 300)
    with dynamo.measure() as usage:
        line, _ = here(), orders.put_item(Item={"id": "first"})
        assert (len(usage.trace), usage.trace.dropped) == (1, 0)
        for number in range(2000):
            send(dynamo, "GetItem", TableName="orders", Key={"id": {"S": str(number)}})
    assert 300 <= len(usage.trace) < 600
    assert (len(usage.trace) + usage.trace.dropped, usage.trace[-1].key) == (2001, {"id": "1999"})
    assert str(usage.trace).startswith(f"({usage.trace.dropped:,} earlier requests dropped)")
    assert (usage.by_caller()[line].write_units, usage.by_caller()[None].read_units) == (1, 1000)
    assert usage.iam_policy()["Statement"][0]["Action"] == ["dynamodb:GetItem", "dynamodb:PutItem"]


def test_batches_count_towards_the_bound_by_their_items(dynamo):
    dynamo.create_table("things", "pk")
    batch = {"things": {"Keys": [key(str(number)) for number in range(100)]}}
    for _ in range(300):
        send(dynamo, "BatchGetItem", RequestItems=batch)
        trace = dynamo._service.engine.trace
    assert (len(trace.records()), trace.dropped) == (KEPT // 100, 200)


def test_a_note_takes_its_place_among_the_requests(dynamo, orders):
    with dynamo.measure() as usage:
        orders.put_item(Item={"id": "a"})
        with dynamo._service.exclusive() as engine:
            now, failed = engine.clock.now(), {"id": {"S": "a"}}
            engine.meter.note(
                Note(at=now, operation="Trigger", region="", table="orders", key=failed, error="KeyError")
            )
    assert column(usage, "operation", "key", "outcome") == [
        ("PutItem", {"id": "a"}, "ok"),
        ("Trigger", {"id": "a"}, "error"),
    ]
    assert usage.requests == 1


def test_a_trace_that_is_read_as_it_grows_makes_only_the_new_entries(dynamo, client):
    create_table(client)
    dynamo.inject("GetItem", key={"pk": "a"}, error="throttle")
    with dynamo.measure() as unread, dynamo.measure() as usage:
        with refused("ProvisionedThroughputExceededException"):
            client.get_item(TableName="things", Key=key("a"))
        for number in range(100):
            earlier = usage.trace
            client.get_item(TableName="things", Key=key(str(number)))
        client.get_item(TableName="things", Key=key("a"))
        assert usage.requests == 102
        with counting() as work:
            assert usage.trace[-1].waited > 0
    assert work.calls < 300
    assert (len(earlier), usage.trace) == (100, unread.trace)
