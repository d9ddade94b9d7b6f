"""One small test, repeated under pytest for `sections.small_test`. moto's interpreter runs it too.

It prints the median time from the start of one test to the start of the next, so fixtures are included.
"""

import json
import os
import statistics
import time
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from types import SimpleNamespace
from typing import Any
from zlib import crc32

import boto3
import pytest
from botocore import UNSIGNED
from botocore.awsrequest import AWSResponse
from botocore.config import Config

BACKEND = os.environ["BENCHMARK_BACKEND"]  # fixture, mock_aws, server, canned or canned_bare
REUSE_CLIENT = os.environ["BENCHMARK_CLIENT"] == "reused"
WARM_UP, TIMED = 2, 60

starts: list[float] = []
clients: list[Any] = []
puts: deque[bytes] = deque()

_DESCRIPTION = {
    "TableName": "benchmark",
    "TableArn": "arn:aws:dynamodb:us-east-1:000000000000:table/benchmark",
    "TableId": "0b6f3c1e-8d2a-4c57-9e41-7a5d2f90c3b8",
    "TableStatus": "ACTIVE",
    "CreationDateTime": 1798761600,
    "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
    "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
    "BillingModeSummary": {"BillingMode": "PAY_PER_REQUEST"},
    "DeletionProtectionEnabled": False,
    "ProvisionedThroughput": {"NumberOfDecreasesToday": 0, "ReadCapacityUnits": 0, "WriteCapacityUnits": 0},
    "ItemCount": 0,
    "TableSizeBytes": 0,
}
_ONCE_ACTIVE = {
    "BillingModeSummary": {"BillingMode": "PAY_PER_REQUEST", "LastUpdateToPayPerRequestDateTime": 1798761600},
    "WarmThroughput": {"ReadUnitsPerSecond": 12000, "WriteUnitsPerSecond": 4000, "Status": "ACTIVE"},
}
_HEADERS = {
    "Date": "Fri, 01 Jan 2027 00:00:00 GMT",
    "Content-Type": "application/x-amz-json-1.0",
    "x-amzn-RequestId": "0" * 52,
}
_CANNED = {  # with the members and the headers that mockdynamo sends
    "CreateTable": json.dumps({"TableDescription": _DESCRIPTION}).encode(),
    "DescribeTable": json.dumps({"Table": _DESCRIPTION | _ONCE_ACTIVE}).encode(),
    "PutItem": b"{}",
}


def canned_reply(request: Any, event_name: str, **_: Any) -> AWSResponse:
    """No database at all. The test reads its items in the order it wrote them, and a put's body serves as the reply."""
    operation = event_name.rpartition(".")[2]
    if operation == "PutItem":
        puts.append(request.body)
    body = _CANNED.get(operation) or puts.popleft()
    headers = _HEADERS | {"Content-Length": str(len(body)), "x-amz-crc32": str(crc32(body))}
    return AWSResponse(request.url, 200, headers, SimpleNamespace(stream=lambda: [body]))


def new_client() -> Any:
    """A bare one skips signing and the endpoint rules, as the fixture's clients do."""
    is_bare = BACKEND == "canned_bare"
    client = boto3.client("dynamodb", config=Config(signature_version=UNSIGNED) if is_bare else None)
    if is_bare:
        client._ruleset_resolver = None
    if BACKEND.startswith("canned"):
        client.meta.events.register("before-send", canned_reply)
    return client


@pytest.fixture
def client(request: pytest.FixtureRequest, table: str) -> Iterator[Any]:
    starts.append(time.perf_counter())
    if BACKEND == "fixture":
        request.getfixturevalue("dynamo")
    elif BACKEND == "mock_aws":
        from moto import mock_aws  # type: ignore[import-not-found]

        mock = mock_aws()
        mock.start()
        request.addfinalizer(mock.stop)
    if not (REUSE_CLIENT and clients):
        clients[:] = [new_client()]
    yield clients[0]
    if BACKEND == "server":
        clients[0].delete_table(TableName=table)


@pytest.fixture
def table() -> str:
    return f"benchmark-{time.time_ns()}"


@pytest.mark.parametrize("repeat", range(WARM_UP + TIMED + 1))
def test_orders_can_be_read_back(table: str, client: Any, repeat: int) -> None:
    client.create_table(
        TableName=table,
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    client.get_waiter("table_exists").wait(TableName=table, WaiterConfig={"Delay": 0, "MaxAttempts": 2000})
    items = [{"id": {"S": f"order-{n}"}, "total": {"N": str(repeat + n)}} for n in range(10)]
    for item in items:
        client.put_item(TableName=table, Item=item)
    for item in items:
        assert client.get_item(TableName=table, Key={"id": item["id"]})["Item"] == item


def teardown_module() -> None:
    seconds = statistics.median(later - earlier for earlier, later in pairwise(starts[WARM_UP:]))
    print(f"\nmilliseconds: {seconds * 1000}")
