"""Small cases are tried exhaustively, with no order left out and few tried twice. Large ones are sampled."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import permutations
from random import Random
from select import select
from threading import Event, Lock, Semaphore, Thread

import pytest
from boto3.dynamodb.conditions import Key

from mockdynamo import Counterexample, MockDynamo
from mockdynamo.testing.scheduling import watcher


def with_together(dynamo, programs, call):
    dynamo.together(*[lambda steps=steps: [call(step) for step in steps] for steps in programs])


def with_threads(dynamo, programs, call):
    threads = [Thread(target=lambda steps=steps: [call(step) for step in steps]) for steps in programs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def with_a_pool(dynamo, programs, call):
    with ThreadPoolExecutor(len(programs)) as pool:
        list(pool.map(lambda steps: [call(step) for step in steps], programs))


async def with_tasks(dynamo, programs, call):
    async def work(steps):
        for step in steps:
            await asyncio.to_thread(call, step)

    await asyncio.gather(*map(work, programs))


def trace_of(order):
    """What tells one order from another: which of each two calls that have to do with each other came first."""
    return frozenset(
        (first, second)
        for position, first in enumerate(order)
        for second in order[position + 1 :]
        if "put" in (first[2], second[2]) and (first[3] == second[3] or "scan" in (first[2], second[2]))
    )


def all_traces(programs):
    turns = [worker for worker, steps in enumerate(programs) for _ in steps]
    traces = set()
    for order in set(permutations(turns)):
        remaining = list(map(iter, programs))
        traces.add(trace_of([next(remaining[worker]) for worker in order]))
    return traces


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_EXAMPLES", 4))))
@pytest.mark.parametrize("start", [with_together, with_threads, with_a_pool, with_tasks])
def test_every_distinct_order_is_tried(dynamo, orders, start, seed):
    random = Random(f"{start.__name__} {seed}")
    programs = [
        [
            (worker, step, random.choice(["get", "put", "put", "get", "scan"]), random.choice("ab"))
            for step in range(size)
        ]
        for worker, size in enumerate(random.choice([(2, 2, 2), (3, 3), (1, 2, 3), (1, 1, 1, 2)]))
    ]
    served = []

    def call(step):
        arguments = {"get": {"Key": {"id": step[3]}}, "put": {"Item": {"id": step[3]}}, "scan": {}}[step[2]]
        getattr(orders, step[2] if step[2] == "scan" else f"{step[2]}_item")(**arguments)
        served[-1].append(step)

    result = dynamo.explore(lambda: served.append([]) or start(dynamo, programs, call))
    expected = all_traces(programs)
    assert result.exhausted
    assert set(map(trace_of, served)) == expected
    assert len(expected) <= result.runs <= 1.5 * len(expected)


@pytest.mark.parametrize("start", [with_together, with_threads, with_a_pool])
def test_calls_on_unrelated_items_take_one_run(dynamo, orders, start):
    def call(key):
        orders.put_item(Item={"id": key})
        orders.query(KeyConditionExpression=Key("id").eq(key))

    def scenario():
        start(dynamo, ["aa", "bb", "cc"], call)
        assert orders.scan()["Count"] == 3

    result = dynamo.explore(scenario)
    assert (result.runs, result.exhausted) == (1, True)


def test_two_spellings_of_a_number_are_one_item(dynamo, client):
    dynamo.create_table("things", ("id", "N"))
    puts = [
        lambda number=number: client.put_item(TableName="things", Item={"id": {"N": number}}) for number in ("1", "1.0")
    ]
    assert dynamo.explore(lambda: dynamo.together(*puts)).runs == 2


def test_a_large_case_is_sampled_from_the_seed():
    def orders_tried(seed):
        tried = []
        with MockDynamo(seed=seed) as dynamo:
            dynamo.create_table("orders")
            orders = dynamo.resource().Table("orders")

            def call(worker):
                orders.put_item(Item={"id": "a"})
                tried[-1] += worker

            result = dynamo.explore(lambda: tried.append("") or with_together(dynamo, ["aaa", "bbb", "ccc"], call), 15)
        assert (result.runs, result.exhausted) == (15, False)
        return tried

    first = orders_tried(1)
    assert first == orders_tried(1) != orders_tried(2)
    assert len(set(first)) >= 12


def test_a_failure_deep_in_a_large_case_is_found_and_shrunk(dynamo, orders):
    def work(key):
        for _ in range(6):
            orders.put_item(Item={"id": "noise"})
        count = orders.get_item(Key={"id": "a"}).get("Item", {"n": 0})["n"]
        orders.put_item(Item={"id": "a", "n": count + 1})

    def scenario():
        dynamo.together(*[lambda: work("a")] * 3)
        assert orders.get_item(Key={"id": "a"})["Item"]["n"] == 3

    with pytest.raises(Counterexample) as found:
        dynamo.explore(scenario)
    assert found.value.replay.count(">") == 1


@pytest.mark.parametrize("guard", [Lock(), Semaphore()], ids=["lock", "semaphore"])
def test_workers_behind_a_lock_go_either_way_round(dynamo, orders, guard):
    winners = set()

    def work(name):
        with guard:
            if "Item" not in orders.get_item(Key={"id": "a"}):
                orders.put_item(Item={"id": "a"})
                return name
        return ""

    result = dynamo.explore(lambda: winners.add("".join(dynamo.together(lambda: work("a"), lambda: work("b")))), 10)
    assert winners == {"a", "b"}
    assert result.exhausted == isinstance(guard, Semaphore)  # a plain lock is out of the scheduler's sight


def compute(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def test_a_long_collection_of_garbage_changes_no_order(dynamo, orders, monkeypatch):
    """A collection keeps the interpreter to itself, but for the finalizers that it calls between its phases."""
    monkeypatch.setattr(watcher, "_LONGEST_TURN", watcher._LONGEST_TURN // 3)
    began = time.thread_time()
    sum(range(1_000_000))
    garbage, served = range(int(1_000_000 * 0.6 / (time.thread_time() - began))), []

    def call(key):
        if len(served) == 2 and key == "b":
            compute(0.05)
            sum(garbage)
            compute(0.08)
        orders.put_item(Item={"id": "a"})
        served[-1] += key

    result = dynamo.explore(lambda: served.append("") or with_threads(dynamo, ["a", "b"], call), 5)
    assert (served, result.exhausted) == (["ab", "ba"], True)


@pytest.mark.parametrize("delay", [compute, lambda seconds: select([], [], [], seconds)], ids=["computing", "outside"])
@pytest.mark.parametrize("slow", ["thread", "job", "scenario"])
def test_a_search_that_left_a_slow_caller_behind_is_not_exhausted(dynamo, orders, monkeypatch, slow, delay):
    monkeypatch.setattr(watcher, "_LONGEST_TURN", watcher._LONGEST_TURN // 100)

    def put(seconds):
        delay(seconds)
        orders.put_item(Item={"id": "a"})

    def scenario():
        quick = Thread(target=put, args=[0])
        quick.start()
        if slow == "thread":
            with_threads(dynamo, [[0.3]], put)
        elif slow == "job":
            asyncio.run(with_tasks(dynamo, [[0.3]], put))
        else:
            put(0.3)
        quick.join()

    assert not dynamo.explore(scenario, 1).exhausted


async def time_out_in_a_task():
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.Event().wait(), 0.01)


@pytest.mark.parametrize("time_out", [lambda: Event().wait(0.01), lambda: asyncio.run(time_out_in_a_task())])
def test_a_search_in_which_a_timeout_ran_out_is_not_exhausted(dynamo, orders, time_out):
    def put():
        orders.put_item(Item={"id": "a"})

    assert not dynamo.explore(lambda: dynamo.together(put, lambda: (time_out(), put())), 10).exhausted
