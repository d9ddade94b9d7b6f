"""Joins the series of all files into the consumed units of each table and index."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import isclose
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mockdynamo.clock import SECOND, to_datetime
from mockdynamo.errors import UserError
from mockdynamo.files.rows import quoted
from mockdynamo.files.traffic.cloudwatch import read_cloudwatch
from mockdynamo.files.traffic.periods import by_period, inferred_period, own_period
from mockdynamo.files.traffic.series import RATE_SECONDS, Contents, Series, Values
from mockdynamo.files.traffic.sheets import read_sheet

_REGIONS_APART = (
    "Each region is planned alone. If the tables are replicas of a global table, they must share one billing mode "
    "and one setting for writes."
)


class Place(NamedTuple):
    region: str | None
    table: str | None
    index_name: str | None


class Hints(Struct, frozen=True):
    """What the user says of the files."""

    table: str | None = None
    values: Values | None = None
    period: int | None = None


class Consumed(Struct):
    """The reads or the writes of one table or index, from one file."""

    file: str
    kind: str
    period: int
    units: dict[int, float]  # in each period, by the epoch second at which it starts


class Export(Struct):
    places: dict[Place, list[Consumed]]
    notes: list[str]


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def read_export(files: Iterable[tuple[str, str]], hints: Hints) -> Export:
    """`files` has the name and the text of each."""
    places: dict[Place, list[Consumed]] = defaultdict(list)
    contents = [_contents(name, text.removeprefix("\ufeff")) for name, text in files]
    every = [series for each in contents for series in each.series]
    _settle_names(every, hints)
    notes = _settle_regions([series for series in every if series.subject.is_consumed])
    for each in contents:
        if wanted := [series for series in each.series if series.subject.is_consumed and series.points]:
            notes += [_values_note(series, hints) for series in wanted] + each.notes
            for place, consumed in _consumed(wanted, hints, notes):
                places[place].append(consumed)
    if not places:
        raise UserError(
            "there are no consumed units to plan from: check the metrics, the table's name, the region and the dates"
        )
    return Export(places, list(dict.fromkeys([*notes, *_left_out_notes(every, hints)])))


def _contents(file: str, text: str) -> Contents:
    return read_cloudwatch(file, text) if text.lstrip().startswith(("{", "[")) else read_sheet(file, text)


def _consumed(of_file: list[Series], hints: Hints, notes: list[str]) -> Iterator[tuple[Place, Consumed]]:
    file = of_file[0].file
    by_place: dict[Place, list[Series]] = defaultdict(list)
    for series in of_file:
        by_place[Place(series.subject.region, series.subject.table, series.subject.index)].append(series)
    stated = hints.period or all(series.subject.period for series in of_file)
    usual = 0 if stated else inferred_period(file, _times(of_file))
    for place, group in by_place.items():
        for kind in ("read", "write"):
            if alike := [series for series in group if series.subject.metric == kind]:
                known = hints.period or alike[0].subject.period
                period = known or own_period(_times(group), usual)
                if not known and period != usual:
                    notes.append(
                        f"The values for {place.index_name or place.table} were taken to cover {period:,} seconds "
                        f"each, though others cover {usual:,}. If it was idle in between, give --period {usual}."
                    )
                yield place, Consumed(file, kind, period, _units(alike, period, hints))


def _times(every: list[Series]) -> list[int]:
    return sorted({time for series in every for time, _ in series.points})


def _settle_names(every: list[Series], hints: Hints) -> None:
    """A label may give an index before its table, as CloudWatch's own do. The table is the name that stands alone."""
    subjects = [series.subject for series in every]
    tables = {subject.table for subject in subjects if subject.is_consumed and subject.index is None}
    has_both = {"read", "write"} <= {subject.metric for subject in subjects}
    for series in every:
        if series.subject.metric is None and not has_both:
            raise UserError(
                f"{series.file}: cannot tell whether {quoted([series.label])} is reads or writes; "
                "put ConsumedReadCapacityUnits or ConsumedWriteCapacityUnits in its label"
            )
        table, index = series.subject.table, series.subject.index
        if index and index in tables and table not in tables:
            table, index = index, table
        series.subject = replace(series.subject, table=table or hints.table, index=index)


def _settle_regions(consumed: list[Series]) -> list[str]:
    """A series that names no region is in the one that its table's others name. Gives notes."""
    by_table: dict[str | None, set[str]] = defaultdict(set)
    for series in consumed:
        if series.subject.region:
            by_table[series.subject.table].add(series.subject.region)
    for series in consumed:
        if not series.subject.region and (regions := sorted(by_table[series.subject.table])):
            if len(regions) > 1:
                choice = " or ".join(regions)
                raise UserError(f"{series.file}: cannot tell whether {quoted([series.label])} is of {choice}; name one")
            series.subject = replace(series.subject, region=regions[0])
    return [_REGIONS_APART] if any(len(regions) > 1 for regions in by_table.values()) else []


def _units(alike: list[Series], period: int, hints: Hints) -> dict[int, float]:
    """A row that is given twice counts once. Rows that fall into one period add up, or average if they are rates."""
    values: dict[int, float] = {}
    for series in alike:
        times = period / RATE_SECONDS.get(_statistic(series, hints), period)
        for time, value in series.points:
            # A sum and its rate may both be there, and the rate rounded.
            if not isclose(values.setdefault(time, value * times), value * times, rel_tol=1e-6):
                raise conflict(series.file, series.subject.metric or "", time)
    total = fmean if _statistic(alike[0], hints) in RATE_SECONDS else sum
    return {start: total(rows) for start, rows in by_period(values, period).items()}


def conflict(files: str, kind: str, time: int) -> UserError:
    return UserError(
        f"{files}: there are two values for the {kind}s at {to_datetime(time * SECOND):%Y-%m-%d %H:%M:%S}; if they are "
        "of two tables or indexes, name those in the labels or in columns, and if the clocks went back, export in UTC"
    )


def _statistic(series: Series, hints: Hints) -> str:
    """Sum, or a rate."""
    if hints.values:
        return "Sum" if hints.values == "sums" else "per second"
    statistic = series.subject.statistic or "Sum"
    if statistic != "Sum" and statistic not in RATE_SECONDS:
        raise UserError(
            f"{series.file}: {quoted([series.label])} is the {statistic} over single requests, which does not show "
            "the units in a period; export the statistic Sum, or give --values rates if these are units a second"
        )
    return statistic


def _values_note(series: Series, hints: Hints) -> str:
    statistic = _statistic(series, hints)
    meaning = "sums for each period" if statistic == "Sum" else f"rates, in units {statistic}"
    if hints.values:
        why = "as asked"
    elif series.subject.statistic:
        why = "as the file says"
    else:
        why = "as the file names no statistic. If they are units a second, give --values rates"
    return f"The values in {series.file} were taken as {meaning}, {why}."


def _left_out_notes(every: list[Series], hints: Hints) -> list[str]:
    notes = []
    if any(value for series in every if series.subject.metric == "throttles" for _, value in series.points):
        notes.append("The export shows throttles, so the true demand was higher than what was consumed and planned.")
    if others := dict.fromkeys(series.label for series in every if not series.subject.is_consumed):
        notes.append(f"Left out, as their labels do not say consumed units: {quoted(others)}.")
    if empty := dict.fromkeys(series.label for series in every if series.subject.is_consumed and not series.points):
        notes.append(f"Some series have no values, and count as idle: {quoted(empty)}.")
    if hints.table and all(series.subject.table != hints.table for series in every):
        notes.append(f"The name {hints.table} was not used, since the files name their tables.")
    return notes
