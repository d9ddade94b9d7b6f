"""The file of what each test may cost, and the words for a test that costs more.

It is JSON with a line for each test, in order. Line numbers and table names stay out: they change when costs do not.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pytest

from mockdynamo.advice.costs import counted, figure
from mockdynamo.advice.keys import place
from mockdynamo.capacity.usage import Usage

_VECTOR_FIGURES = ("vector_write_bytes", "vector_search_bytes")
_FIGURES = ("read_units", "write_units", "scans", *_VECTOR_FIGURES)
_LINES_SHOWN = 5


class Line(msgspec.Struct):
    """What one line of code did, by one operation, to the reads or the writes of a table or an index."""

    caller: str | None
    operation: str
    table: str
    index: str | None
    adds_to: str  # a figure of Cost
    requests: int
    amount: float  # units, or bytes for a vector index
    scans: int = 0


def lines_of(caller: str | None, usage: Usage) -> Iterator[Line]:
    for name, account in usage.accounts.items():
        for operation, tally in account.operations.items():
            used = tally.requests, tally.half_units / 2, tally.scans
            yield Line(caller, operation, name.table, name.index, f"{name.kind}_units", *used)
    for name, vectors in usage.vectors.items():
        kind = "search" if name.kind == "read" else "write"
        yield Line(
            caller, f"vector {kind}", name.table, name.index, f"vector_{kind}_bytes", vectors.requests, vectors.size
        )


class Cost(msgspec.Struct, forbid_unknown_fields=True):
    read_units: float
    write_units: float
    scans: int
    vector_write_bytes: float = 0
    vector_search_bytes: float = 0
    operations: dict[str, float] = {}  # the amount of each, by which to tell the lines that rose

    @classmethod
    def of(cls, lines: list[Line]) -> "Cost":
        cost = cls(0.0, 0.0, sum(line.scans for line in lines))
        for line in sorted(lines, key=lambda line: line.operation):
            setattr(cost, line.adds_to, getattr(cost, line.adds_to) + line.amount)
            cost.operations[line.operation] = cost.operations.get(line.operation, 0) + line.amount
        return cost

    def as_json(self) -> str:
        """Few tests have vectors, so only those mention them."""
        members = msgspec.structs.asdict(self).items()
        return json.dumps({name: value for name, value in members if value or name not in _VECTOR_FIGURES})

    def above(self, other: "Cost") -> list[str]:
        """The figures in which it is dearer."""
        return [name for name in _FIGURES if not getattr(self, name) <= getattr(other, name)]


def read(path: Path) -> dict[str, Cost]:
    try:
        entries = msgspec.convert(json.loads(path.read_bytes().strip() or b"{}"), dict[str, object])
    except OSError as error:
        raise pytest.UsageError(f"cannot read the baseline {path}: {error.strerror}") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise pytest.UsageError(f"{path} is not a baseline: {error}") from None
    costs = {}
    for test, entry in entries.items():
        try:
            costs[test] = msgspec.convert(entry, Cost)
        except msgspec.ValidationError as error:
            raise pytest.UsageError(f"the baseline {path} has a bad entry for {test}: {error}") from None
    return costs


def write(path: Path, costs: dict[str, Cost]) -> None:
    entries = [f"\n  {json.dumps(test)}: {costs[test].as_json()}" for test in sorted(costs)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{" + ",".join(entries) + "\n}\n", encoding="utf-8", newline="\n")


def describe_rise(test: str, old: Cost, lines: list[Line]) -> Iterator[str]:
    new = Cost.of(lines)
    risen = new.above(old)
    changes = [
        f"{name.replace('_', ' ')} {figure(getattr(old, name))} -> {figure(getattr(new, name))}" for name in risen
    ]
    yield f"{test}: {', '.join(changes)}"

    dearer = {operation for operation, units in new.operations.items() if units > old.operations.get(operation, 0)}
    suspects = [line for line in lines if line.operation in dearer or (line.scans and "scans" in risen)] or lines
    suspects = sorted(suspects, key=lambda line: -line.amount)
    for line in suspects[:_LINES_SHOWN]:
        before, after = old.operations.get(line.operation, 0), new.operations[line.operation]
        unit = "byte" if line.adds_to in _VECTOR_FIGURES else line.adds_to.replace("_units", " unit")
        yield (
            f"  {line.caller or 'over HTTP'}: {line.requests:,} x {line.operation} on {place(line.table, line.index)}, "
            f"{counted(line.amount, unit)} (all {line.operation}: {figure(before)} -> {figure(after)})"
        )
    if untold := suspects[_LINES_SHOWN:]:
        yield f"  and {len(untold):,} more"
