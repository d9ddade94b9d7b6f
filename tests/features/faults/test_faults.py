"""Faults on request."""

import pytest
from botocore.exceptions import ClientError

from mockdynamo import MockDynamo, UserError
from mockdynamo.features.faults.injection import REASONS
from tests.support import NO_RETRIES, refused

THROTTLED = "ProvisionedThroughputExceededException"


def key(name):
    return {"id": {"S": name}}


def outcome(act, **request):
    try:
        act(**request)
    except ClientError as error:
        return error.response["Error"]["Code"]
    return "ok"


def put(client, name="a", table="orders"):
    return outcome(client.put_item, TableName=table, Item=key(name))


def write_batch(client, names):
    entries = [{"PutRequest": {"Item": key(name)}} for name in names]
    left = client.batch_write_item(RequestItems={"orders": entries})["UnprocessedItems"].get("orders", [])
    return "".join(entry["PutRequest"]["Item"]["id"]["S"] for entry in left)


def transact(client, names):
    client.transact_write_items(TransactItems=[{"Put": {"TableName": "orders", "Item": key(name)}} for name in names])


def stored(dynamo):
    return "".join(sorted(item["id"] for item in dynamo.items("orders")))


@pytest.fixture(autouse=True)
def tables(dynamo):
    dynamo.create_table("orders", "id", indexes={"by-status": "status"})
    dynamo.create_table("events", "id", ("at", "N"))


@pytest.mark.parametrize(
    ("error", "code", "status"),
    [
        (THROTTLED, THROTTLED, 400),
        ("ProvisionedThroughputExceeded", THROTTLED, 400),
        ("throttle", THROTTLED, 400),
        ("Throttling", "ThrottlingException", 400),
        ("RequestLimitExceededException", "RequestLimitExceeded", 400),
        ("TransactionConflict", "TransactionConflictException", 400),
        ("InternalServerError", "InternalServerError", 500),
        (500, "InternalServerError", 500),
        ("ServiceUnavailableException", "ServiceUnavailable", 503),
    ],
)
def test_an_error_strikes_once_and_nothing_is_written_or_spent(dynamo, client, error, code, status):
    dynamo.inject("PutItem", error=error)
    with dynamo.measure() as usage, refused(code) as reply:
        client.put_item(TableName="orders", Item=key("a"))
    assert (reply["ResponseMetadata"]["HTTPStatusCode"], stored(dynamo), usage.write_units) == (status, "", 0)
    assert put(client) == "ok"


@pytest.mark.parametrize("reason", REASONS)
def test_each_throttling_reason_names_its_resource(dynamo, client, reason):
    dynamo.create_table("provisioned", "id", read=5, write=5, indexes={"by-status": "status"})
    dynamo.inject(error=reason)
    with dynamo.measure() as usage, pytest.raises(ClientError) as caught:
        client.put_item(TableName="provisioned", Item=key("a") | {"status": {"S": "new"}})
        client.scan(TableName="provisioned")
        client.scan(TableName="provisioned", IndexName="by-status")
    [given] = caught.value.response.get("ThrottlingReasons") or caught.value.response["throttlingReasons"]
    assert (given["reason"], "/index/" in given["resource"], usage.throttled) == (reason, "Index" in reason, 1)


def test_throttles_that_the_sdk_retries_away_are_measured(dynamo):
    dynamo.inject("put_item", error=dynamo.client().exceptions.ProvisionedThroughputExceededException, times=2)
    with dynamo.measure() as usage:
        assert put(dynamo.client()) == "ok"
    assert (usage.throttled, usage.write_units) == (2, 1)


def test_a_fault_keeps_to_its_operation_table_and_key(dynamo, client):
    dynamo.create_table("carts")
    dynamo.inject("PutItem", table="orders", key={"id": "b"}, error=500, times=None)
    with dynamo.measure() as usage:
        assert [put(client, "b"), put(client, "b")] == ["InternalServerError"] * 2
    assert usage.write_units == 0
    assert (put(client, "a"), put(client, "b", "carts"), write_batch(client, "b")) == ("ok", "ok", "")
    dynamo.clear_faults()
    assert put(client, "b") == "ok"


@pytest.mark.parametrize(
    ("aim", "struck"), [({"id": "a"}, ["a1", "a2"]), ({"id": "a", "at": 2.0}, ["a2"]), (key("b"), ["b1"])]
)
def test_a_key_is_whole_or_a_partition_key(dynamo, client, aim, struck):
    def get(name):
        return outcome(client.get_item, TableName="events", Key=key(name[0]) | {"at": {"N": name[1]}})

    dynamo.inject("GetItem", table="events", key=aim, error="throttle", times=None)
    assert [name for name in ("a1", "a2", "b1") if get(name) != "ok"] == struck


@pytest.mark.parametrize(("attribute", "index"), [("id", {}), ("status", {"IndexName": "by-status"})])
def test_a_query_is_struck_by_its_partition_key(dynamo, client, attribute, index):
    def query(value):
        condition = {attribute: {"ComparisonOperator": "EQ", "AttributeValueList": [{"S": value}]}}
        return outcome(client.query, TableName="orders", KeyConditions=condition, **index)

    dynamo.inject("Query", key={attribute: "hot"}, error="throttle")
    assert [query("cold"), query("hot"), query("hot")] == ["ok", THROTTLED, "ok"]


def test_a_table_named_by_its_arn_is_struck_too(dynamo, client):
    arn = client.describe_table(TableName="orders")["Table"]["TableArn"]
    dynamo.inject(["PutItem", "DescribeTable"], table="orders", error="ThrottlingException", times=2)
    assert put(client, table=arn) == outcome(client.describe_table, TableName=arn) == "ThrottlingException"


def test_a_fault_may_wait_for_its_table(dynamo, client):
    dynamo.inject("PutItem", table="carts", error=500)
    dynamo.create_table("carts")
    assert [put(client), put(client, table="carts")] == ["ok", "InternalServerError"]


def test_unprocessed_entries_come_back_unwritten(dynamo, client):
    dynamo.inject("BatchWriteItem", table="orders", unprocessed=3, times=2)
    with dynamo.measure() as usage:
        assert (write_batch(client, "abcde"), stored(dynamo)) == ("abc", "de")
        assert [write_batch(client, "ab"), write_batch(client, "ab")] == ["ab", ""]
    assert (usage.unprocessed, usage.write_units) == (5, 4)


def test_unprocessed_keys_come_back_unread(dynamo, client):
    dynamo.load("orders", [{"id": "a"}, {"id": "b"}])
    dynamo.inject(unprocessed=1, key={"id": "b"})
    reply = client.batch_get_item(RequestItems={"orders": {"Keys": [key("a"), key("b")]}})
    assert (reply["Responses"]["orders"], reply["UnprocessedKeys"]["orders"]["Keys"]) == ([key("a")], [key("b")])


def test_a_throttle_refuses_a_whole_batch_or_hands_back_its_key(dynamo, client):
    dynamo.inject("BatchWriteItem", error="throttle")
    with refused(THROTTLED):
        write_batch(client, "abc")
    dynamo.inject("BatchWriteItem", error="throttle", key={"id": "b"})
    assert write_batch(client, "abc") == "b"


@pytest.mark.parametrize(
    ("fault", "reasons"),
    [
        ({"error": "TransactionConflict"}, ["TransactionConflict", "None"]),
        ({"error": "TransactionConflict", "key": {"id": "b"}}, ["None", "TransactionConflict"]),
        ({"error": "throttle", "key": {"id": "b"}}, ["None", "ProvisionedThroughputExceeded"]),
    ],
)
def test_a_transaction_is_cancelled_with_reasons(dynamo, client, fault, reasons):
    dynamo.inject("TransactWriteItems", **fault)
    with refused("TransactionCanceledException") as reply:
        transact(client, "ab")
    assert ([reason["Code"] for reason in reply["CancellationReasons"]], stored(dynamo)) == (reasons, "")


@pytest.mark.parametrize("write", [write_batch, transact])
def test_a_failure_at_one_key_leaves_no_other_written(dynamo, client, write):
    dynamo.inject(error=500, key={"id": "b"})
    with refused("InternalServerError"):
        write(client, "abc")
    assert stored(dynamo) == ""


def test_a_lost_reply_makes_a_retried_update_count_twice_but_not_a_transaction(dynamo):
    client = dynamo.client()
    add = {"TableName": "orders", "UpdateExpression": "ADD n :one", "ExpressionAttributeValues": {":one": {"N": "1"}}}
    dynamo.inject(["UpdateItem", "TransactWriteItems"], error="InternalServerError", after_applying=True)
    client.update_item(Key=key("a"), **add)
    dynamo.inject("TransactWriteItems", after_applying=True)
    reply = client.transact_write_items(TransactItems=[{"Update": {"Key": key("b"), **add}}])
    assert reply["ResponseMetadata"]["RetryAttempts"] == 1
    assert {item["id"]: item["n"] for item in dynamo.items("orders")} == {"a": 2, "b": 1}


def test_a_lost_reply_waits_for_a_request_that_is_applied(dynamo, client):
    dynamo.inject("PutItem", after_applying=True)
    with refused("ConditionalCheckFailedException"):
        client.put_item(TableName="orders", Item=key("a"), ConditionExpression="attribute_exists(id)")
    assert (put(client), stored(dynamo)) == ("InternalServerError", "a")


def test_faults_take_turns_in_the_order_given(dynamo, client):
    for error in ("throttle", 500, "TransactionConflict", 503):
        dynamo.inject("PutItem", error=error)
    codes = [THROTTLED, "InternalServerError", "TransactionConflictException", "ServiceUnavailable", "ok"]
    assert [put(client) for _ in codes] == codes
    dynamo.inject(unprocessed=2)
    dynamo.inject(unprocessed=1)
    assert [write_batch(client, "abcd") for _ in range(3)] == ["ab", "a", ""]


@pytest.mark.dynamo(request_latency=0)
def test_latency_moves_the_clock_alone_or_with_an_error(dynamo, client):
    dynamo.inject("PutItem", latency="200ms", key={"id": "a"}, times=2)
    dynamo.inject("PutItem", latency=1, error=500, key={"id": "b"})
    assert [put(client, name) for name in "aaabb"] == ["ok", "ok", "ok", "InternalServerError", "ok"]
    assert dynamo.clock.elapsed == 1.4


def test_a_rate_follows_the_seed():
    def failures(seed, **limit):
        with MockDynamo(seed=seed) as dynamo:
            client = dynamo.client(config=NO_RETRIES)
            dynamo.inject("ListTables", error=500, rate=0.3, **limit)
            return [number for number in range(200) if outcome(client.list_tables) != "ok"]

    first = failures(1)
    assert first == failures(1) != failures(2)
    assert 40 < len(first) < 80
    assert failures(1, times=3) == first[:3]


@pytest.mark.parametrize(
    ("operation", "fault", "message"),
    [
        ("PutItme", {"error": 500}, "did you mean 'PutItem'"),
        ("PutItem", {"error": "Throtling"}, "did you mean 'ThrottlingException'"),
        ("PutItem", {"error": "ValidationException"}, "cannot be injected; choose .*ServiceUnavailable"),
        ("PutItem", {"error": "ConditionalCheckFailedException"}, "cannot be injected"),
        ("PutItem", {"error": "TransactionCanceledException"}, "cannot be injected"),
        ("PutItem", {"error": 500, "table": "ordres"}, "did you mean 'orders'"),
        ("PutItem", {}, "needs an error"),
        ([], {"error": 500}, "no operation"),
        ("PutItem", {"unprocessed": 1}, "no unprocessed entries"),
        ("BatchWriteItem", {"unprocessed": 0}, "bad unprocessed"),
        ("BatchWriteItem", {"unprocessed": 1, "error": 500}, "not both"),
        ("GetItem", {"error": "TransactionConflict"}, "does not conflict"),
        ("GetItem", {"error": "TableWriteKeyRangeThroughputExceeded"}, "does not write"),
        ("PutItem", {"error": "TableReadKeyRangeThroughputExceeded"}, "does not read"),
        ("GetItem", {"error": "IndexReadKeyRangeThroughputExceeded"}, "reads no index"),
        ("PutItem", {"error": "IndexWriteKeyRangeThroughputExceeded", "table": "events"}, "no global index"),
        ("DescribeTable", {"error": "throttle"}, "does not read or write items"),
        ("ListTables", {"error": 500, "table": "orders"}, "names no table"),
        ("Scan", {"error": 500, "key": {"id": "a"}}, "has no key"),
        ("PutItem", {"error": 500, "key": {"pk": "a"}}, "not the key"),
        ("PutItem", {"error": 500, "key": {"id": 1}, "table": "orders"}, "not the key"),
        ("PutItem", {"error": 500, "key": {}}, "not the key"),
        ("PutItem", {"error": 500, "key": "a"}, "key"),
        ("Query", {"error": 500, "key": {"id": "a", "at": 1}}, "not the partition key"),
        ("PutItem", {"error": "throttle", "after_applying": True}, "after_applying goes with"),
        ("PutItem", {"error": 500, "times": 0}, "bad times"),
        ("PutItem", {"error": 500, "rate": 0}, "bad rate"),
        ("PutItem", {"error": 500, "rate": 30}, "bad rate"),
        ("PutItem", {"latency": "soon"}, "bad latency"),
    ],
)
def test_a_fault_that_could_never_fire_is_an_error_at_once(dynamo, operation, fault, message):
    with pytest.raises(UserError, match=message):
        dynamo.inject(operation, **fault)


def test_a_table_may_be_named_by_its_arn(dynamo, client):
    dynamo.inject("GetItem", table=client.describe_table(TableName="orders")["Table"]["TableArn"], error=503)
    assert outcome(client.get_item, TableName="orders", Key=key("a")) == "ServiceUnavailable"
