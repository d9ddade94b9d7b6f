"""Advice on traffic that varies, is throttled, or is too brief to tell."""

import json
import math

import boto3
import pytest
from botocore.config import Config

from mockdynamo.errors import UserError
from tests import commands
from tests.advice.runs import KB, Run
from tests.manual import ROOT, blocks
from tests.support import create_table, sized_item

run, server, shared_server = commands.run, commands.server, commands.shared_server  # fixtures


def write(run, key, units):
    """In items of 25 units, after any odd ones."""
    for size in [units % 25] * (units % 25 > 0) + [25] * (units // 25):
        run.put(f"{key} of {size}" if size < 25 else key, size * KB)


def keys(report):
    return {row["key"]["pk"]: (row["units_per_second"], row["hot"]) for row in report["hot_keys"]}


def test_a_key_is_judged_by_its_own_busiest_second():
    run = Run(burst=1, capacity=(5, 4000))
    for key, units, seconds in (("steady", 100, 900), ("sudden", 1750, 20)):
        for _ in range(seconds):
            write(run, key, units)
            run.wait(1000)
    report = run.report()
    assert report["throttles"][0]["label"] == "Hot partition"
    assert list(keys(report).items()) == [("sudden", (1750, True)), ("steady", (100, False))]


def test_an_import_on_other_keys_does_not_make_a_key_hot():
    run = Run()
    for second in range(120):
        write(run, "steady", 50)
        for number in range(100 if second == 60 else 0):
            write(run, f"imported {number}", 25)
        run.wait(1000)
    assert keys(run.report()) == {"steady": (50, False)}


def test_a_key_that_was_used_once_is_not_the_busiest():
    run = Run()
    run.put("lone")
    assert keys(run.report(scale=5000)) == {}
    run.put("lone")
    assert keys(run.report()) == {"lone": (2, False)}


def test_a_brief_hot_key_outlasts_thousands_that_used_more(monkeypatch):
    monkeypatch.setattr("mockdynamo.capacity.heat.EXACT_KEYS", 100)
    run = Run()
    write(run, "sudden", 50)
    for number in range(3000):
        run.wait(1000)
        write(run, number // 10, 25)
    assert keys(run.report(scale=30)) == {"sudden": (1500, True)}


def daily_curve(run):
    """Six hours. Gives the monthly cost of the write capacity that the table had."""
    capacities = []
    for minute in range(360):
        capacities.append(run.described()["write"])
        for _ in range(6):
            run.put(minute, round(10 + 190 * math.sin(minute / 360 * math.pi) ** 2) * KB)
            run.wait(10_000)
    return sum(capacities) / 360 * 0.00065 * 730


def test_an_auto_scaled_table_costs_what_its_minutes_add_up_to():
    run = Run(capacity=(1, 2))
    run.auto_scale("write", 2, 100, 70)
    billed = daily_curve(run)
    report, row = run.report(), run.capacity()
    assert row["auto_scaled"] and row["provisioned"] * 0.00065 * 730 < billed / 2
    assert row["monthly_cost"]["current"] == pytest.approx(billed, rel=0.001)
    (plan,) = report["plans"]
    on_demand, fixed, scaled = (option["monthly_cost"] for option in plan["options"])
    assert plan["recommended"] == "auto_scaling" and scaled < billed < fixed < on_demand
    assert report["monthly_cost"]["verdict"] == (
        f"As set now, this traffic costs ${billed + 0.0949:.2f} a month. "
        f"The cheapest way to serve it is auto scaling, at ${scaled:.2f}."
    )
    assert run.capacity(scale=3)["monthly_cost"]["current"] == pytest.approx(3 * billed, rel=0.1)


def test_auto_scaling_that_was_set_up_afterwards_is_replayed():
    before, after = Run(capacity=(1, 2)), Run(capacity=(1, 100))
    before.auto_scale("write", 2, 100, 70)
    billed = daily_curve(before)
    daily_curve(after)
    after.auto_scale("write", 2, 100, 70)
    assert after.capacity()["monthly_cost"]["current"] == pytest.approx(billed, rel=0.02)


def control(dynamo, name, **request):
    return json.loads(commands.http(f"{dynamo.endpoint_url}/_mockdynamo/{name}", request)[2])


@pytest.mark.dynamo(burst_seconds=5)
@pytest.mark.parametrize("throttle", ["enforce", "observe"])
def test_a_slowed_loader_is_said_to_hide_its_demand(dynamo, throttle):
    control(dynamo, "settings", set={"throttle": throttle})
    dynamo.create_table("things", read=5, write=5)
    with dynamo.resource().Table("things").batch_writer() as batch:
        for number in range(200):
            batch.put_item(Item={"id": str(number)})
    report = control(dynamo, "report")
    (row,) = [row for row in report["capacity"] if row["kind"] == "write"]
    assert row["demanded"] == 200
    assert row["slowed"] == ("hides its demand" in report["monthly_cost"]["verdict"]) == (throttle == "enforce")
    assert row["slowed"] or row["smallest"] == 200


@pytest.mark.dynamo(burst_seconds=0)
def test_a_measurement_and_the_report_both_count_refused_demand(dynamo):
    dynamo.create_table("things", read=5, write=5)
    client = dynamo.client(config=Config(retries={"total_max_attempts": 1}))
    with dynamo.measure() as usage:
        for _ in range(100):
            try:
                client.put_item(TableName="things", Item={"id": {"S": "star"}})
            except client.exceptions.ProvisionedThroughputExceededException:
                continue
    assert usage.write_units < 10
    (measured,), (reported,) = usage.hot_keys(per_second=20), control(dynamo, "report", scale=20)["hot_keys"]
    assert (measured.units_per_second, measured.share) == (reported["units_per_second"], reported["share"]) == (2000, 1)


@pytest.mark.dynamo(burst_seconds=0)
@pytest.mark.parametrize("over_http", [False, True])
def test_an_sdks_retries_are_not_demand(dynamo, over_http):
    dynamo.create_table("things", read=5, write=5)
    with dynamo.measure() as usage:
        if over_http:
            put = {"TableName": "things", "Item": sized_item(10 * KB, id="star")}
            for attempt in (1, 1, 2, 3, 10):
                headers = {"X-Amz-Target": "DynamoDB_20120810.PutItem", "amz-sdk-request": f"attempt={attempt}; max=10"}
                commands.http(dynamo.endpoint_url, put, headers=headers)
        else:
            for _ in range(20):
                dynamo.client().put_item(TableName="things", Item={"id": {"S": "star"}})
    assert usage.throttled > 3
    assert usage.hot_keys(per_second=100)[0].units_per_second == 2000
    assert [row["demanded"] for row in control(dynamo, "report")["capacity"]] == [0, 20]


def test_the_chart_and_the_report_have_one_peak():
    run = Run()
    run.wait(100)
    for pause in [499, 499, 502, 500] * 15:  # a client that sends 50 twice a second, give or take
        write(run, "a", 50)
        run.wait(pause)
    chart = run.control("console_metrics", table="things")["write"]["demanded"]
    assert max(chart) == run.capacity()["peak"] == run.report()["plans"][0]["write"]["peak"] == 100


def test_an_injected_throttle_is_marked_and_asks_for_no_capacity():
    run = Run(capacity=(5, 5))
    run.control("inject", operation="PutItem", error="ProvisionedThroughputExceededException")
    for _ in range(20):
        run.put("a")
        run.wait(1000)
    (throttle,) = run.report()["throttles"]
    (latest,) = run.control("console_throttles", table="things")["latest"]
    assert (throttle["injected"], throttle["label"], latest["label"]) == (True, "Injected", "Injected")
    assert "Raise" not in throttle["remedy"]
    assert not run.capacity()["slowed"]


def test_a_table_that_is_made_again_has_a_clean_record_and_the_totals_stay():
    run = Run(burst=0, capacity=(5, 5))
    run.control("measure", name="both")
    for _ in range(20):
        run.put("old")
    run.send("DeleteTable")
    run.create_table(capacity=(5, 5))
    shown = run.control("console_throttles", table="things")
    assert (shown["hot_keys"], shown["latest"]) == ([], [])
    run.put("new")
    run.put("new")
    report = run.report()
    assert (list(keys(report)), report["throttles"], run.capacity()["peak"]) == (["new"], [], 2)
    assert [(row["units"], row["throttled"]) for row in report["use"]] == [(2, 0)]
    assert (report["write_units"], report["throttled"]) == (7, 15)
    assert run.control("usage", measurement="both")["use"][0]["units"] == 7


def test_the_report_on_the_readmes_server_example_is_short(run, server, monkeypatch):
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    server.control("settings", set={"burst_seconds": 300})
    [example] = [text for _, text in blocks(ROOT / "README.md") if "endpoint_url" in text]
    exec(example.replace("http://127.0.0.1:8000", server.url), {})
    shown = run("report").done()
    assert "too little to size or price" in shown and "Raise the write capacity of table photos" in shown
    assert "$" not in shown and "Busiest keys" not in shown
    assert len(shown.splitlines()) < 15


def test_the_command_shows_the_plan_and_its_assumptions(run, server):
    create_table(server.dynamodb)
    for number in range(12):
        server.dynamodb.put_item(TableName="things", Item=sized_item(100 * KB, pk=str(number)))
        server.control("clock", advance=1)
    shown, cost = run("report").done(), server.control("report")["monthly_cost"]
    assert shown.splitlines()[1] == cost["verdict"]
    assert "* Fixed capacity 1 read and 100 write units $47.54 0%" in " ".join(shown.split())
    assert cost["assumptions"] and all(sentence in shown for sentence in cost["assumptions"])


def test_a_moments_seeding_does_not_swamp_the_total():
    run = Run()
    run.create_table(name="seeded")
    run.send("PutItem", TableName="seeded", Item=sized_item(400 * KB, pk="a"))
    for number in range(20):
        run.put(number, 10 * KB)
        run.wait(1000)
    report = run.report()
    assert report["monthly_cost"]["on_demand"] == 16.425
    assert [plan["table"] for plan in report["plans"]] == ["things"]
    assert report["notes"] == ["Table seeded had under 10 seconds of traffic: too little to size or price."]


def test_traffic_over_years_is_not_searched():
    run = Run()
    for _ in range(2):
        run.put("a")
        run.control("clock", advance="3y")
    assert run.report()["plans"] == []
    assert "too long a time to search" in run.report()["notes"][0]


def test_the_plan_control_gives_curves_for_the_traffic_seen():
    run = Run()
    for units in [10] * 30 + [40] * 30:
        run.put(units, units * KB)
        run.wait(1000)
    (plan,) = run.control("plan", scale=2, table="things")["plans"]
    curves = plan["curves"]
    assert (curves["step"], curves["write"]["demand"]) == (1, [20] * 30 + [80] * 30)
    assert curves["write"]["capacity"]["provisioned"] == [50] * 60
    assert run.control("plan", table="other")["plans"] == []
    with pytest.raises(UserError, match="use `mockdynamo plan`"):
        run.control("plan", files=[{"text": "time,writes\n2027-01-01,1\n2027-12-01,1\n"}], period=60)
    with pytest.raises(UserError, match="bad max_throttled"):
        run.control("plan", max_throttled=1)
