"""`mockdynamo plan`. The figures and the sentences are the planner's; this lays them out."""

import argparse
import sys
from pathlib import Path

from msgspec.structs import replace

from mockdynamo.advice.costs import dollars
from mockdynamo.advice.planning.exported import plan_export
from mockdynamo.advice.planning.page import page
from mockdynamo.advice.planning.plans import USUAL_SHARE, Answer, Question, titled
from mockdynamo.cli.arguments import NUMBER, Parser, UsageError, explained, matched, number
from mockdynamo.cli.output import is_standard_output, writing
from mockdynamo.cli.plan_text import say_plan
from mockdynamo.cli.terminal import say, say_findings, say_json
from mockdynamo.errors import UserError
from mockdynamo.files.traffic.merging import Hints, decoded, read_export
from mockdynamo.files.traffic.series import LONGEST_PERIOD
from mockdynamo.limits import MB
from mockdynamo.settings import Settings, duration

_LARGEST_FILE = 256 * MB


def declare(parser: Parser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="JSON from `aws cloudwatch`, the CloudWatch console's CSV, or a CSV of time,read_units,write_units",
    )
    parser.add_argument(
        "--max-throttled",
        metavar="SHARE",
        type=_share,
        default=USUAL_SHARE,
        help="of the read units, and of the write units; 0.1%% by default",
    )
    parser.add_argument("--scale", metavar="N", type=number, default=1, help="plan for N times the traffic")
    parser.add_argument(
        "--values", choices=("sums", "rates"), help="sums for each period, the default, or units a second"
    )
    parser.add_argument("--period", metavar="TIME", type=_period, help="such as 5m; by default the times show it")
    parser.add_argument("--table", metavar="NAME", help="the name of a table that the files do not name")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write a page that plots the options")
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings, for the two below")
    parser.add_setting("prices")
    parser.add_setting("burst_seconds")


def run(arguments: argparse.Namespace) -> None:
    flags = {"prices": arguments.prices, "burst_seconds": arguments.burst_seconds}
    settings = Settings().layered(arguments.config, flags)
    try:
        question = Question(
            prices=settings.prices,
            burst_seconds=settings.burst_seconds,
            max_throttled=arguments.max_throttled,
            scale=arguments.scale,
        )
    except UserError as error:
        raise UsageError(str(error)) from None
    if arguments.html and arguments.html.resolve() in [Path(name).resolve() for name in arguments.files]:
        raise UsageError(f"--html would overwrite {arguments.html}, which is to be read")
    hints = Hints(arguments.table, arguments.values, arguments.period)
    export = read_export(((name, _text(name)) for name in arguments.files), hints)
    answer = plan_export(export, question, with_curves=arguments.html is not None)
    if arguments.html:
        with writing(arguments.html) as out:
            out.write(page(answer).encode(errors="replace"))
        if is_standard_output(arguments.html):
            return
    if arguments.json:
        say_json(replace(answer, plans=[replace(plan, curves=None, busiest_day=None) for plan in answer.plans]))
    else:
        _say_answer(answer)


def _text(name: str) -> str:
    try:
        with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > _LARGEST_FILE:
        raise UserError(f"{name} is larger than {_LARGEST_FILE // MB} MB")
    return decoded(data)


def _say_answer(answer: Answer) -> None:
    for title, plan in titled(answer.plans):
        say_plan(title, plan)
    if len(answer.plans) > 1:
        say("", f"In all, {dollars(sum(plan.choice.monthly_cost for plan in answer.plans))} a month.")
    say_findings("Notes", answer.notes)
    say_findings("Assumptions", answer.assumptions)


@explained
def _share(text: str) -> float:
    """Without the sign, 0.1 could be a tenth or a thousandth."""
    amount = matched(rf"({NUMBER}|\.[0-9]+) *%|0", text, "a percentage with its sign, such as 0.1%")[1]
    if (share := float(f"{amount or 0}e-2")) >= 1:
        raise ValueError("expected less than 100%")
    return share


@explained
def _period(text: str) -> int:
    if not 1 <= (seconds := duration(text)) <= LONGEST_PERIOD or seconds % 1:
        raise ValueError("expected whole seconds, up to 31 days")
    return int(seconds)
