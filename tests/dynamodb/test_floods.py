"""Requests that fit in 16 MB and would multiply: each is served or refused with work in proportion to its size."""

import tracemalloc

import pytest

from mockdynamo.errors import ValidationError
from mockdynamo.expressions import bind
from mockdynamo.protocol.constraints import shape_check
from mockdynamo.protocol.item_requests import (
    BatchWriteItem,
    PutRequest,
    TransactGetItem,
    TransactGetItems,
    WriteRequest,
)
from mockdynamo.protocol.item_requests import Update as UpdateAction
from mockdynamo.protocol.requests import Request
from mockdynamo.protocol.table_requests import AttributeDefinition, UpdateTable
from tests.support import create_table, invalid, refused
from tests.traffic import send
from tests.wire import column, item, values

T = {"TableName": "things"}
KEY = {**T, "Key": item(pk="a")}
TOO_LARGE = "Item size to update has exceeded the maximum allowed size"
NULLS = {"L": [{"NULL": True}] * 100_000}


@pytest.fixture(autouse=True)
def things(dynamo, client):
    create_table(client)
    dynamo.load("things", [{"pk": "a", "n": 1, "s": "text"}, {"pk": "b", "n": 2}])


def test_an_error_quotes_only_the_ends_of_a_long_value(client):
    number = {"N": "1" + "x" * 1_000_000 + "9"}
    with invalid("cannot be converted to a numeric value: 1x") as response:
        client.put_item(**T, Item={"pk": {"S": "a"}, "n": number})
    statement = {"Statement": "SELECT * FROM things WHERE pk = ?", "Parameters": [number]}
    (member,) = client.batch_execute_statement(Statements=[statement])["Responses"]
    for message in (response["Error"]["Message"], member["Error"]["Message"]):
        assert len(message) < 33_000 and message.endswith("x9")


def test_more_placeholders_than_any_text_can_use_are_not_listed(client):
    with invalid("ExpressionAttributeNames exceeds max size"):
        names = {f"#n{n}": "a" for n in range(13_000)}
        client.get_item(**KEY, ProjectionExpression="#n1", ExpressionAttributeNames=names)
    with invalid("ExpressionAttributeValues exceeds max size"):
        client.scan(**T, FilterExpression="n = :v1", **values(**{f"v{n}": True for n in range(13_000)}))


def test_a_list_far_past_its_limit_is_refused_without_checking_its_elements():
    gets = TransactGetItems(transact_items=[TransactGetItem()] * 5000)
    writes = BatchWriteItem(request_items={"things": [WriteRequest(put_request=PutRequest())] * 5000})
    assert [len(shape_check(type(request))(request)) for request in (gets, writes)] == [1, 1]


def test_violations_are_not_gathered_without_end():
    request = UpdateTable(table_name="things", attribute_definitions=[AttributeDefinition()] * 50_000)
    assert len(shape_check(UpdateTable)(request)) < 2000


@pytest.mark.parametrize(
    "text",
    [
        "SET " + ", ".join(f"c{n} = l" for n in range(300)),
        "SET " + ", ".join(f"c{n} = :l" for n in range(300)),
        "SET l = " + "list_append(l, " * 20 + "l" + ")" * 20,
    ],
    ids=["attribute", "value", "appended"],
)
def test_an_update_stops_multiplying_once_it_is_too_large(text):
    given = {":l": NULLS} if ":l" in text else None
    update = bind(UpdateAction(update_expression=text, expression_attribute_values=given)).update
    with pytest.raises(ValidationError, match=TOO_LARGE):
        update.apply({"l": NULLS})


def test_many_copies_are_made_if_they_fit_and_each_is_counted(client):
    copies = "SET " + ", ".join(f"c{n} = s, d{n} = :v" for n in range(8))
    reply = client.update_item(**KEY, UpdateExpression=copies, **values(v="x" * 51_000), ReturnValues="UPDATED_NEW")
    assert len(reply["Attributes"]) == 16 and reply["Attributes"]["c7"] == {"S": "text"}
    with invalid(TOO_LARGE):  # before the condition, so by the values alone
        client.update_item(**KEY, UpdateExpression=copies, ConditionExpression="n = :v", **values(v="x" * 52_000))
    with refused("TransactionCanceledException", "[ValidationError]"):
        action = {**KEY, "UpdateExpression": copies, **values(v="x" * 52_000)}
        client.transact_write_items(TransactItems=[{"Update": action}])


def test_legacy_lists_may_be_long(client):
    choices = {"ComparisonOperator": "IN", "AttributeValueList": [{"N": f"{n}.0"} for n in range(2, 3000)]}
    reply = client.scan(**T, ScanFilter={"n": choices}, AttributesToGet=["pk", *(f"a{n}" for n in range(3000))])
    assert reply["Items"] == [item(pk="b")]


@pytest.mark.parametrize("make", [str, lambda n: n - 150, lambda n: n.to_bytes(2, "little")], ids=["S", "N", "B"])
def test_a_large_set_holds_just_its_members(dynamo, client, make):
    dynamo.load("things", [{"pk": str(n), "x": make(n)} for n in range(400)])
    reply = client.scan(**T, FilterExpression="contains(:set, x)", **values(set={make(n) for n in range(1, 390, 2)}))
    assert sorted(map(int, column(reply, "pk"))) == list(range(1, 390, 2))


def test_a_legacy_filter_has_a_limit(client):
    entries = {f"a{n}": {"ComparisonOperator": "NULL"} for n in range(1000)}
    assert sorted(column(client.scan(**T, ScanFilter=entries), "pk")) == ["a", "b"]
    with invalid("A ScanFilter of more than 1000 conditions is unsupported"):
        client.scan(**T, ScanFilter=entries | {"n": {"ComparisonOperator": "NULL"}})


FLOODS = {
    "item": ("PutItem", b'{"Item":{"a":{"L":[%b]}}}', "Item size has exceeded"),
    "batch item": ("BatchWriteItem", b'{"RequestItems":{"t":[{"PutRequest":{"Item":{"a":{"L":[%b]}}}}]}}', "Item size"),
    "values": ("Scan", b'{"ExpressionAttributeValues":{":a":{"L":[%b]}}}', "exceeds max size"),
    "keys": ("BatchGetItem", b'{"RequestItems":{"t":{"Keys":[%b]}}}', "too many elements"),
    "actions": ("TransactWriteItems", b'{"TransactItems":[%b]}', "too many elements"),
    "parameters": ("ExecuteStatement", b'{"Parameters":[{"L":[%b]}]}', "too many elements"),
    "cut short": ("PutItem", b'{"Item":{"a":{"L":[%b', "truncated"),
}


@pytest.mark.parametrize("place", FLOODS)
def test_a_flood_of_tiny_values_is_refused_without_being_decoded(dynamo, place):
    operation, frame, complaint = FLOODS[place]
    assert complaint in refusal_in_little_memory(dynamo, operation, frame % b",".join([b'{"L":[]}'] * 1_000_000))


def refusal_in_little_memory(dynamo, operation, body):
    tracemalloc.start()
    try:
        response = dynamo._service.handle(Request(f"DynamoDB_20120810.{operation}", dynamo.region, body))
        assert tracemalloc.get_traced_memory()[1] < 7 * len(body)
    finally:
        tracemalloc.stop()
    assert response.status == 400
    return response.body.decode()


def test_a_flood_that_is_spread_over_a_batch_is_checked_an_item_at_a_time(dynamo):
    put = b'{"PutRequest":{"Item":{"a":{"L":[%b]}}}}'
    good = put % b",".join([b'{"L":[]}'] * 9_000)
    body = b'{"RequestItems":{"things":[%b]}}' % b",".join([good] * 24 + [put % b"{}"])
    assert "Supplied AttributeValue is empty" in refusal_in_little_memory(dynamo, "BatchWriteItem", body)


def test_a_flood_of_tables_is_refused_without_being_decoded(dynamo):
    body = b'{"RequestItems":{%b}}' % b",".join(b'"t%d":{}' % n for n in range(500_000))
    assert "too many elements" in refusal_in_little_memory(dynamo, "BatchGetItem", body)


@pytest.mark.parametrize("table", ["things", "Item"])
def test_a_batch_may_have_more_values_in_all_than_any_one_item(dynamo, client, table):
    create_table(client, "Item")
    puts = [{"PutRequest": {"Item": item(pk=str(n)) | {"l": {"L": [{"S": ""}] * 300_000}}}} for n in range(3)]
    assert send(dynamo, "BatchWriteItem", RequestItems={table: puts}) == {"UnprocessedItems": {}}


def test_brackets_and_commas_in_strings_are_no_flood(client):
    """So a statement's bad parameter is still that statement's own fault."""
    text = {"S": '\\",{[\\' * 60_000}
    insert = "INSERT INTO things VALUE {'pk': ?, 'text': ?}"
    given = [[{"S": f"new{n}"}, text] for n in range(8)] + [[{"S": "bad"}, {"N": "x"}]]
    reply = client.batch_execute_statement(Statements=[{"Statement": insert, "Parameters": each} for each in given])
    assert ["Error" in response for response in reply["Responses"]] == [False] * 8 + [True]


def test_a_legacy_update_has_a_limit(dynamo):
    updates = {str(n): {"Action": "DELETE"} for n in range(150_001)}
    assert "of more than 150000 attributes" in send(dynamo, "UpdateItem", **KEY, AttributeUpdates=updates)["message"]
