"""Exports of traffic, as CloudWatch and spreadsheets write them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from mockdynamo.errors import UserError
from mockdynamo.files.traffic.labels import read_labels
from mockdynamo.files.traffic.merging import Hints, decoded, read_export

START = datetime(2027, 2, 1, 23, 58, tzinfo=UTC)
TIMES = [START + timedelta(minutes=minute) for minute in range(4)]
READS, WRITES = [1200.5, 60, 0, 7], [3, 4, 12_000, 6]
READ_METRIC, WRITE_METRIC = "ConsumedReadCapacityUnits", "ConsumedWriteCapacityUnits"


def read(*texts, **hints):
    return read_export([(f"file{number}", text) for number, text in enumerate(texts, 1)], Hints(**hints))


def summary(export):
    """For each table, index and kind: the period, and the units by seconds from the start."""
    return {
        (table, index, each.kind): (each.period, {at - START.timestamp(): units for at, units in each.units.items()})
        for (_, table, index), sources in export.places.items()
        for each in sources
    }


def expected(table=None, index=None):
    return {
        (table, index, kind): (60, dict(zip(range(0, 240, 60), values, strict=True)))
        for kind, values in (("read", READS), ("write", WRITES))
    }


def sheet(header="time,read_units,write_units", time=datetime.isoformat, number=str, separator=",", before=()):
    rows = [[*before, time(at), number(r), number(w)] for at, r, w in zip(TIMES, READS, WRITES, strict=True)]
    return "\n".join([header, *map(separator.join, rows)]) + "\n"


def series(seconds, value=60):
    return "time,write_units\n" + "".join(f"{int(START.timestamp()) + at},{value}\n" for at in seconds)


def result(id_, label, values, times=TIMES, status="Complete"):
    times = [time.isoformat() for time in times]
    return {"Id": id_, "Label": label, "Timestamps": times[::-1], "Values": values[::-1], "StatusCode": status}


def metric_data(*results):
    return json.dumps({"MetricDataResults": results, "Messages": []})


def statistics(label, values, **factors):
    points = [
        {"Timestamp": f"{time:%Y-%m-%dT%H:%M:%SZ}", "Unit": "Count"} | {name: of(value) for name, of in factors.items()}
        for time, value in zip(TIMES, values, strict=True)
    ]
    return json.dumps({"Label": label, "Datapoints": points[2:] + points[:2]})


def test_get_metric_data_in_pages():
    text = metric_data(
        result("m1", READ_METRIC, READS[2:], TIMES[2:], "PartialData"),
        result("m2", WRITE_METRIC, WRITES),
        result("m1", READ_METRIC, READS[:2], TIMES[:2]),
    )
    assert summary(read(text)) == expected()
    assert summary(read(text, table="orders")) == expected("orders")


def test_get_metric_statistics_in_two_files_or_one():
    reads = statistics(READ_METRIC, READS, Sum=float, Average=lambda _: 1)
    writes = statistics(WRITE_METRIC, WRITES, Average=lambda units: units / 2, SampleCount=lambda _: 2)
    assert summary(read(reads, writes)) == summary(read(f"{reads}\n{writes}\n")) == expected()


def test_the_consoles_csv():
    header = (
        "Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\n"
        f"Full label,us-east-1:AWS/DynamoDB TableName:orders {READ_METRIC} Sum 60,"
        f"us-east-1:AWS/DynamoDB TableName:orders {WRITE_METRIC} Sum 60\nLabel,{READ_METRIC},{WRITE_METRIC}"
    )
    export = read(sheet(header, lambda time: f"{time:%Y/%m/%d %H:%M:%S}"), table="other")
    assert summary(export) == expected("orders")
    assert export.notes == [
        "The values in file1 were taken as sums for each period, as the file says.",
        "The name other was not used, since the files name their tables.",
    ]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%m/%d/%Y %I:%M:%S %p",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M",
        '"%b %d, %Y %H:%M UTC"',
        "%d-%b-%y %H:%M",
        lambda time: f"{time + timedelta(hours=5.5):%Y-%m-%d %H:%M}+05:30",
        lambda time: f"{time - timedelta(hours=8):%Y-%m-%dT%H:%M:%S}-0800",
        lambda time: f"{time.timestamp():.0f}",
        lambda time: f"{time.timestamp() * 1000:.0f}",
        lambda time: f"{time.timestamp() / 86_400 + 25_569:.6f}",
    ],
)
def test_times(form):
    assert summary(read(sheet(time=form if callable(form) else lambda time: time.strftime(form)))) == expected()


def test_a_lone_date_that_reads_both_ways_is_pointed_out():
    export = read("time,write_units\n02/01/2027 10:00,1\n02/01/2027 10:01,1\n")
    assert "The date 02/01/2027 was read as 2027-02-01." in export.notes


@pytest.mark.parametrize(
    "text",
    [
        sheet("time;read_units;write_units", number=lambda n: f"{n:_}".translate({46: ",", 95: "."}), separator=";"),
        sheet("Timestamp (UTC)\tRCU\tWCU", number=lambda n: f"{n:_}".replace("_", "\u202f"), separator="\t"),
        sheet("Time, Reads, Writes", number=lambda n: f'"{n:,}"', separator=", "),
        sheet("Date,Time,Read units,Write units", lambda time: f"{time:%Y-%m-%d,%H:%M}"),
        "Our traffic\n\n" + sheet().replace("\n", ",,\r\n") + "\nTotal,1267.5,12013\nExported by hand\n",
        f"```csv\n{sheet()}```\n",
        sheet() + sheet(),
        "\n".join(sheet().splitlines()[number] for number in (0, 3, 1, 4, 2)),
        decoded(sheet().encode("utf-16")),
        decoded(sheet().encode("utf-8-sig")),
    ],
)
def test_a_sheet_as_people_save_it(text):
    assert summary(read(text)) == expected()


def test_several_tables_and_indexes():
    header, places = "table,index,time,read_units,write_units", [("orders", ""), ("orders", "by-day"), ("users", "")]
    wanted = expected("orders") | expected("orders", "by-day") | expected("users")
    assert summary(read("".join(sheet(header, before=place) for place in places))) == wanted
    results = [
        result(f"m{number}", f"{names} {metric}", values)
        for number, names in enumerate(["orders", "by-day orders", "users"])
        for metric, values in ((READ_METRIC, READS), (WRITE_METRIC, WRITES))
    ]
    assert summary(read(metric_data(*results))) == wanted


@pytest.mark.parametrize(
    ("label", "meaning"),
    [
        (f"AWS/DynamoDB read-models {WRITE_METRIC}", ("write", "read-models", None)),
        (f"{READ_METRIC} orders/status", ("read", "orders", "status")),
        (f"GlobalSecondaryIndexName=g.1 TableName=Errors {READ_METRIC}", ("read", "Errors", "g.1")),
        ("table/orders/index/by-day writes", ("write", "orders", "by-day")),
        ("order_items_write_units", ("write", "order_items", None)),
        ("throttle-log reads", ("read", "throttle-log", None)),
        ("provisioned-devices writes", ("write", "provisioned-devices", None)),
        (f"usage {READ_METRIC}", ("read", "usage", None)),
        ("us-east-1 orders-eu-west-1 writes", ("write", "orders-eu-west-1", None)),
        ("Consumed read capacity", ("read", None, None)),
        ("orders ProvisionedReadCapacityUnits", ("other", None, None)),
        ("provisioned_write_units", ("other", None, None)),
        ("ReadThrottleEvents", ("throttles", None, None)),
        ("reads and writes", (None, None, None)),
        ("us-east-1:reads per second [max: 1.2k]", ("read", None, None)),
        ("Writes [máx.: 0]", ("write", None, None)),
        ("[avg: 12.5, max: 1,200] orders writes", ("write", "orders", None)),
        ("[2fa-codes] writes [271]", ("write", "2fa-codes", None)),
    ],
)
def test_labels(label, meaning):
    subject = read_labels(label)
    assert (subject.metric, subject.table, subject.index) == meaning


def test_ids_name_what_labels_do_not():
    text = metric_data(result("orders_reads", READ_METRIC, READS), result("w", "orders writes", WRITES))
    assert summary(read(text)) == expected("orders")


def test_other_metrics_are_left_out_and_throttles_pointed_out():
    others = [result("p", "ProvisionedWriteCapacityUnits", READS), result("t", "WriteThrottleEvents", READS)]
    export = read(metric_data(result("r", READ_METRIC, READS), result("w", WRITE_METRIC, WRITES), *others))
    assert summary(export) == expected()
    assert "true demand was higher" in export.notes[1]
    assert "'ProvisionedWriteCapacityUnits', 'WriteThrottleEvents'" in export.notes[2]


@pytest.mark.parametrize(
    ("heading", "units"),
    [("WCU/s", 18_000), ("write_rate", 18_000), ("writesPerMinute", 300), ("Writes per hour", 5), ("write_sum", 60)],
)
def test_a_heading_may_name_a_rate(heading, units):
    export = read(series([0, 300]).replace("write_units", heading))
    assert summary(export) == {(None, None, "write"): (300, {0: units, 300: units})}


def test_rates_are_taken_when_asked_for_or_named():
    minutes = {(None, None, "write"): (60, {0: 3600, 60: 3600})}
    asked, named = read(series([0, 60]), values="rates"), read(series([0, 60]).replace("units", "units_per_second"))
    assert summary(asked) == summary(named) == minutes
    assert (asked.notes, named.notes) == (
        ["The values in file1 were taken as rates, in units per second, as asked."],
        ["The values in file1 were taken as rates, in units per second, as the file says."],
    )


@pytest.mark.parametrize(
    ("seconds", "hints", "period", "units"),
    [
        ([0, 300, 900], {}, 300, {0: 60, 300: 60, 900: 60}),
        ([0, 120, 300], {}, 60, {0: 60, 120: 60, 300: 60}),
        ([0, 10, 20], {}, 10, {0: 60, 10: 60, 20: 60}),
        ([1, 59, 122, 180, 301], {}, 60, {0: 60, 60: 60, 120: 60, 180: 60, 300: 60}),
        ([0, 3600], {"period": 60}, 60, {0: 60, 3600: 60}),
        ([0, 7, 30, 70], {"period": 60}, 60, {0: 180, 60: 60}),
    ],
)
def test_periods(seconds, hints, period, units):
    assert summary(read(series(seconds), **hints)) == {(None, None, "write"): (period, units)}


def test_a_sparse_table_has_its_files_period_and_a_regular_one_its_own():
    def every(minutes, count):
        return [START + timedelta(minutes=minutes * number) for number in range(count)]

    spacings = {"busy": every(1, 100), "rare": every(30, 3), "coarse": every(5, 20)}
    export = read(metric_data(*(result("m", f"{name} writes", [1] * len(at), at) for name, at in spacings.items())))
    assert {place[0]: found[0] for place, found in summary(export).items()} == {"busy": 60, "rare": 60, "coarse": 300}
    assert "coarse were taken to cover 300 seconds each" in export.notes[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected CloudWatch's JSON, or CSV with a header"),
        ("DATAPOINTS\t1.0\t2027-02-01T00:00:00Z\tCount", "line 1: expected CloudWatch's JSON"),
        ("time,read_units\n", "no consumed units"),
        (sheet().replace("12000", "-1"), "line 4: expected units as a number from 0"),
        (sheet().replace("12000", "1e13"), "line 4: expected units"),
        (sheet().replace("12000", "12,000"), "line 4: the row has more cells than the header"),
        (sheet().replace("T00:00", "T25:00"), "line 4: expected a time"),
        ("time;write_units\n2027-02-01 10:00;1.234\n2027-02-01 10:01;5\n", "line 2: 1.234 could be 1.234 or 1234"),
        ("time,write_units\n13/01/2027,1\n01/14/2027,1\n", "line 3: the date '01/14/2027' is not written as"),
        (sheet() + sheet().replace("12000", "5"), "two values for the writes at 2027-02-02 00:00:00"),
        (sheet("time,avg_reads,avg_writes"), "is the Average"),
        (sheet(f"time,{READ_METRIC}_Maximum,{WRITE_METRIC}_Maximum"), "is the Maximum"),
        (series([0]), "only one time"),
        (series([0, 60, 137, 180]), "not evenly spaced"),
        (series([*range(0, 6000, 300), *range(6000, 6300, 60)]), "first values are 300 seconds apart"),
        (
            statistics(READ_METRIC, READS, Average=float),
            "is the Average over single requests.*export the statistic Sum",
        ),
        (metric_data(result("m1", "Expression1", READS)), "cannot tell whether 'Expression1' is reads or writes"),
        (metric_data(result("m1", READ_METRIC, READS, status="PartialData")), "did not give all"),
        (metric_data(result("m1", READ_METRIC, READS[1:])), "4 Timestamps but 3 Values"),
        (metric_data(result("m1", READ_METRIC, [], [])), "no consumed units"),
        ('{"Table": {}}', "expected the MetricDataResults or Datapoints"),
        ('{"Datapoints":\n[', "line 2: bad JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_labels_tell_regions_apart():
    export = read(sheet("time,us-east-1 orders writes,eu-west-1 orders writes"))
    assert [place.region for place in export.places] == ["us-east-1", "eu-west-1"]


def test_a_series_with_no_region_is_in_its_tables_only_one():
    one, other = (sheet("region,time,reads,writes", before=[region]) for region in ("us-east-1", "eu-west-1"))
    assert [place.region for place in read(one, sheet()).places] == ["us-east-1"]
    with pytest.raises(UserError, match="file3: cannot tell whether 'read_units' is of eu-west-1 or us-east-1"):
        read(one, other, sheet())
