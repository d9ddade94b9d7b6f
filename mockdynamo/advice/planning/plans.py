"""The three ways to pay for each table and index, the one to choose, and what that choice rests on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from math import ceil

from msgspec import Struct

from mockdynamo import limits
from mockdynamo.advice.costs import counted, dollars, duration, figure, percent, price_assumptions, tariff
from mockdynamo.advice.planning.curves import Curves, curves
from mockdynamo.advice.planning.replay import Runs, ScalingSettings
from mockdynamo.advice.planning.search import Search
from mockdynamo.advice.planning.traffic import KINDS, Traffic
from mockdynamo.capacity.lanes import PARTITION_UNITS, Kind
from mockdynamo.clock import to_datetime
from mockdynamo.errors import UserError
from mockdynamo.prices import Prices

USUAL_SHARE = 0.001

_SCALES = (0.001, 1_000_000)
_WEEK = 7 * 86_400


class Question(Struct, frozen=True, kw_only=True):
    prices: Prices
    burst_seconds: float
    max_throttled: float = USUAL_SHARE  # of the read units, and of the write units
    scale: float = 1  # by which the traffic has been multiplied

    def __post_init__(self) -> None:
        least, most = _SCALES
        if not least <= self.scale <= most:
            raise UserError(f"bad scale {self.scale:g}: expected a number from {least} to {most}")
        if not 0 <= self.max_throttled < 1:
            raise UserError(f"bad max_throttled {self.max_throttled:g}: expected a share from 0, and below 1")


class Option(Struct, kw_only=True, omit_defaults=True):
    mode: str
    label: str
    monthly_cost: float
    throttled_share: float  # of all units
    settings: str  # in words
    read: int | ScalingSettings | None = None
    write: int | ScalingSettings | None = None
    start: dict[Kind, int] | None = None  # the capacity from which auto scaling set out


class Demand(Struct):
    """In units a second."""

    mean: float
    peak: float


class Plan(Struct, kw_only=True, omit_defaults=True):
    region: str | None
    table: str | None
    index: str | None
    recommended: str
    verdict: str
    options: list[Option]
    start: datetime
    seconds: int
    period: int
    read: Demand
    write: Demand
    warm_throughput: dict[Kind, int]  # where the peak needs more than one partition
    notes: list[str]
    curves: Curves | None = None
    busiest_day: Curves | None = None

    @property
    def title(self) -> str:
        table = f"table {self.table}" if self.table else "the table"
        return f"Index {self.index} of {table}" if self.index else table[0].upper() + table[1:]

    @property
    def choice(self) -> Option:
        return next(option for option in self.options if option.mode == self.recommended)

    @property
    def summary(self) -> str:
        rates = (
            f"{name} average {figure(demand.mean)} units a second and peak at {figure(demand.peak)}"
            for name, demand in (("Reads", self.read), ("writes", self.write))
        )
        since = f"{self.start:%Y-%m-%d %H:%M} UTC"
        return f"{duration(self.seconds)} from {since}, in periods of {duration(self.period)}. {'; '.join(rates)}."


def titled(plans: list[Plan]) -> list[tuple[str, Plan]]:
    """A title names its region only if there are several."""
    several_regions = len({plan.region for plan in plans}) > 1
    return [(plan.title + (f" ({plan.region})" if several_regions and plan.region else ""), plan) for plan in plans]


class Answer(Struct):
    plans: list[Plan]
    max_throttled: float
    scale: float
    notes: list[str]
    assumptions: list[str]


def answer(traffic: Iterable[Traffic], question: Question, notes: list[str], with_curves: bool = False) -> Answer:
    plans, by_billing_mode = [], defaultdict(list)
    for each in traffic:
        plans.append(_plan(each, question, with_curves))
        by_billing_mode[each.global_table or (each.region, each.table)].append(plans[-1])
    for together in by_billing_mode.values():
        _recommend(together)
    return Answer(plans, question.max_throttled, question.scale, notes, list(_assumptions(question)))


def _plan(traffic: Traffic, question: Question, with_curves: bool) -> Plan:
    loads = traffic.loads
    tariffs = {kind: tariff(question.prices, kind, traffic.table_class) for kind in KINDS}
    unit_prices = {kind: tariffs[kind].provisioned for kind in KINDS}
    search = Search(traffic, unit_prices, question.burst_seconds, question.max_throttled)
    fixed, scaled = search.fixed_capacity(), search.auto_scaling()
    on_demand = Option(
        mode="on_demand",
        label="On demand",
        monthly_cost=round(sum(loads[kind].mean * tariffs[kind].on_demand for kind in KINDS), 6),
        throttled_share=0.0,
        settings="pay per request",
    )
    runs = {"provisioned": fixed, "auto_scaling": scaled}
    warm = {kind: ceil(loads[kind].peak) for kind in KINDS if loads[kind].peak > PARTITION_UNITS[kind]}
    plan = Plan(
        region=traffic.region,
        table=traffic.table,
        index=traffic.index,
        recommended=on_demand.mode,
        verdict="",
        options=[on_demand, _fixed_option(search, fixed), _scaled_option(search, scaled)],
        start=to_datetime(traffic.start),
        seconds=traffic.seconds,
        period=traffic.period,
        read=Demand(round(loads["read"].mean, 6), round(loads["read"].peak, 6)),
        write=Demand(round(loads["write"].mean, 6), round(loads["write"].peak, 6)),
        warm_throughput=warm,
        notes=[*traffic.notes, *_growth_notes(search, scaled), *_notes(traffic, warm, scaled)],
    )
    if with_curves:
        plan.curves, plan.busiest_day = curves(traffic, runs)
    return plan


def _fixed_option(search: Search, runs: Runs) -> Option:
    read, write = (runs[kind].scaling.minimum for kind in KINDS)
    return Option(
        mode="provisioned",
        label="Fixed capacity",
        monthly_cost=round(search.cost_of(runs), 6),
        throttled_share=_throttled_share(runs),
        settings=f"{read:,} read and {write:,} write units",
        read=read,
        write=write,
    )


def _scaled_option(search: Search, runs: Runs) -> Option:
    def in_words(kind: Kind) -> str:
        scaling = runs[kind].scaling
        if scaling.minimum == scaling.maximum:
            return f"{kind}s fixed at {scaling.minimum:,}"
        return f"{kind}s from {scaling.minimum:,} to {scaling.maximum:,} at a {scaling.target:g}% target"

    return Option(
        mode="auto_scaling",
        label="Auto scaling",
        monthly_cost=round(search.cost_of(runs), 6),
        throttled_share=_throttled_share(runs),
        settings=", ".join(map(in_words, KINDS)),
        read=runs["read"].scaling,
        write=runs["write"].scaling,
        start={kind: run.changes[0][1] for kind, run in runs.items()},
    )


def _throttled_share(runs: Runs) -> float:
    return sum(run.throttled for run in runs.values()) / max(sum(run.load.total for run in runs.values()), 1)


def _cheapest(options: Iterable[Option]) -> Option:
    """Of those that cost the same to the cent, the first, which is the simpler."""
    return min(options, key=lambda option: round(option.monthly_cost, 2))


def _recommend(plans: list[Plan]) -> None:
    """A table, its indexes and its replicas are all on demand, or all provisioned."""
    sharers = "Replicas" if len({plan.region for plan in plans}) > 1 else "A table and its indexes"
    on_demand, provisioned = [plan.options[0] for plan in plans], [_cheapest(plan.options[1:]) for plan in plans]
    chosen = min(on_demand, provisioned, key=lambda options: round(sum(each.monthly_cost for each in options), 2))
    for plan, choice in zip(plans, chosen, strict=True):
        plan.recommended = choice.mode
        others = " and ".join(
            f"{dollars(option.monthly_cost)} for {option.label.lower()}" for option in plan.options if option != choice
        )
        plan.verdict = f"{choice.label}: {dollars(choice.monthly_cost)} a month, against {others}."
        if choice is not _cheapest(plan.options):
            plan.verdict += f" {sharers} share one billing mode, and this is the cheaper for them all."


def _growth_notes(search: Search, scaled: Runs) -> Iterator[str]:
    if any(run.scaling.minimum < run.scaling.maximum for run in scaled.values()):
        roomy = search.with_room_to_grow(scaled)
        yield (
            f"Auto scaling's maximums fit this traffic and no more. With twice those, for room to grow, it costs "
            f"{dollars(search.cost_of(roomy))} a month and throttles {percent(_throttled_share(roomy))}."
        )


def _notes(traffic: Traffic, warm: dict[Kind, int], scaled: Runs) -> Iterator[str]:
    for kind, units in warm.items():
        yield (
            f"The peak of {kind}s needs several partitions. Every option counts on a warm throughput of at least "
            f"{units:,} {kind} units a second: DescribeTable shows it, and UpdateTable raises it."
        )
    for kind, run in scaled.items():
        if max(run.load.peak, run.scaling.maximum) > limits.TABLE_UNITS:
            yield f"The {kind}s need AWS to raise its default quota of {limits.TABLE_UNITS:,} units a second."
    if traffic.global_table:
        yield (
            "This is a replica, so its writes include the other regions'. They are priced as plain writes. Replicas "
            "share their write capacity, and AWS wants it auto scaled: for a fixed figure, make it both bounds."
        )
    if traffic.period > 60:
        yield (
            f"Periods of {duration(traffic.period)} smooth away the minutes that auto scaling and burst credit answer "
            "to, so provisioned capacity looks safer than it is."
        )
    if traffic.seconds < _WEEK:
        cycle = "daily" if traffic.seconds < _WEEK / 7 else "weekly"
        yield f"This is {duration(traffic.seconds)} of traffic, which cannot show a {cycle} cycle."


def _assumptions(question: Question) -> Iterator[str]:
    times = "" if question.scale == 1 else f"{figure(question.scale)} times "
    yield (
        f"The month is like {times}this traffic. The settings are the cheapest found that throttle at most "
        f"{percent(question.max_throttled)} of its read units and of its write units, and leave no room for growth."
    )
    yield (
        f"A table saves {counted(question.burst_seconds, 'second')} of unused capacity, which AWS does not promise, "
        "and starts with all of that. A throttled request is not sent again."
    )
    yield from price_assumptions(question.prices)
