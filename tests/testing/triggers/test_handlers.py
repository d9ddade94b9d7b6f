"""Python handlers on the clock."""

import asyncio
import threading
import time
from decimal import Decimal

import boto3
import pytest
from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.data_classes import DynamoDBStreamEvent, event_source
from botocore.exceptions import ClientError

from mockdynamo import EndlessRetries, MockDynamo, UserError
from tests.features.triggers.support import TEMPLATE, batches, failing_on, ids, load, nothing, orders, reporting
from tests.support import NO_RETRIES

__all__ = ["orders"]


def copying_to(table):
    def copy(event, context):
        for record in event["Records"]:
            table.put_item(Item={"id": record["dynamodb"]["Keys"]["id"]["S"]})

    return copy


def test_a_handler_runs_neither_in_the_writers_call_nor_under_the_lock(dynamo, orders):
    def handler(event, context):
        other = threading.Thread(target=dynamo.items, args=("orders",))
        other.start()
        other.join(10)
        return other.is_alive(), threading.current_thread() is threading.main_thread()

    trigger = dynamo.trigger("orders", handler, batch_size=1)
    orders.put_item(Item={"id": "a"})
    assert trigger.invocations == []
    dynamo.drain()
    assert trigger.invocations[0].result == (False, False)


def test_handlers_run_as_requests_move_the_clock_in_the_same_way_on_every_run():
    def run():
        with MockDynamo(clock_start="2027-01-01") as dynamo:
            dynamo.create_table("orders", stream=True)
            dynamo.create_table("copies")
            resource = dynamo.resource()
            trigger = dynamo.trigger("orders", copying_to(resource.Table("copies")))
            for number in range(160):
                resource.Table("orders").put_item(Item={"id": str(number)})
            return [(each.at, each.event) for each in trigger.invocations], len(dynamo.items("copies"))

    invocations, copied = first = run()
    assert invocations[0][0] == 0.25 and 100 < copied < 160
    assert run() == first == run()


@pytest.mark.parametrize("clock", ["simulated", "real"])
def test_a_test_may_wait_for_the_handler_in_its_own_way(clock):
    with MockDynamo(clock=clock, clock_speed=5) as dynamo:
        dynamo.create_table("orders", stream=True)
        called = threading.Event()
        trigger = dynamo.trigger("orders", lambda event, context: called.set())
        load(dynamo, "a")
        assert called.wait(10)
        load(dynamo, "b")
        for _ in range(200):
            if len(trigger.invocations) < 2:
                time.sleep(0.05)
        assert batches(trigger) == ["a", "b"]
        load(dynamo, "c")
        dynamo.drain()
        assert batches(trigger) == ["a", "b", "c"]


@pytest.mark.dynamo(request_latency=0)
def test_a_clock_that_is_held_still_stays_so_until_the_test_waits(dynamo, orders):
    trigger = dynamo.trigger("orders", nothing)
    for number in range(60):
        orders.put_item(Item={"id": str(number)})
    assert (dynamo.clock.elapsed, trigger.invocations) == (0, [])
    dynamo.clock.sleep(1)
    assert (dynamo.clock.elapsed, len(trigger.invocations)) == (1, 1)


def test_advance_lets_a_running_handler_finish_and_sleep_does_not(dynamo, orders):
    trigger = dynamo.trigger("orders", lambda event, context: dynamo.clock.sleep(10), batch_size=1)
    load(dynamo, "abc")
    dynamo.clock.sleep(15)
    assert (batches(trigger), dynamo.clock.elapsed) == (["a"], 15)
    dynamo.clock.advance(1)
    assert (batches(trigger), dynamo.clock.elapsed) == (["a", "b"], 20.25)


def test_an_async_handler_keeps_its_loop_and_may_be_drained_from_an_async_test(dynamo, orders):
    loops = set()

    async def handler(event, context):
        loops.add(asyncio.get_running_loop())
        return await asyncio.to_thread(lambda: orders.get_item(Key={"id": ids(event)})["Item"])

    async def test():
        load(dynamo, "ab")
        dynamo.drain()

    trigger = dynamo.trigger("orders", handler, batch_size=1)
    asyncio.run(test())
    assert ([each.result for each in trigger.invocations], len(loops)) == ([{"id": "a"}, {"id": "b"}], 1)


def test_a_handlers_own_client_is_served_even_with_no_capture():
    with MockDynamo() as dynamo:
        dynamo.create_table("orders", stream=True)
        trigger = dynamo.trigger("orders", lambda *_: boto3.Session().client("dynamodb").list_tables()["TableNames"])
        load(dynamo, "a")
        dynamo.drain()
    assert trigger.invocations[0].result == ["orders"]


def test_closing_ends_the_handlers_threads():
    def endless(event, context):
        client = boto3.Session().client("dynamodb")
        while True:
            client.list_tables()

    before = set(threading.enumerate())
    with MockDynamo() as dynamo:
        dynamo.create_table("orders", stream=True)
        dynamo.trigger("orders", endless)
        dynamo.trigger("orders", lambda event, context: dynamo.clock.sleep(10))
        dynamo.trigger("orders", failing_on("a"))
        load(dynamo, "a")
        dynamo.clock.sleep(1)
    assert set(threading.enumerate()) <= before


def test_the_context_counts_down_on_the_clock_and_a_late_handler_has_failed(dynamo, orders):
    def slow(event, context):
        dynamo.clock.sleep(2 * len(event["Records"]))
        return context.function_name, context.get_remaining_time_in_millis()

    trigger = dynamo.trigger("orders", slow, timeout=3, bisect=True)
    load(dynamo, "ab")
    dynamo.drain()
    late, *halves = trigger.invocations
    assert str(late.error) == "Task timed out after 3.00 seconds"
    assert [each.result for each in halves] == [("slow", 1000)] * 2


@pytest.mark.parametrize(("result", "failures"), [({"total": Decimal(1)}, 0), ({"ids": {"a"}}, 1)])
def test_a_result_must_be_one_that_lambda_can_send(dynamo, orders, result, failures):
    trigger = dynamo.trigger("orders", lambda event, context: result, max_retries=0)
    load(dynamo, "a")
    dynamo.drain()
    assert len(trigger.discarded) == failures


def test_a_handler_that_changes_its_event_changes_no_retry(dynamo, orders):
    trigger = dynamo.trigger("orders", lambda event, context: event.pop("Records")[1], max_retries=1)
    load(dynamo, "a")
    dynamo.drain()
    assert (batches(trigger), [type(each.error) for each in trigger.invocations]) == (["a", "a"], [IndexError] * 2)


def test_powertools_works_unchanged(dynamo, orders):
    seen = []

    def one(record):
        if (image := record.dynamodb.new_image)["id"] == "b":
            raise ValueError
        seen.append((record.event_name.name, image, record.event_source_arn))

    @Logger(service="orders").inject_lambda_context
    def handler(event, context):
        return process_partial_response(event, one, BatchProcessor(EventType.DynamoDBStreams), context)

    @event_source(data_class=DynamoDBStreamEvent)
    def typed(event, context):
        return [record.dynamodb.approximate_creation_date_time for record in event.records]

    started = int(dynamo.clock.now.timestamp())
    batched = dynamo.trigger("orders", handler, report_item_failures=True, max_retries=1)
    classes = dynamo.trigger("orders", typed)
    load(dynamo, "ab", price=Decimal("1.5"))
    dynamo.drain()
    assert seen == [("INSERT", {"id": "a", "price": Decimal("1.5")}, orders.latest_stream_arn)]
    assert (batches(batched), classes.invocations[0].result) == (["ab", "b"], [started] * 2)


class TestDrain:
    def test_it_raises_the_handlers_own_error_and_goes_on_after_a_fix(self, dynamo, orders):
        trigger = dynamo.trigger("orders", failing_on("a", times=20))
        load(dynamo, "a")
        with pytest.raises(ValueError, match="poison") as raised:
            dynamo.drain()
        assert "failed 20 times in a row" in raised.value.__notes__[0]
        dynamo.drain()
        assert trigger.invocations[-1].error is None

    def test_a_failed_test_in_a_handler_reaches_the_test(self, dynamo, orders):
        dynamo.trigger("orders", lambda event, context: pytest.fail("not so"))
        load(dynamo, "a")
        with pytest.raises(pytest.fail.Exception, match="not so"):
            dynamo.drain()

    def test_it_names_a_record_that_is_reported_for_ever(self, dynamo, orders):
        dynamo.trigger("orders", reporting("b"), report_item_failures=True)
        load(dynamo, "ab")
        with pytest.raises(EndlessRetries, match=r"handler on orders failed 20 times .* names the record \d{21}"):
            dynamo.drain()

    @pytest.mark.dynamo(burst_seconds=0)
    def test_handlers_are_metered_and_throttles_that_time_will_cure_do_not_count(self, dynamo, orders):
        dynamo.create_table("copies", read=1, write=1)
        copies = dynamo.resource(config=NO_RETRIES).Table("copies")
        dynamo.configure(request_latency=0)
        dynamo.inject("PutItem", error="ProvisionedThroughputExceededException", times=30)
        trigger = dynamo.trigger("orders", copying_to(copies), batch_size=1)
        load(dynamo, "abc")
        with dynamo.measure() as usage:
            dynamo.drain()
        assert (len(dynamo.items("copies")), usage.write_units) == (3, 3)
        assert usage.throttled == len(trigger.invocations) - 3 > 30

    @pytest.mark.dynamo(burst_seconds=0)
    def test_throttles_that_time_does_not_cure_raise_in_the_end(self, dynamo, orders):
        dynamo.create_table("copies", read=1, write=1)
        dynamo.trigger("orders", copying_to(dynamo.resource(config=NO_RETRIES).Table("copies")))
        load(dynamo, "ab")
        with pytest.raises(ClientError, match="ProvisionedThroughputExceeded"):
            dynamo.drain()

    @pytest.mark.parametrize("branches", [1, 3])
    @pytest.mark.parametrize("wait", [MockDynamo.drain, lambda dynamo: dynamo.clock.advance(days=1)])
    def test_a_handler_that_feeds_itself_is_named(self, dynamo, orders, branches, wait):
        numbers = iter(range(10**6))

        def echo(event, context):
            load(dynamo, [next(numbers) for _ in event["Records"] * branches])

        dynamo.trigger("orders", echo)
        load(dynamo, "a")
        with pytest.raises(EndlessRetries, match=r"the trigger of echo on orders .* feed itself"):
            wait(dynamo)

    def test_a_handler_may_feed_itself_for_a_while_or_mark_many_items(self, dynamo, orders):
        def count_down(event, context):
            images = [record["dynamodb"]["NewImage"] for record in event["Records"]]
            dynamo.load(
                "orders", [{"id": i["id"]["S"], "n": int(i["n"]["N"]) - 1} for i in images if i["n"]["N"] != "0"]
            )

        dynamo.trigger("orders", count_down, batch_size=1000)
        load(dynamo, range(11_000), n=1)
        load(dynamo, "a", n=200)
        dynamo.drain()
        assert {item["n"] for item in dynamo.items("orders")} == {0}

    def test_with_nothing_to_deliver_the_clock_stays(self, dynamo, orders):
        dynamo.trigger("orders", nothing, batch_window=300)
        dynamo.drain()
        assert dynamo.clock.elapsed == 0

    def test_a_handler_cannot_call_it(self, dynamo, orders):
        dynamo.trigger("orders", lambda event, context: dynamo.drain())
        load(dynamo, "a")
        with pytest.raises(UserError, match="a handler cannot call drain"):
            dynamo.drain()


def test_a_restore_takes_a_trigger_back_with_the_data_and_a_reset_drops_it(dynamo, orders):
    before_the_trigger = dynamo.snapshot()
    trigger = dynamo.trigger("orders", nothing)
    load(dynamo, "a")
    waiting = dynamo.snapshot()
    for snapshot in (waiting, waiting, before_the_trigger):
        dynamo.restore(snapshot)
        load(dynamo, "b")
        dynamo.drain()
    load(dynamo, "c")
    dynamo.reset()
    dynamo.create_table("orders", stream=True)
    load(dynamo, "d")
    dynamo.clock.sleep(1)
    assert batches(trigger) == ["ab", "ab", "b"]


@pytest.mark.parametrize("clock", ["simulated", "real"])
@pytest.mark.parametrize("way", ["reset", "restore"])
def test_a_running_handler_does_not_write_into_the_fresh_state(way, clock):
    with MockDynamo(clock=clock) as dynamo:
        dynamo.create_table("orders", stream=True)
        dynamo.create_table("copies")
        copy, has_begun = copying_to(dynamo.resource().Table("copies")), threading.Event()

        def handler(event, context):
            has_begun.set()
            time.sleep(0.05)
            copy(event, context)

        trigger = dynamo.trigger("orders", handler, batch_size=2)
        empty = dynamo.snapshot()
        load(dynamo, "abcdef")
        has_begun.wait()
        if way == "reset":
            dynamo.reset()
            dynamo.create_table("copies")
        else:
            dynamo.restore(empty)
        time.sleep(0.1)
        assert (dynamo.items("copies"), batches(trigger)) == ([], ["ab"])


def test_a_handler_may_itself_reset(dynamo, orders):
    trigger = dynamo.trigger("orders", lambda event, context: dynamo.reset())
    load(dynamo, "a")
    dynamo.clock.sleep(1)
    assert [each.error for each in trigger.invocations] == [None]
    assert dynamo.client().list_tables()["TableNames"] == []


def test_a_delivery_that_was_waiting_at_a_reset_does_not_move_the_new_clock(dynamo, orders):
    dynamo.trigger("orders", nothing)
    dynamo.clock.advance(3600)
    load(dynamo, "a")
    dynamo.reset()
    dynamo.clock.sleep(1)
    dynamo.client().list_tables()
    assert dynamo.clock.elapsed < 2


def test_a_table_may_be_given_by_its_arn(dynamo):
    dynamo.create_table("orders", stream=True, replicas="eu-west-1")
    arn = dynamo.client(region_name="eu-west-1").describe_table(TableName="orders")["Table"]["TableArn"]
    trigger = dynamo.trigger(arn, nothing)
    dynamo.client().put_item(TableName="orders", Item={"id": {"S": "a"}})
    dynamo.drain()
    assert [record["awsRegion"] for record in trigger.invocations[0].event["Records"]] == ["eu-west-1"]
    with pytest.raises(UserError, match="there is no table 'arn:"):
        dynamo.trigger(arn.replace("eu-west-1", "eu-west-2"), nothing)


@pytest.mark.dynamo(tables=TEMPLATE)
class TestFromTheFile:
    @pytest.mark.parametrize("function", ["OrdersFunction", "shop-orders"])
    def test_the_table_and_the_settings_come_from_it(self, dynamo, function):
        load(dynamo, "z")
        trigger = dynamo.trigger(function=function, handler=reporting("b"), max_retries=0)
        load(dynamo, "abcd")
        load(dynamo, "a", changed=True)
        dynamo.drain()
        assert batches(trigger) == ["abc", "d"]
        assert trigger.discarded[0]["requestContext"]["functionArn"].endswith(":function:shop-orders")

    def test_mistakes_are_named(self, dynamo):
        dynamo.create_table("plain")
        for arguments, keywords, message in [
            ((), {"function": "OrderFunction", "handler": nothing}, "did you mean 'OrdersFunction'"),
            (("plain", nothing), {}, "has no stream; create it with stream=True"),
            (("missing", nothing), {}, "there is no table 'missing'"),
            ((nothing,), {}, "give a table and a handler"),
        ]:
            with pytest.raises(UserError, match=message):
                dynamo.trigger(*arguments, **keywords)


def test_a_shared_fixtures_trigger_runs_in_each_tests_copy(pytester):
    pytester.makepyfile("""
        import boto3, pytest

        def count(event, context):
            boto3.resource("dynamodb").Table("totals").update_item(
                Key={"id": "all"}, UpdateExpression="ADD n :n", ExpressionAttributeValues={":n": len(event["Records"])}
            )

        @pytest.fixture(scope="module")
        def counting(dynamo_module):
            dynamo_module.create_table("orders", stream=True)
            dynamo_module.create_table("totals")
            trigger = dynamo_module.trigger("orders", count)
            dynamo_module.load("orders", [{"id": "shared"}])
            return trigger

        @pytest.mark.parametrize("run", range(3))
        def test_it(dynamo, counting, run):
            dynamo.load("orders", [{"id": "own"}])
            dynamo.drain()
            assert (dynamo.items("totals")[0]["n"], len(counting.invocations)) == (2, 1)
    """)
    pytester.runpytest_subprocess("-p", "no:hypothesispytest", "-p", "no:xdist", timeout=60).assert_outcomes(passed=3)


@pytest.mark.dynamo(skip_sleeps=True)
@pytest.mark.parametrize("is_the_clocks", [True, False])
def test_an_expiry_is_delivered_during_a_sleep_but_moves_no_clock(dynamo, is_the_clocks):
    dynamo.create_table("orders", stream=True, ttl="expires")
    dynamo.load(
        "orders", [{"id": str(after), "expires": int(dynamo.clock.now.timestamp()) + after} for after in (10, 9000)]
    )
    trigger = dynamo.trigger("orders", nothing, max_age=60)
    sleep = dynamo.clock.sleep if is_the_clocks else time.sleep
    sleep(3600)
    assert len(trigger.invocations) == 1 and trigger.discarded == []

    threading.Event().wait(0.05)
    assert dynamo.clock.elapsed == 3600


def test_a_stream_that_was_restored_from_a_later_time_is_not_held_back(dynamo, orders):
    dynamo.clock.advance(days=2)
    load(dynamo, "a")
    saved = dynamo.snapshot()
    dynamo.reset()
    dynamo.restore(saved)
    trigger = dynamo.trigger("orders", nothing)
    load(dynamo, "b")
    dynamo.clock.advance(1)
    assert len(trigger.invocations) == 1


def test_a_bulk_put_is_delivered_as_the_clock_passes_it(dynamo, orders):
    trigger, client = dynamo.trigger("orders", nothing), dynamo.client()
    if not hasattr(client, "start_bulk_put_items"):
        pytest.skip("this boto3 predates bulk puts")
    (dynamo.s3_dir / "input").mkdir()
    (dynamo.s3_dir / "input" / "items.json").write_text('{"Item": {"id": {"S": "a"}}}')
    client.start_bulk_put_items(
        TableName="orders",
        InputS3Configuration={"S3Bucket": "input", "InputFormat": "DYNAMODB_JSON"},
        OutputS3Configuration={"S3Bucket": "output", "OutputType": ["ERROR"]},
    )
    dynamo.clock.advance(hours=1)
    assert [invocation.at < 2 for invocation in trigger.invocations] == [True]


class TestOnAGlobalTable:
    @pytest.fixture
    def abroad(self, dynamo):
        dynamo.configure(replication_lag="100ms")
        dynamo.create_table("orders", replicas=["eu-south-2"])
        return dynamo.resource(region_name="eu-south-2").Table("orders")

    def test_drain_waits_for_writes_from_other_regions_unless_they_are_cut_off(self, dynamo, abroad):
        trigger = dynamo.trigger("orders", nothing)
        abroad.put_item(Item={"id": "a"})
        dynamo.drain()
        assert len(trigger.invocations) == 1

        abroad.put_item(Item={"id": "b"})
        dynamo.cut_off("eu-south-2")
        dynamo.drain()
        assert len(trigger.invocations) == 1

    @pytest.mark.parametrize("clock", ["simulated", "real"])
    def test_a_write_from_abroad_is_delivered_while_the_test_waits(self, clock):
        with MockDynamo(clock=clock, replication_lag="100ms") as dynamo:
            dynamo.create_table("orders", replicas=["eu-south-2"])
            delivered = threading.Event()
            dynamo.trigger("orders", lambda event, context: delivered.set())
            dynamo.resource(region_name="eu-south-2").Table("orders").put_item(Item={"id": "a"})
            assert delivered.wait(10)

    def test_a_trigger_can_be_on_any_replica(self, dynamo, abroad):
        trigger = dynamo.trigger("orders", nothing, region="eu-south-2")
        dynamo.resource().Table("orders").put_item(Item={"id": "a"})
        dynamo.drain()
        assert trigger.invocations[0].event["Records"][0]["awsRegion"] == "eu-south-2"

    @pytest.mark.parametrize("region", [None, "eu-south-2"])
    def test_a_handler_that_feeds_itself_is_named(self, dynamo, abroad, region, monkeypatch):
        monkeypatch.setattr("mockdynamo.testing.triggers.progress._MOST_ROUNDS", 20)
        table, numbers = dynamo.resource(region_name=region).Table("orders"), iter(range(100))
        dynamo.trigger("orders", lambda event, context: table.put_item(Item={"id": str(next(numbers))}), max_retries=0)
        load(dynamo, "a")
        with pytest.raises(EndlessRetries, match="feed itself"):
            dynamo.drain()

    def test_writes_that_arrive_one_by_one_are_no_loop(self, dynamo, abroad, monkeypatch):
        monkeypatch.setattr("mockdynamo.testing.triggers.progress._MOST_ROUNDS", 20)
        dynamo.configure(replication_lag="1h")
        trigger = dynamo.trigger("orders", nothing)
        for number in range(30):
            abroad.put_item(Item={"id": str(number)})
            dynamo.clock.advance(1)
        dynamo.drain()
        assert len(trigger.invocations) == 30
