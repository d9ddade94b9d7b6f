"""The sample is what OpenTofu shows of a plan in which nothing exists yet, less the members that are never read."""

import json

import pytest

from mockdynamo.errors import UserError
from tests.core.driver import counting
from tests.files.tables.support import SAMPLES, declared, saved, scaling_of
from tests.support import key_schema, units

PLAN = (SAMPLES / "terraform-plan.json").read_text()
STORED = {
    "name": "orders",
    "billing_mode": "PAY_PER_REQUEST",
    "read_capacity": 0,
    "write_capacity": 0,
    "hash_key": "id",
    "range_key": "at",
    "attribute": [{"name": name, "type": "N"} for name in ("id", "at", "total")],
    "local_secondary_index": [
        {"name": "by-total", "range_key": "total", "projection_type": "INCLUDE", "non_key_attributes": ["note"]}
    ],
    "on_demand_throughput": [{"max_read_request_units": -1, "max_write_request_units": 5}],
    "stream_enabled": False,
    "stream_view_type": "",
    "ttl": [{"attribute_name": "", "enabled": False}],
    "point_in_time_recovery": [{"enabled": False, "recovery_period_in_days": 0}],
    "server_side_encryption": [{"enabled": True, "kms_key_arn": "key"}],
    "tags": {},
    "tags_all": {"project": "shop"},
}
BLOCK = {"mode": "managed", "type": "aws_dynamodb_table", "name": "orders"}


def test_a_plan_gives_tables_with_what_points_at_them():
    found = declared(SAMPLES / "terraform-plan.json")
    orders, carts = found.tables["orders"], found.tables["carts"]
    assert found.left_out == []
    assert (orders.ttl_attribute, orders.recovery_days) == ("expires", 7)
    assert orders.request["ProvisionedThroughput"] == units(5, 5)
    assert orders.request["GlobalSecondaryIndexes"][0]["ProvisionedThroughput"] == units(2, 3)
    assert scaling_of(orders) == [
        (operation, "table/orders", "WriteCapacityUnits")
        for operation in ("RegisterScalableTarget", "PutScalingPolicy", "PutScheduledAction")
    ]
    assert carts.request["GlobalSecondaryIndexes"][0]["KeySchema"] == key_schema("b") + key_schema("id")
    assert carts.items == [{"id": {"S": "first"}}]
    assert [(replica.region, replica.recovery_days) for replica in carts.replicas] == [("us-west-2", 35)]


def test_a_trigger_is_followed_through_a_modules_output():
    (trigger,) = declared(SAMPLES / "terraform-plan.json").triggers
    assert (trigger.function, trigger.function_name, trigger.table) == ("totals", "shop-totals", "orders")
    assert (trigger.timeout, trigger.batch_size, trigger.max_retries, trigger.max_age) == (20, 7, 2, None)
    assert (trigger.filters, trigger.report_item_failures) == ([{"eventName": ["INSERT"]}], True)
    assert trigger.on_failure == "arn:aws:sqs:eu-west-2:123456789012:shop-failures"


def test_a_value_is_followed_into_a_module(tmp_path):
    plan = json.loads(PLAN)
    call = plan["configuration"]["root_module"]["module_calls"]["store"]
    call["expressions"] = {"scaled": {"references": ["aws_dynamodb_table.carts.id", "aws_dynamodb_table.carts"]}}
    (target,) = (each for each in call["module"]["resources"] if each["type"] == "aws_appautoscaling_target")
    target["expressions"]["resource_id"] = {"references": ["var.scaled"]}
    tables = declared(saved(tmp_path, json.dumps(plan), "plan.json")).tables
    assert (len(tables["carts"].scaling), tables["orders"].scaling) == (3, [])


def test_a_null_that_the_provider_will_fill_in_is_not_set(tmp_path):
    plan = json.loads(PLAN.replace(', "recovery_period_in_days": 7', ""))
    blocks = plan["configuration"]["root_module"]["module_calls"]["store"]["module"]["resources"]
    (table,) = (each for each in blocks if each["type"] == "aws_dynamodb_table")
    table["expressions"]["point_in_time_recovery"] = [{"recovery_period_in_days": {"references": ["var.days"]}}]
    assert declared(saved(tmp_path, json.dumps(plan), "plan.json")).tables["orders"].recovery_days == 35


def test_what_a_plan_does_not_tell_is_named(tmp_path):
    plan = PLAN.replace('"module.store.stream", "module.store"', '"local.stream"')
    found = declared(saved(tmp_path, plan.replace("aws_dynamodb_table_item", "aws_dynamodb_novelty"), "plan.json"))
    assert found.triggers == []
    assert "totals (EventSourceArn: event_source_arn is known only after apply" in found.left_out[0]
    assert "aws_dynamodb_novelty.first (this type is not read)" in found.left_out[1]


@pytest.mark.parametrize(
    "state",
    [
        {"values": {"root_module": {"resources": [BLOCK | {"values": STORED}, BLOCK | {"mode": "data"}]}}},
        {"version": 4, "resources": [BLOCK | {"instances": [{"attributes": STORED}]}, BLOCK | {"mode": "data"}]},
    ],
    ids=["shown", "stored"],
)
def test_a_state_has_zeros_and_empty_text_for_what_is_not_set(tmp_path, state):
    path = saved(tmp_path, json.dumps(state | {"terraform_version": "1.9.0"}), "terraform.tfstate")
    (table,) = declared(path).tables.values()
    assert (table.ttl_attribute, table.recovery_days) == (None, None)
    assert table.request == {
        "TableName": "orders",
        "AttributeDefinitions": [{"AttributeName": name, "AttributeType": "N"} for name in ("id", "at", "total")],
        "KeySchema": key_schema("id", "at"),
        "BillingMode": "PAY_PER_REQUEST",
        "OnDemandThroughput": {"MaxWriteRequestUnits": 5},
        "LocalSecondaryIndexes": [
            {
                "IndexName": "by-total",
                "KeySchema": key_schema("id", "total"),
                "Projection": {"ProjectionType": "INCLUDE", "NonKeyAttributes": ["note"]},
            }
        ],
        "SSESpecification": {"Enabled": True, "SSEType": "KMS", "KMSMasterKeyId": "key"},
        "Tags": [{"Key": "project", "Value": "shop"}],
    }


def test_source_code_is_refused_with_the_command_to_run(tmp_path):
    with pytest.raises(UserError, match="terraform show -json"):
        declared(saved(tmp_path, 'resource "aws_dynamodb_table" "orders" {}', "main.tf"))


def test_ten_times_the_resources_take_ten_times_the_work(tmp_path):
    def work(count):
        resources = [BLOCK | {"address": "aws_dynamodb_table.orders", "values": STORED}]
        for number in range(count):
            resources.append(
                {
                    "address": f"aws_dynamodb_table_item.n{number}",
                    "mode": "managed",
                    "type": "aws_dynamodb_table_item",
                    "name": f"n{number}",
                    "values": {"item": json.dumps({"id": {"N": str(number)}})},
                    "expressions": {"table_name": {"references": ["aws_dynamodb_table.orders.id"]}},
                }
            )
        module = {"root_module": {"resources": resources}}
        plan = {"format_version": "1.2", "planned_values": module, "configuration": module}
        with counting() as done:
            found = declared(saved(tmp_path, json.dumps(plan), "plan.json"))
        assert len(found.tables["orders"].items) == count
        return done.calls

    assert work(200) < 10 * work(20)
