import json
from datetime import timedelta

import pytest

from mockdynamo.cli import main
from tests.features.vectors.vectors import create, index, numbers, put, search
from tests.support import http, refused
from tests.wire import item, values

WIDE = 12345678901234567890123456789012345678


def billed(capacity):
    return {name: used["VectorWriteRequestBytes"] for name, used in capacity.get("VectorIndexes", {}).items()}


def test_a_write_pays_for_each_entry_that_it_changes(client):
    create(client, index("all", 300), index("keys", 300, projection="KEYS_ONLY", shop="HASH"), types={"shop": "S"})
    vector = [0.5] * 300
    assert billed(put(client, "a", *vector, **item(shop="s"))) == {"all": 1209, "keys": 1209}
    assert billed(put(client, "a", *vector, **item(shop="s"))) == {}
    assert billed(put(client, "a", *vector, **item(shop="s", note="n"))) == {"all": 1214}
    assert billed(put(client, "a", *vector, **item(shop="t"))) == {"all": 1214, "keys": 2418}
    assert billed(put(client, "a")) == {"all": 1209, "keys": 1209}


def test_a_table_counts_four_bytes_a_dimension(client):
    create(client, index(dimensions=255))
    assert [put(client, key, *[WIDE] * 255)["CapacityUnits"] for key in ("a", "bb")] == [1, 2]
    asked = {"TableName": "things", "ConsistentRead": True, "ReturnConsumedCapacity": "TOTAL"}
    assert client.get_item(Key=item(pk="a"), **asked)["ConsumedCapacity"]["CapacityUnits"] == 1
    assert (
        client.query(KeyConditionExpression="pk = :a", **values(a="a"), **asked)["ConsumedCapacity"]["CapacityUnits"]
        == 1
    )


def test_batches_add_up_and_what_is_cancelled_costs_no_bytes(dynamo, client):
    create(client, index())
    puts = [{"Item": item(pk=key, v=[1, 2])} for key in "abc"]
    with dynamo.measure() as usage:
        batch = {"things": [{"PutRequest": each} for each in puts[:2]]}
        reply = client.batch_write_item(RequestItems=batch, ReturnConsumedCapacity="INDEXES")
        check = {"TableName": "things", "Key": item(pk="a"), "ConditionExpression": "n = :n", **values(n=1)}
        with refused("TransactionCanceledException"):
            client.transact_write_items(
                TransactItems=[{"Put": {"TableName": "things", **puts[2]}}, {"ConditionCheck": check}]
            )
    assert (billed(reply["ConsumedCapacity"][0]), usage.vector_write_bytes) == ({"near": 2048}, 2048)
    assert usage.monthly_cost().on_demand > 2048 * 730 * 3600 / 2**30 * 0.52


def test_a_search_costs_more_for_more_results_and_for_its_vectors(dynamo, client):
    create(client, index(dimensions=128))

    def cost(**more):
        capacity = search(client, *[1] * 128, ReturnConsumedCapacity="TOTAL", **more)["ConsumedCapacity"]
        assert list(capacity) == ["VectorSearchRequestBytes"]
        return capacity["VectorSearchRequestBytes"]

    assert cost() == 1024
    dynamo.load("things", [{"pk": str(number), "v": [number] * 128} for number in range(25)])
    assert 1024 < cost(TopK=1) < cost(TopK=1, ProjectionExpression="v") < cost(TopK=25)


def test_the_report_and_cloudwatch_have_the_bytes(dynamo, client, capsys):
    create(client, index())
    start = dynamo.clock.now
    for number in range(20):
        put(client, "a", number, 0)
        client.search_vectors(TableName="things", IndexName="near", SearchVector=numbers(0, 0), TopK=1)
        dynamo.clock.advance(1)
    report = json.loads(http(f"{dynamo.endpoint_url}/_mockdynamo/report", {})[2])
    gigabytes = 1024 * 730 * 3600 / 2**30
    assert [(row["kind"], row["bytes"], row["monthly_cost"]) for row in report["vectors"]] == [
        ("read", 20 * 1024, pytest.approx(gigabytes * 0.002, abs=1e-6)),
        ("write", 20 * 1024, pytest.approx(gigabytes * 0.52, abs=1e-6)),
    ]
    assert report["monthly_cost"]["verdict"].endswith("Vector indexes cost $1.31 a month more.")
    main(["report", "--endpoint-url", dynamo.endpoint_url])
    assert "20,480" in capsys.readouterr().out
    (point,) = dynamo.client("cloudwatch").get_metric_statistics(
        Namespace="AWS/DynamoDB",
        MetricName="VectorWriteRequestBytes",
        Dimensions=[{"Name": "TableName", "Value": "things"}, {"Name": "VectorIndexName", "Value": "near"}],
        StartTime=start,
        EndTime=start + timedelta(minutes=5),
        Period=300,
        Statistics=["Sum"],
    )["Datapoints"]
    assert (point["Sum"], point["Unit"]) == (20 * 1024, "Bytes")


def test_a_printed_measurement_has_the_bytes(dynamo, client):
    create(client, index())
    with dynamo.measure() as usage:
        put(client, "a", 1, 2)
        put(client, "b", 2, 1)
        search(client, 1, 2)
    assert str(usage).splitlines() == [
        "usage: 0 read units, 2 write units, 2,048 vector write bytes, 1,024 vector search bytes",
        "  things: 2 x PutItem, 2 write units",
        "  things, index near: 2 x vector write, 2,048 bytes",
        "  things, index near: 1 x vector search, 1,024 bytes",
    ]


def test_the_report_of_a_suite_has_the_bytes(pytester):
    pytester.makepyfile(f"""
        from {create.__module__} import create, index, put

        def test_write(dynamo):
            create(dynamo.client(), index())
            put(dynamo.client(), "a", 1, 2)
    """)
    result = pytester.runpytest_inprocess("--dynamo-report", "-p", "no:hypothesispytest")
    heading = r".* scans +vector write bytes +vector search bytes +test"
    result.stdout.re_match_lines([heading, r" +0 +1 +0 +0 +0 +1,024 +0 .*test_write"], consecutive=True)
