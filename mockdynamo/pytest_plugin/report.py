"""`pytest --dynamo-report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from mockdynamo.testing.dynamo import MockDynamo

_USAGE = "dynamo"  # a test's property, since those come back from xdist's workers
_COLUMNS = ("read_units", "write_units", "throttled", "unprocessed", "scans")
_VECTOR_COLUMNS = ("vector_write_bytes", "vector_search_bytes")  # shown only if a test has some


@contextmanager
def recording_usage(item: pytest.Item, mock: "MockDynamo") -> Iterator[None]:
    with mock.measure() as usage:
        yield
    item.user_properties.append((_USAGE, [getattr(usage, column) for column in _COLUMNS + _VECTOR_COLUMNS]))


def print_usage(terminalreporter: Any) -> None:
    figures = {
        report.nodeid: value
        for reports in terminalreporter.stats.values()
        for report in reports
        for name, value in getattr(report, "user_properties", ())
        if name == _USAGE
    }
    rows = sorted(figures.items(), key=lambda row: (-sum(row[1][:2]), row[0]))  # dearest first
    has_vectors = any(any(row[len(_COLUMNS) :]) for row in figures.values())
    headings = [f"  {column.replace('_', ' '):>11}" for column in _COLUMNS + (_VECTOR_COLUMNS if has_vectors else ())]
    totals = [sum(row[position] for row in figures.values()) for position in range(len(headings))]
    terminalreporter.section("DynamoDB usage")
    terminalreporter.line("".join(headings) + "  test")
    for test, row in [*rows, ("total", totals)]:
        cells = (f"{figure:>{len(heading)},.12g}" for figure, heading in zip(row, headings, strict=False))
        terminalreporter.line("".join(cells) + f"  {test}")
