"""`mockdynamo plan`, from files to text, JSON and a page."""

import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests import commands

run = commands.run  # a fixture

START = 1_800_000_000


def write(name, rates, period=60, start=START, place="orders,"):
    rows = [f"{place},{start + n * period},{rate * period}\n" for n, rate in enumerate(rates) if rate is not None]
    Path(name).write_text("table,index,time,write_units\n" + "".join(rows))
    return name


def plans(run, *words):
    return json.loads(run("plan", *words, "--json").done())["plans"]


def options(plan):
    return {option["mode"]: option for option in plan["options"]}


@pytest.mark.parametrize("period", [1, 10, 60, 90, 300, 3600])
def test_steady_traffic_costs_what_aws_lists(run, period):
    (plan,) = plans(run, write("steady.csv", [100] * 120, period))
    on_demand, fixed, scaled = plan["options"]
    assert (plan["table"], plan["index"], plan["recommended"]) == ("orders", None, "provisioned")
    assert (on_demand["mode"], on_demand["monthly_cost"], on_demand["throttled_share"]) == ("on_demand", 164.25, 0)
    assert (fixed["read"], fixed["write"], fixed["monthly_cost"]) == (1, 100, pytest.approx(47.45 + 0.0949))
    assert (scaled["mode"], scaled["write"]) == ("auto_scaling", {"min": 100, "max": 100, "target": 70})


def test_flags_change_the_question(run):
    def fixed(*flags):
        return options(plans(run, "spike.csv", *flags)[0])["provisioned"]

    write("spike.csv", [0] * 100 + [600] + [0] * 100)
    assert fixed("--max-throttled", "0")["write"] == 101  # 300 s saved, and 59 more while the minute passes
    assert fixed("--max-throttled", "0", "--burst-seconds", 0)["write"] == 600
    assert fixed("--max-throttled", "0", "--scale", 2)["write"] == 201
    assert fixed("--max-throttled", "0", "--values", "rates")["write"] == 6017
    half = fixed("--max-throttled", "50%", "--prices", "read_unit_hour=0,write_unit_hour=1")
    assert (half["write"], half["monthly_cost"]) == (51, 51 * 730)
    assert half["throttled_share"] == pytest.approx(1 - 51 * 359 / 36_000)


def test_a_table_and_its_index_get_one_billing_mode(run):
    files = write("table.csv", [100] * 200), write("index.csv", [0] * 199 + [50], place="orders,by-day")
    assert plans(run, files[1])[0]["recommended"] == "on_demand"
    table, index = plans(run, *files)
    assert (table["recommended"], index["recommended"]) == ("provisioned", "provisioned")
    assert "share one billing mode" in index["verdict"]


def test_gaps_are_idle_and_said_to_be(run):
    (plan,) = plans(run, write("gaps.csv", [10, 10, None, None, 10, None, 10, 10]))
    assert (plan["seconds"], plan["write"]) == (480, {"mean": 6.25, "peak": 10})
    assert "The writes have 2 gaps with no values, 3 minutes in all, taken to be idle." in plan["notes"]


def test_exports_may_overlap_but_not_disagree(run):
    old = write("old.csv", [10] * 24, 300)
    unfinished = write("recent.csv", [20] * 9 + [3], start=START + 6900)
    latest = write("latest.csv", [20] * 10, start=START + 7200)
    (plan,) = plans(run, latest, old, unfinished)
    assert (plan["seconds"], plan["write"]["mean"]) == (7800, pytest.approx((6900 * 10 + 900 * 20) / 7800))
    assert "old.csv and other.csv: there are two values" in run("plan", old, write("other.csv", [9] * 24, 300)).failed()


def test_a_peak_beyond_a_partition_or_the_quota_is_pointed_out(run):
    (plan,) = plans(run, write("large.csv", [500, 45_000, 500]))
    assert plan["warm_throughput"] == {"write": 45_000}
    assert all(text in " ".join(plan["notes"]) for text in ("warm throughput of at least 45,000", "default quota"))


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_the_page_plots_each_option_loads_nothing_and_keeps_names_as_text(run):
    file = write("<s>.csv", ([5] * 60 + [50] * 60) * 40, place="<script>x</script>\x1b[2J,<b>")
    shown = run("plan", file, "--html", "plan.html").done()
    assert r"Index <b> of table <script>x</script>\x1b[2J" in shown
    found = Elements(Path("plan.html").read_text()).found
    assert not {tag for tag, _ in found} & {"script", "b", "s", "img"}
    assert {each.get("href") or each.get("src") for _, each in found} == {None, "data:,"}
    charts = [each["aria-label"] for tag, each in found if tag == "svg"]
    assert charts == ["Write units a second", "Write units a second, on the busiest day"]
    assert {"demand", "provisioned", "auto_scaling"} <= {each["class"] for tag, each in found if tag == "path"}


def test_an_idle_table_has_a_plan_and_a_page(run):
    assert plans(run, write("idle.csv", [0, 0]), "--html", "plan.html")[0]["recommended"] == "on_demand"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("missing.csv", 1, "cannot read missing.csv"),
        ("a.csv --max-throttled 0.1", 2, "a percentage with its sign"),
        ("a.csv --max-throttled 100%", 2, "less than 100%"),
        ("a.csv --scale 0", 2, "bad scale"),
        ("a.csv --period 0.5", 2, "whole seconds"),
        ("a.csv --html a.csv", 2, "would overwrite a.csv"),
        ("a.csv --html nowhere/plan.html", 1, "cannot write"),
        ("a.csv far.csv", 1, "at most 455 days"),
    ],
)
def test_refusals(run, words, status, message):
    write("a.csv", [1, 2])
    write("far.csv", [1, 2], start=2 * START)
    assert message in run("plan", *words.split()).failed(status)


@pytest.mark.parametrize("there", [range(120), range(120, 240)], ids=["at once", "one after the other"])
def test_each_region_has_a_plan_of_its_own(run, there):
    rows = [f"us-east-1,orders,{START + 60 * n},6000" for n in range(120)]
    rows += [f"eu-west-1,orders,{START + 60 * n},6000" for n in there]
    Path("both.csv").write_text("\n".join(["Region,table,time,write_units", *rows]))
    mean = 100 * 120 / there.stop
    found = [(plan["region"], plan["table"], plan["write"]["mean"]) for plan in plans(run, "both.csv")]
    assert found == [("eu-west-1", "orders", mean), ("us-east-1", "orders", mean)]
    shown = run("plan", "both.csv", "--html", "plan.html").done()
    for text in (shown, Path("plan.html").read_text()):
        assert all(words in text for words in ("Table orders (eu-west-1)", "Table orders (us-east-1)", "replicas"))
