"""`mockdynamo report`. The figures and the sentences are the server's; this lays them out."""

import argparse
from collections.abc import Callable

from msgspec import convert

from mockdynamo.advice.costs import counted, dollars, figure
from mockdynamo.advice.planning.plans import Plan, titled
from mockdynamo.cli.arguments import Parser, UsageError, number
from mockdynamo.cli.plan_text import say_plan
from mockdynamo.cli.remote import Json, Refusal, Remote, add_server_flags
from mockdynamo.cli.terminal import say, say_findings, say_heading, say_json, say_table, say_wrapped
from mockdynamo.errors import ValidationError

_KEYS_SHOWN = 3  # unless more are hot

Place = Callable[[Json], str]


def declare(parser: Parser) -> None:
    parser.epilog = "It covers every region, since the server started or was reset."
    parser.add_argument("--scale", metavar="N", type=number, default=1, help="size and price N times the traffic seen")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_server_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    remote = Remote(arguments)
    try:
        report = remote.control("report", scale=arguments.scale)
    except Refusal as refusal:
        if refusal.code == ValidationError.code:  # the scale is all that was given
            raise UsageError(str(refusal)) from None
        raise
    if arguments.json:
        say_json(report)
        return
    if not report["use"] and not report["vectors"]:
        say(report["monthly_cost"]["verdict"], f"Point an application at {remote.url}, and ask again.")
        return
    several_regions = len({row["region"] for row in report["use"] + report["vectors"]}) > 1

    def place(row: Json) -> str:
        index = f" / {row['index']}" if row["index"] else ""
        region = f" ({row['region']})" if several_regions else ""
        return f"{row['table']}{index}{region}"

    _summary(report)
    for section in (_throttles, _hot_keys, _plans, _capacity, _vectors, _waste, _use):
        section(report, place)
    if not report["monthly_cost"]["brief"]:  # or else the verdict has said it all
        say_findings("Notes", report["notes"])
    say_findings("Assumptions", report["monthly_cost"]["assumptions"])


def _summary(report: Json) -> None:
    refused = "throttle" if report["throttle"] == "enforce" else "unenforced throttle"
    say_wrapped(
        f"Since {report['since'][:19].replace('T', ' ')} UTC: {counted(report['requests'], 'request')}, "
        f"{counted(report['read_units'], 'read unit')}, {counted(report['write_units'], 'write unit')}, "
        f"and {counted(report['throttled'], refused)}."
    )
    say_wrapped(report["monthly_cost"]["verdict"])


def _throttles(report: Json, place: Place) -> None:
    findings = [
        f"{place(row)}, {counted(row['count'], row['kind'])}: {row['label']}. {row['explanation']} {row['remedy']}"
        for row in report["throttles"]
    ]
    say_findings("Throttles", findings)


def _hot_keys(report: Json, place: Place) -> None:
    findings = [
        f"{place(row)}, {', '.join(f'{name}={value!r}' for name, value in row['key'].items())}: "
        f"{row['share']:.0%} of its {row['kind']}s, and {counted(row['units_per_second'], 'unit')} in its busiest "
        f"second. {row['finding']}"
        for position, row in enumerate(report["hot_keys"])
        if row["hot"] or position < _KEYS_SHOWN
    ]
    say_findings(f"Busiest keys{_scaled(report)}", findings)


def _plans(report: Json, place: Place) -> None:
    for title, plan in titled(convert(report["plans"], list[Plan])):
        say_plan(title + _scaled(report), plan)


def _capacity(report: Json, place: Place) -> None:
    rows = [
        (
            place(row),
            row["kind"],
            figure(row["mean"]),
            figure(row["peak"]),
            figure(row["smallest"]) + (" or more" if row["slowed"] and row["demanded"] else ""),
            "auto scaled" if row["auto_scaled"] else figure(row["provisioned"]) if row["provisioned"] else row["mode"],
            dollars(row["monthly_cost"]["current"]),
        )
        for row in report["capacity"]
        if not row["brief"]
    ]
    if rows:
        say_heading(f"Capacity in units a second{_scaled(report)}")
        say_table(["Table / index", "Kind"], ["Mean", "Peak", "Smallest", "As now", "A month as now"], rows)


def _vectors(report: Json, place: Place) -> None:
    rows = [
        (
            place(row),
            "search" if row["kind"] == "read" else "write",
            figure(row["requests"]),
            figure(row["bytes"]),
            "" if row["monthly_cost"] is None else dollars(row["monthly_cost"]),
        )
        for row in report["vectors"]
    ]
    if rows:
        say_heading("Vector indexes")
        say_table(["Table / index", "Kind"], ["Requests", "Bytes", f"A month{_scaled(report)}"], rows)


def _waste(report: Json, place: Place) -> None:
    say_findings("Waste", [f"{row['finding']} {row['remedy']}" for row in report["waste"]])


def _use(report: Json, place: Place) -> None:
    rows = [
        (place(row), row["operation"], row["kind"], *(figure(row[name]) for name in ("requests", "units", "throttled")))
        for row in report["use"]
    ]
    if rows:
        say_heading("Use")
        say_table(["Table / index", "Operation", "Kind"], ["Requests", "Units", "Throttled"], rows)


def _scaled(report: Json) -> str:
    return "" if report["scale"] == 1 else f", at {figure(report['scale'])} times the traffic"
