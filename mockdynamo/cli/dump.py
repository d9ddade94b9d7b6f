"""`mockdynamo dump`: a metered reader that takes the table's read capacity, and no more."""

import argparse
import gzip
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, cast

from mockdynamo.advice.costs import counted
from mockdynamo.capacity.units import EVENTUAL, READ_UNIT_BYTES, STRONG
from mockdynamo.cli.arguments import NUMBER, Parser, explained, matched
from mockdynamo.cli.boost import boosted
from mockdynamo.cli.capacity import Change, Units
from mockdynamo.cli.output import is_standard_output, writing
from mockdynamo.cli.remote import Json, Refusal, Remote, add_server_flags
from mockdynamo.cli.terminal import note, progress_bar, say
from mockdynamo.collector import rare_collections
from mockdynamo.errors import Throttled, UserError
from mockdynamo.files.items import WRITERS
from mockdynamo.files.rows import TableKeys
from mockdynamo.limits import PARTITION_READ_UNITS
from mockdynamo.values import Item

_BYTES_PER_UNIT = READ_UNIT_BYTES * STRONG // EVENTUAL
_THROTTLES = {kind.code for kind in Throttled.__subclasses__()}
# In seconds. Together they outlast the debt that another reader's whole page leaves on a table of 1 RCU.
_BACK_OFFS = [0.1, 0.2, 0.5, 1, 2, *[5] * 60]


def declare(parser: Parser) -> None:
    parser.add_argument("table", metavar="TABLE")
    parser.add_argument("--rows", metavar="N", type=_rows, help="stop after this many items")
    parser.add_argument(
        "--read-boost", metavar="PERCENT", type=_boost, help="raise the read capacity by this much for the job"
    )
    parser.add_argument("--format", choices=WRITERS, help="by default dynamodb, or csv for a FILE that is named so")
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=Path, default=Path("-"), help="gzipped if it ends in .gz"
    )
    add_server_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    remote, path = Remote(arguments), arguments.output
    table = remote.settled_table(arguments.table)
    name = path.name.lower()
    write = WRITERS[arguments.format or ("csv" if name.removesuffix(".gz").endswith(".csv") else "dynamodb")]
    # The output opens before a decrease is put at stake, and is safe before the boost is undone.
    with ExitStack() as afterwards, writing(path) as file:
        if arguments.read_boost:
            table = afterwards.enter_context(boosted(remote, table, arguments.read_boost))
        scan = PacedScan(remote, table, arguments.rows)
        shares_screen = is_standard_output(path) and sys.stdout.isatty()
        with (
            gzip.GzipFile(name, "wb", compresslevel=6, fileobj=file)
            if name.endswith(".gz")
            else nullcontext(file) as out,
            progress_bar(f"Reading at {scan.rate:,} RCU", scan.expected, wanted=not shares_screen) as show,
            rare_collections(),
        ):
            write(scan.items(show), cast(BinaryIO, out), TableKeys.of(table))
    if not is_standard_output(path):
        say(f"Dumped {counted(scan.count, 'item')} to {path}, for {counted(scan.units, 'read unit')}")


@explained
def _rows(text: str) -> int:
    return int(matched("[0-9]{1,18}", text, "a whole number")[0])


@explained
def _boost(text: str) -> Change | None:
    percent = Fraction(matched(rf"\+?({NUMBER})%?", text, "a percentage, such as 20")[1])
    return Change(1 + percent / 100) if percent else None


class PacedScan:
    """Each page is about a second's worth of capacity, and the next waits until the table has earned that back."""

    def __init__(self, remote: Remote, table: Json, most: int | None) -> None:
        self._remote, self._name = remote, table["TableName"]
        self._most = sys.maxsize if most is None else most
        allowed = Units.of(table).read or table.get("OnDemandThroughput", {}).get("MaxReadRequestUnits")
        self.rate: int = min(allowed or PARTITION_READ_UNITS, PARTITION_READ_UNITS)  # it is in one partition at a time
        self._page_items = max(1, self.rate * _BYTES_PER_UNIT * table["ItemCount"] // max(1, table["TableSizeBytes"]))
        self.expected: int = min(table["ItemCount"], self._most)
        self.count = 0
        self.units = 0.0

    def items(self, show: Callable[..., None]) -> Iterator[Item]:
        due, cursor = self._remote.now(), None
        while self.count < self._most:
            if (early := due - self._remote.now()) > 0:
                self._remote.wait(early)
            elif early < -1:
                due -= early  # time lost to a slow consumer is not made up in a burst
            page = self._page(cursor)
            cost = page["ConsumedCapacity"]["CapacityUnits"]
            due += cost / self.rate
            self.units += cost
            self.count += page["Count"]
            yield from page["Items"]
            show(completed=self.count, items=self.count)
            if not (cursor := page.get("LastEvaluatedKey")):
                return

    def _page(self, cursor: Item | None) -> Json:
        limit, back_offs = min(self._page_items, self._most - self.count), iter(_BACK_OFFS)
        while True:
            try:
                return self._remote.metered(
                    "Scan", TableName=self._name, Limit=limit, ExclusiveStartKey=cursor, ReturnConsumedCapacity="TOTAL"
                )
            except Refusal as refusal:
                may_pass = refusal.code in _THROTTLES or refusal.status >= 500
                if not may_pass or (pause := next(back_offs, None)) is None:
                    place = f"reading {self._name} failed after {counted(self.count, 'item')}"
                    raise UserError(f"{place}: {refusal}") from None
                if pause == 2:
                    note(f"the server keeps answering {refusal.code}; trying for five more minutes")
                self._remote.wait(pause)
