"""The first search of a partition reads it into memory in slices, between which it may change."""

import asyncio
import json
from queue import Queue
from random import Random

import pytest

from mockdynamo import MockDynamo
from mockdynamo.features.vectors import distances, indexes
from mockdynamo.protocol.requests import Request
from mockdynamo.server import server
from tests.core.driver import TABLE, driving, key
from tests.features.vectors.vectors import create, index, numbers
from tests.support import http

SEARCH = TABLE | {"IndexName": "near", "SearchVector": numbers(0, 0), "TopK": 100}


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_what_was_written_between_its_slices(monkeypatch, seed):
    monkeypatch.setattr(indexes, "_SLICE_ENTRIES", 4)
    random, scores = Random(seed), {str(n): n for n in range(40)}
    with driving() as call:
        call.create()
        call("UpdateTable", **TABLE, BillingMode="PAY_PER_REQUEST")
        assert "error" not in call("UpdateTable", **TABLE, VectorIndexUpdates=[{"Create": index()}])
        call.control("load", table="things", items=[key(n) | {"v": {"L": numbers(n, 0)}} for n in range(40)])
        search, pauses = Request("DynamoDB_20120810.SearchVectors", "us-east-1", json.dumps(SEARCH).encode()), 0
        while (response := call.service.attempt(search)) is None:
            pauses += 1
            written, deleted = map(str, random.sample(range(60), 2))
            call("PutItem", **TABLE, Item=key(written) | {"v": {"L": numbers(100 + pauses, 0)}})
            call("DeleteItem", **TABLE, Key=key(deleted))
            scores[written] = 100 + pauses
            scores.pop(deleted, None)
        found = [(result["Item"]["pk"]["S"], result["Score"]) for result in json.loads(response.body)["SearchResults"]]
        assert found == sorted(scores.items(), key=lambda pair: pair[1])
        assert pauses >= 7
        assert call.service.attempt(search).body == response.body


def test_a_server_imports_what_it_needs_beforehand_and_off_its_loop(monkeypatch):
    def import_module(name):
        if name == distances.__name__:
            loops.put(asyncio._get_running_loop())

    loops = Queue()
    monkeypatch.setattr(server, "import_module", import_module)
    with MockDynamo(clock="real") as dynamo:
        create(dynamo.client(), index())
        assert http(f"{dynamo.endpoint_url}/_mockdynamo/health")[0] == 200
        assert loops.get(timeout=20) is None
