"""Plans as one page of HTML, with charts in SVG. It has no scripts, and loads nothing."""

from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from math import ceil, floor, log10

from mockdynamo.advice.costs import dollars, figure, percent
from mockdynamo.advice.planning.curves import Curves, Lines
from mockdynamo.advice.planning.plans import Answer, Plan, titled
from mockdynamo.clock import SECOND, to_datetime

_WIDTH, _HEIGHT = 960, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 930, 10, 190
_TIME_TICKS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, *(days * 86_400 for days in (1, 2, 7, 14, 28, 70)))
_LEGEND = {
    "demand": "Demand, which is what on demand pays for",
    "peak": "Its peaks",
    "provisioned": "Fixed capacity",
    "auto_scaling": "Auto scaling",
}


def page(answer: Answer) -> str:
    """The plans must have their curves."""
    style = (files(__package__) / "page.css").read_text(encoding="utf-8")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Capacity plan</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<h1>Capacity plan</h1>
{"".join(_section(title, plan) for title, plan in titled(answer.plans))}
<section><h2>What this rests on</h2>{_bullets([*answer.notes, *answer.assumptions])}</section>
</html>
"""


def _section(title: str, plan: Plan) -> str:
    rows = "".join(
        f'<tr class="{"chosen" if option.mode == plan.recommended else ""}"><th scope="row">{option.label}'
        f'<td class="number">{dollars(option.monthly_cost)}<td class="number">{percent(option.throttled_share)}'
        f"<td>{escape(option.settings)}"
        for option in plan.options
    )
    legend = "".join(f'<span><i class="{name}"></i>{meaning}</span>' for name, meaning in _LEGEND.items())
    return f"""<section>
<h2>{escape(title)}</h2>
<p class="verdict">{escape(plan.verdict)}</p>
<table><tr><th>Option<th class="number">A month<th class="number">Throttled<th>Settings{rows}</table>
<p class="legend">{legend}<span>Marks under a chart: throttled</span></p>
{"".join(_figures(plan))}
{_bullets([plan.summary, *plan.notes])}
</section>
"""


def _bullets(sentences: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(sentence)}' for sentence in sentences)}</ul>"


def _figures(plan: Plan) -> Iterator[str]:
    for kind, demand in (("write", plan.write), ("read", plan.read)):
        for curves, which in ((plan.curves, ""), (plan.busiest_day, ", on the busiest day")):
            if curves and demand.mean:
                caption = f"{kind.title()} units a second{which}"
                chart = _chart(curves, getattr(curves, kind), caption)
                yield f"<figure><figcaption>{caption}</figcaption>{chart}</figure>\n"


def _chart(curves: Curves, lines: Lines, caption: str) -> str:
    highest = max(*lines.peak, *(max(line) for line in lines.capacity.values()))
    tick = _round_step(highest / 4)
    ticks = ceil(highest / tick)
    across, up = (_RIGHT - _LEFT) / len(lines.demand), (_BOTTOM - _TOP) / (ticks * tick)

    def steps(values: list[float]) -> str:
        """A path's commands, once it is at the left edge."""
        return "".join(f"V{_BOTTOM - v * up:.1f}H{_LEFT + n * across:.1f}" for n, v in enumerate(values, 1))

    parts = []
    for level in (n * tick for n in range(ticks + 1)):
        y = _BOTTOM - level * up
        parts.append(f'<path class="grid" d="M{_LEFT} {y:.1f}H{_RIGHT}"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y + 4:.1f}" text-anchor="end">{figure(level)}</text>')
    for moment, label in _time_ticks(curves.start, curves.step * len(lines.demand)):
        x = _LEFT + (moment - curves.start) / curves.step * across
        parts.append(f'<path class="grid" d="M{x:.1f} {_TOP}V{_BOTTOM}"/>')
        parts.append(f'<text x="{x:.1f}" y="{_HEIGHT - 8}" text-anchor="middle">{label}</text>')
    for name, values in (("peak", lines.peak), ("demand", lines.demand)):
        parts.append(f'<path class="{name}" d="M{_LEFT} {_BOTTOM}{steps(values)}V{_BOTTOM}Z"/>')
    for row, (mode, values) in enumerate(lines.capacity.items(), 1):
        marks = (f"M{_LEFT + n * across:.1f} {_BOTTOM + 7 * row}h2" for n, v in enumerate(lines.throttled[mode]) if v)
        parts.append(f'<path class="{mode}" d="M{_LEFT} {_BOTTOM - values[0] * up:.1f}{steps(values)}"/>')
        parts.append(f'<path class="{mode} throttled" d="{"".join(marks)}"/>')
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{caption}">{"".join(parts)}</svg>'


def _round_step(least: float) -> float:
    power = 10.0 ** floor(log10(least))
    return next(power * times for times in (1, 2, 2.5, 5, 10) if power * times >= least)


def _time_ticks(start: int, seconds: int) -> Iterator[tuple[int, str]]:
    """In UTC."""
    step = next((step for step in _TIME_TICKS if seconds / step <= 8), _TIME_TICKS[-1])
    for moment in range(start + -start % step, start + seconds + 1, step):
        at = to_datetime(moment * SECOND)
        yield moment, f"{at:%b} {at.day}" if moment % 86_400 == 0 else f"{at:%H:%M:%S}"[: 8 if step < 60 else 5]
