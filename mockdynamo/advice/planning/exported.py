"""Plans for the traffic in users' files."""

from collections import defaultdict
from collections.abc import Iterator
from math import gcd, inf, isclose

from mockdynamo.advice.costs import counted, duration
from mockdynamo.advice.planning.plans import Answer, Question, answer
from mockdynamo.advice.planning.traffic import KINDS, Load, Traffic
from mockdynamo.clock import SECOND, to_datetime
from mockdynamo.errors import UserError
from mockdynamo.files.traffic.merging import Consumed, Export, Place, conflict

_DAY = 86_400
_MOST_DAYS = 455  # as long as CloudWatch keeps anything
_MOST_STEPS = 15 * _DAY
_UNSEEN = (
    "Sums for a period cannot show bursts within it, hot keys, or demand that was throttled and never consumed. "
    "Any of these can throttle more than is planned here."
)


def plan_export(export: Export, question: Question, with_curves: bool = False, most_steps: float = inf) -> Answer:
    """`most_steps` bounds the work for all tables together."""
    grids = _grids(export)
    if sum(map(len, grids.values())) > most_steps:
        raise UserError("these files hold more traffic than a server plans in one call; use `mockdynamo plan`")
    traffic = (_traffic(place, export.places[place], grid, question.scale) for place, grid in grids.items())
    return answer(traffic, question, [*export.notes, _UNSEEN], with_curves)


def _grids(export: Export) -> dict[Place, range]:
    """When each step starts, by table. A table covers all the time of its files, since idle time has no values."""
    spans: dict[str, list[int]] = defaultdict(list)
    for sources in export.places.values():
        for each in sources:
            moments = [*spans[each.file], min(each.units), max(each.units) + each.period]
            spans[each.file] = [min(moments), max(moments)]
    grids = {}
    for place, sources in sorted(export.places.items(), key=lambda entry: [name or "" for name in entry[0]]):
        moments = [moment for each in sources for moment in spans[each.file]]
        grid = grids[place] = range(min(moments), max(moments), gcd(60, *(each.period for each in sources)))
        most_days = min(_MOST_DAYS, _MOST_STEPS * grid.step // _DAY)
        if grid.stop - grid.start > most_days * _DAY:
            first, last = (f"{to_datetime(moment * SECOND):%Y-%m-%d}" for moment in (grid.start, grid.stop))
            raise UserError(
                f"{sources[0].file}: the values run from {first} to {last}, and at most {most_days} days can be planned"
            )
    return grids


def _traffic(place: Place, sources: list[Consumed], grid: range, scale: float) -> Traffic:
    by_kind = {kind: _spread([each for each in sources if each.kind == kind], grid) for kind in KINDS}
    return Traffic(
        region=place.region,
        table=place.table,
        index=place.index_name,
        start=grid.start * SECOND,
        period=max(each.period for each in sources),
        loads={kind: Load((units * scale for units in by_kind[kind]), grid.step) for kind in KINDS},
        notes=list(_notes(sources, grid.start, grid.stop)),
    )


def _spread(sources: list[Consumed], grid: range) -> list[float]:
    """Each period's units, evenly over its steps. Where files overlap, the finer and then the later one is taken."""
    steps = [0.0] * len(grid)
    for position, source in enumerate(ordered := sorted(sources, key=lambda each: (-each.period, max(each.units)))):
        for earlier in ordered[:position]:
            _check_agreement(earlier, source)
        length = source.period // grid.step
        for time, units in source.units.items():
            first = (time - grid.start) // grid.step
            steps[first : first + length] = [units / length] * length
    return steps


def _check_agreement(earlier: Consumed, later: Consumed) -> None:
    """An export's last period may have been unfinished."""
    if earlier.period == later.period:
        unfinished = max(earlier.units) if max(earlier.units) < max(later.units) else None
        for time in sorted(earlier.units.keys() & later.units.keys() - {unfinished}):
            if not isclose(earlier.units[time], later.units[time]):
                raise conflict(f"{earlier.file} and {later.file}", later.kind, time)


def _notes(sources: list[Consumed], start: int, end: int) -> Iterator[str]:
    for kind in KINDS:
        alike = [each for each in sources if each.kind == kind]
        if not alike:
            yield f"The files have no {kind}s for it, so it is planned with none."
            continue
        spans = sorted({(time, time + each.period) for each in alike for time in each.units})
        gaps, reached = [], start
        for since, until in [*spans, (end, end)]:
            gaps += [since - reached] if since > reached else []
            reached = max(reached, until)
        if gaps:
            yield (
                f"The {kind}s have {counted(len(gaps), 'gap')} with no values, {duration(sum(gaps))} in all, "
                "taken to be idle."
            )
