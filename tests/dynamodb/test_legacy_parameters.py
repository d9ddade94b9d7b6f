"""The parameters that came before expressions."""

import pytest

from tests.support import create_table, invalid, refused
from tests.wire import INVALID, ONE_ERROR, column, item, plain, says, value

T = {"TableName": "things"}
KEY = item(pk="a", sk=1)
START = {"pk": "a", "sk": 1, "n": 5, "s": "text", "ss": {"x", "y"}, "l": [1]}


@pytest.fixture(autouse=True)
def things(dynamo, client):
    create_table(client, key=("pk", "sk:N"))
    dynamo.load("things", [START])


def compare(operator, *operands):
    return {"ComparisonOperator": operator, "AttributeValueList": list(map(value, operands))}


def test_comparisons(client):
    expected = {
        ("n", "EQ", 5): 1,
        ("n", "NE", 5): 0,
        ("absent", "NE", 5): 1,
        ("n", "LT", 5): 0,
        ("n", "LE", 5): 1,
        ("n", "GT", "4"): 0,
        ("n", "GE", 5): 1,
        ("n", "BETWEEN", 1, 5): 1,
        ("n", "IN", 1, 5): 1,
        ("n", "NULL"): 0,
        ("n", "NOT_NULL"): 1,
        ("s", "BEGINS_WITH", "te"): 1,
        ("ss", "CONTAINS", "x"): 1,
        ("l", "NOT_CONTAINS", 2): 1,
    }
    found = {case: client.scan(**T, ScanFilter={case[0]: compare(*case[1:])})["Count"] for case in expected}
    assert found == expected


def test_key_conditions_with_a_filter_joined_either_way(dynamo, client):
    dynamo.load("things", [{"pk": "a", "sk": 2, "n": 5}, {"pk": "a", "sk": 3, "n": 5}])
    request = {
        "KeyConditions": {"pk": compare("EQ", "a"), "sk": compare("LT", 3)},
        "QueryFilter": {"n": compare("EQ", 5), "s": compare("NOT_NULL")},
    }
    assert column(client.query(**T, **request), "sk") == [1]
    assert column(client.query(**T, **request, ConditionalOperator="OR"), "sk") == [1, 2]


def test_expected_guards_a_write(dynamo, client):
    for unmet in {"Exists": False}, {"Value": value(6)}, compare("GT", 5):
        with refused("ConditionalCheckFailedException"):
            client.delete_item(**T, Key=KEY, Expected={"n": unmet})
    client.delete_item(**T, Key=KEY, Expected={"n": {"Value": value(5)}, "absent": {"Exists": False}})
    assert dynamo.items("things") == []


def test_attribute_updates(client):
    updates = {
        "a.b": {"Value": value("a name, not a path")},
        "n": {"Action": "ADD", "Value": value(2)},
        "l": {"Action": "ADD", "Value": value([2])},
        "ss": {"Action": "DELETE", "Value": value({"x"})},
        "s": {"Action": "DELETE"},
    }
    reply = client.update_item(**T, Key=KEY, AttributeUpdates=updates, ReturnValues="UPDATED_NEW")
    assert plain(reply["Attributes"]) == {"a.b": "a name, not a path", "n": 7, "l": [1, 2], "ss": {"y"}}


def test_deleting_attributes_does_not_create_an_item(dynamo, client):
    client.update_item(**T, Key=item(pk="b", sk=1), AttributeUpdates={"n": {"Action": "DELETE"}})
    assert dynamo.items("things") == [START]


def test_attributes_to_get(client):
    assert client.get_item(**T, Key=KEY, AttributesToGet=["n", "absent"])["Item"] == item(n=5)
    with says(INVALID + "Duplicate value in attribute name: n"):
        client.get_item(**T, Key=KEY, AttributesToGet=["n", "n"])


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({"Exists": True}, "Value must be provided when Exists is true for Attribute: n"),
        ({"Exists": False, "Value": value(1)}, "Value cannot be used when Exists is false for Attribute: n"),
        ({"Value": value(1), **compare("EQ", 1)}, "Value and AttributeValueList cannot be used together"),
        (compare("BETWEEN", 1), "Invalid number of argument(s) for the BETWEEN ComparisonOperator"),
        (compare("IN", 1, "a"), "AttributeValues inside AttributeValueList must be of same type"),
        (compare("BEGINS_WITH", 1), "ComparisonOperator BEGINS_WITH is not valid for N AttributeValue type"),
    ],
)
def test_faulty_expectations(client, entry, fault):
    with invalid(ONE_ERROR + INVALID + fault):
        client.put_item(**T, Item=KEY, Expected={"n": entry})


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({"Action": "ADD"}, "Only DELETE action is allowed when no attribute value is specified"),
        ({"Action": "ADD", "Value": value("a")}, "ADD action is not supported for the type S"),
        ({"Action": "DELETE", "Value": value(1)}, "DELETE action with value is not supported for the type N"),
        ({"Action": "ADD", "Value": value({1})}, "Type mismatch for attribute to update"),
        ({"Action": "SET"}, "Value 'SET' at 'attributeUpdates.n.member.action'"),
    ],
)
def test_faulty_attribute_updates(client, entry, fault):
    with invalid(fault):
        client.update_item(**T, Key=KEY, AttributeUpdates={"n": entry})


def test_faulty_key_conditions(client):
    with says(INVALID + "Attempted conditional constraint is not an indexable operation"):
        client.query(**T, KeyConditions={"pk": compare("NE", "a")})
    with invalid("Value null at 'keyConditions.pk.member.comparisonOperator'"):
        client.query(**T, KeyConditions={"pk": {}})


def test_the_two_styles_do_not_mix_except_for_key_conditions(client):
    by_key = {"KeyConditions": {"pk": compare("EQ", "a")}, "ProjectionExpression": "n"}
    assert client.query(**T, **by_key)["Items"] == [item(n=5)]
    with invalid("Non-expression parameters: {QueryFilter} Expression parameters: {ProjectionExpression}"):
        client.query(**T, **by_key, QueryFilter={"n": compare("NULL")})


def test_calls_of_one_form_each_use_their_own_values(dynamo, client):
    def add(step, expected):
        updates = {"n": {"Action": "ADD", "Value": value(step)}}
        client.update_item(**T, Key=KEY, AttributeUpdates=updates, Expected={"n": {"Value": value(expected)}})

    add(1, expected=5)
    add(10, expected=6)
    with refused("ConditionalCheckFailedException"):
        add(1, expected=5)
    assert dynamo.items("things")[0]["n"] == 16
