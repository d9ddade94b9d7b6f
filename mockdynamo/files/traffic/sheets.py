"""Traffic as CSV: a column of times, columns of units, and perhaps columns that name the region, table and index.

The CloudWatch console's export is such a sheet, with several rows of headings in place of one.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from mockdynamo.errors import UserError
from mockdynamo.files.rows import BadRow, quoted
from mockdynamo.files.traffic.cells import read_numbers, read_times
from mockdynamo.files.traffic.labels import read_id, read_labels
from mockdynamo.files.traffic.series import Contents, Series, Subject

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_TIME = re.compile(r"(start|event)?(date|day|time|datetime|timestamp|ts|minute|hour|epoch|at|when)(utc|s|ms|seconds)?")
_NO_VALUE = {"", "-", "null", "none", "nan", "na", "n/a", "#n/a"}
_SUMMARIES = re.compile(r"(grand |sub)?totals?:?|sum|average|#.*|```\w*", re.IGNORECASE)

Row = tuple[int, list[str]]


class Layout(Struct):
    separator: str
    line: int  # the last of the headings
    headings: list[str]
    times: list[int]  # a date and a time of day may have a column each
    units: dict[int, Subject]
    region: int | None = None
    table: int | None = None
    index: int | None = None


def read_sheet(file: str, text: str) -> Contents:
    try:
        return _contents(file, text, _layout(text))
    except BadRow as error:
        raise UserError(f"{file}, {error}") from None


def _rows(text: str, separator: str) -> Iterator[Row]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in rows:
            yield rows.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise BadRow(rows.line_num, f"bad CSV, as from a stray or unclosed quote: {error}") from None


def _layout(text: str) -> Layout:
    for separator in _SEPARATORS:
        above: dict[str, list[str]] = {}
        for line, cells in islice(_rows(text[:100_000], separator), _HEADER_WITHIN_ROWS):
            names = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
            if len(cells) < 2:
                continue
            above[names[0]] = cells
            if names[0] == "label":
                return _console_layout(separator, line, above)
            if layout := _plain_layout(separator, line, cells, names):
                return layout
    first = next((line for line in text.splitlines() if line.strip()), "")
    expected = "CloudWatch's JSON, or CSV with a header such as time,read_units,write_units"
    raise BadRow(1, f"expected {expected}; found {quoted([first])}")


def _console_layout(separator: str, line: int, rows: dict[str, list[str]]) -> Layout:
    def cell(row: str, column: int) -> str:
        return "".join(rows.get(row, [])[column : column + 1])

    units = {}
    for column, label in enumerate(rows["label"][1:], 1):
        if cell("statuscode", column) in ("PartialData", "InternalError", "Forbidden"):
            raise BadRow(line, f"CloudWatch did not give all of {quoted([label])}; export it again")
        if label or cell("id", column):
            units[column] = read_labels(cell("fulllabel", column), label, read_id(cell("id", column)))
    return Layout(separator, line, rows["label"], [0], units)


def _plain_layout(separator: str, line: int, cells: list[str], names: list[str]) -> Layout | None:
    def column(*wanted: str) -> int | None:
        return next((position for position, name in enumerate(names) if name in wanted), None)

    times = [position for position, name in enumerate(names) if _TIME.fullmatch(name)][:1]
    if (date := column("date", "day")) is not None and (clock := column("time", "timeutc")) is not None:
        times = [date, clock]
    subjects = {position: read_labels(cell) for position, cell in enumerate(cells)}
    units = {position: subject for position, subject in subjects.items() if subject.metric}
    if not times or not any(subject.is_consumed for subject in units.values()):
        return None
    region, table = column("region", "regionname", "awsregion"), column("table", "tablename")
    index = column("index", "indexname", "gsi", "globalsecondaryindex", "globalsecondaryindexname")
    return Layout(separator, line, cells, times, units, region, table, index)


def _contents(file: str, text: str, layout: Layout) -> Contents:
    """Texts are gathered first, since how to read one may depend on the others."""
    times: dict[str, int] = {}
    numbers: dict[str, int] = {}
    columns: dict[tuple[int, str, str, str], list[tuple[str, str]]] = defaultdict(list)
    naming = (layout.region, layout.table, layout.index)
    for line, cells in _data_rows(text, layout):
        time = " ".join(cells[position] for position in layout.times).strip()
        times.setdefault(time, line)
        region, table, index = ("" if position is None else cells[position] for position in naming)
        for position, subject in layout.units.items():
            points = columns[position, region, table, "" if index.lower() in _NO_VALUE else index]
            if cells[position].lower() not in _NO_VALUE and subject.metric in ("read", "write", "throttles"):
                numbers.setdefault(cells[position], line)
                points.append((time, cells[position]))
    (moments, note), amounts = read_times(times), read_numbers(numbers, layout.separator)
    series = []
    for (position, region, table, index), points in columns.items():
        subject = layout.units[position]
        subject = replace(subject, table=table or subject.table, index=index or subject.index)
        subject = replace(subject, region=region or subject.region)
        values = [(moments[time], amounts[number]) for time, number in points]
        series.append(Series(file, layout.headings[position], subject, values))
    return Contents(series, [note] if note else [])


def _data_rows(text: str, layout: Layout) -> Iterator[Row]:
    width = len(layout.headings)
    for line, cells in _rows(text, layout.separator):
        filled = [cell for cell in cells if cell]
        if line <= layout.line or not filled or cells == layout.headings:
            continue
        if any(cells[width:]):
            raise BadRow(line, f"the row has more cells than the header, as when a number holds a {layout.separator!r}")
        cells += [""] * (width - len(cells))
        has_time = any(character.isdigit() for character in cells[layout.times[0]])
        is_remark = not any(cell[0].isdigit() for cell in filled) and (len(filled) == 1 or not has_time)
        if not (is_remark or (_SUMMARIES.fullmatch(filled[0]) and not has_time)):
            yield line, cells
