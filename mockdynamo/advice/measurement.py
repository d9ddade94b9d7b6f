"""What a block of code used: the object that `with dynamo.measure() as usage` gives."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Self

from mockdynamo.advice import policy, vectors
from mockdynamo.advice.costs import MonthlyCost, Tariff, check_factor, counted, dollars, figure, steady_cost, tariff
from mockdynamo.advice.keys import HotKey, hot_keys
from mockdynamo.advice.lines import Lines
from mockdynamo.advice.trace import Entries, Follower
from mockdynamo.advice.waste import Waste, waste
from mockdynamo.capacity.lanes import Lane, LaneName
from mockdynamo.capacity.trace import Trace
from mockdynamo.capacity.usage import Account, Requests, Tally, Usage
from mockdynamo.core.engine import Engine
from mockdynamo.core.operations import item_operations
from mockdynamo.errors import UserError
from mockdynamo.prices import Prices
from mockdynamo.settings import suggestion

Exclusive = Callable[[], AbstractContextManager[Engine]]
Row = tuple[Account, str, Tally]  # what one operation did to one lane

_TRACE_KEPT = 100_000


class Share:
    """The part of a measurement that fell to a table, an index or an operation."""

    def __init__(self, label: str, rows: Callable[[], Iterable[Row]]) -> None:
        self._label = label
        self._rows = rows

    @property
    def read_units(self) -> float:
        return self._total("read").half_units / 2

    @property
    def write_units(self) -> float:
        return self._total("write").half_units / 2

    @property
    def throttled(self) -> int:
        """Items or pages refused for capacity, whether retried or not; with `throttle="observe"`, those spared."""
        return self._total().throttled

    @property
    def unprocessed(self) -> int:
        """Batch entries that were handed back."""
        return self._total().unprocessed

    @property
    def scans(self) -> int:
        """Pages read without a key condition."""
        return self._total().scans

    def __repr__(self) -> str:
        return f"<{self._label}: {', '.join(self._counts())}>"

    def __str__(self) -> str:
        """A line for each table or index and operation, dearest first."""
        lines, uses = [repr(self)[1:-1]], list(self._uses())
        several_regions = len({name.region for name, _ in uses}) > 1
        for name, use in uses:
            where = f"{name.table}, index {name.index}" if name.index else name.table
            where += f" ({name.region})" if several_regions else ""
            lines.append(f"  {where}: {use}")
        return "\n".join(lines)

    def _counts(self) -> list[str]:
        counts = [counted(self.read_units, "read unit"), counted(self.write_units, "write unit")]
        counts += [f"{count:,} {name}" for name in ("throttled", "unprocessed") if (count := getattr(self, name))]
        return counts + ([counted(self.scans, "scan")] if self.scans else [])

    def _uses(self) -> Iterator[tuple[LaneName, str]]:
        for account, operation, tally in sorted(self._rows(), key=lambda row: -row[2].half_units):
            name = account.lane.name
            throttled = f", {tally.throttled:,} throttled" if tally.throttled else ""
            units = counted(tally.half_units / 2, f"{name.kind} unit")
            yield name, f"{tally.requests:,} x {operation}, {units}{throttled}"

    def _total(self, kind: str | None = None) -> Tally:
        return sum((tally for account, _, tally in self._rows() if kind in (None, account.lane.name.kind)), Tally())

    def _where(self, wanted: Callable[[LaneName, str], bool]) -> Callable[[], list[Row]]:
        return lambda: [row for row in self._rows() if wanted(row[0].lane.name, row[1])]


class Part(Share):
    def operation(self, name: str) -> Share:
        _check_known("operation that uses capacity", name, item_operations())
        return Share(f"{name} in {self._label}", self._where(lambda _, operation: operation == name))


class TableShare(Part):
    """A table with its indexes."""

    def __init__(self, name: str, rows: Callable[[], Iterable[Row]], indexes: set[str]) -> None:
        super().__init__(f"table {name}", rows)
        self._indexes = indexes

    def index(self, name: str) -> Part:
        _check_known(f"index of {self._label}", name, self._indexes)
        return Part(f"index {name} of {self._label}", self._where(lambda lane, _: lane.index == name))


class Measurement(Part):
    """The use of all tables while it is attached. It can be read meanwhile, and keeps its figures afterwards.

        with Measurement(service.exclusive) as usage:
            ...

    Entering attaches it to the meter and leaving detaches it, so `measure()` need only return a new one.
    Measurements may nest and overlap, and outlast a reset.
    """

    def __init__(self, exclusive: Exclusive, usage: Usage | None = None) -> None:
        """`usage` is a ledger that the meter already feeds, to be read at once rather than entered."""
        super().__init__("usage", self._all_rows)
        self._exclusive = exclusive
        self._attached = False
        self._is_fed = usage is not None
        with exclusive() as engine:
            self._usage = usage or Usage(engine.clock.now(), engine.series.origin)
            self._trace = Trace(engine.clock.started, _TRACE_KEPT)
            self._lines = Lines(engine.series.origin)
            self._look(engine)
        self._follower = Follower(self._trace)

    def __enter__(self) -> Self:
        with self._exclusive() as engine:
            engine.meter.settle()  # what came before is not ours
            engine.meter.ledgers += [self._usage.add, self._lines.add]
            engine.meter.traces[self] = self._trace
            self._attached = self._is_fed = True
        return self

    def __exit__(self, *_: object) -> None:
        with self._exclusive() as engine:
            self._look(engine)
            engine.meter.ledgers.remove(self._usage.add)
            engine.meter.ledgers.remove(self._lines.add)
            del engine.meter.traces[self]
            self._attached = False

    @property
    def requests(self) -> int:
        """Every attempt counts, for any operation."""
        return self._count(lambda requests: requests.count)

    @property
    def throttled_requests(self) -> int:
        """Requests that failed as a whole for lack of capacity."""
        return self._count(lambda requests: requests.throttled)

    @property
    def unprocessed(self) -> int:
        return self._count(lambda requests: requests.unprocessed)

    @property
    def vector_write_bytes(self) -> int:
        return self._vector_bytes("write")

    @property
    def vector_search_bytes(self) -> int:
        """An estimate."""
        return self._vector_bytes("read")

    @property
    def trace(self) -> Entries:
        """An entry for each attempt, and in a batch or a transaction for each item. The latest are kept."""
        with self._settled():
            return self._follower.entries()

    def by_caller(self) -> dict[str | None, Part]:
        """By `path:line`, dearest first. What came over HTTP is under None. It counts what the trace has dropped."""
        with self._settled():
            parts = {line: Part(line or "over HTTP", partial(self._rows_of, line)) for line in self._lines}
        return dict(sorted(parts.items(), key=lambda pair: -pair[1].read_units - pair[1].write_units))

    def iam_policy(self, *, account: str | None = None, region: str | None = None) -> dict[str, Any]:
        """The least policy that allows these requests. Give `account` and `region` for ARNs that you can deploy."""
        with self._settled():
            return policy.iam_policy(self._trace, account, region)

    def table(self, name: str) -> TableShare:
        """A name that no table has is an error, so that a misspelt budget cannot pass."""
        with self._settled() as usage:
            tables = [*self._tables, *(account.lane.table for account in usage.accounts.values())]
        _check_known("table", name, {table.name for table in tables})
        indexes = {index.name for table in tables if table.name == name for index in table.indexes}
        return TableShare(name, self._where(lambda lane, _: lane.table == name), indexes)

    def monthly_cost(self, per_second: float = 1) -> MonthlyCost:
        """If the block ran this many times a second."""
        check_factor("per_second", per_second)
        half_units: Counter[tuple[LaneName, Tariff]] = Counter()
        for account, _, tally in self._rows():
            lane = account.lane
            half_units[lane.payer, tariff(self._prices, lane.name.kind, lane.table.table_class)] += tally.half_units
        rates = [(count / 2 * per_second, price) for (_, price), count in half_units.items()]
        used = f"{figure(self.read_units)} read and {figure(self.write_units)} write units"
        traffic = f"The block uses {used}, and runs {figure(per_second)} times a second all month."
        cost = steady_cost(rates, self._prices, traffic)
        with self._settled() as usage:
            tallies = list(usage.vectors.values())
        if extra := sum(vectors.monthly_cost(each.latest, each.size * per_second, self._prices) for each in tallies):
            assumptions = [*cost.assumptions, f"Both include {dollars(extra)} for vector indexes.", vectors.ESTIMATED]
            return MonthlyCost(round(cost.on_demand + extra, 6), round(cost.provisioned + extra, 6), assumptions)
        return cost

    def hot_keys(self, per_second: float = 1) -> list[HotKey]:
        """The keys that would pass a partition's ceiling if the block ran this many times a second, hottest first."""
        check_factor("per_second", per_second)
        with self._settled() as usage:
            return hot_keys(usage, lambda heat: heat.half_units / 2 * per_second)

    def waste(self, per_second: float = 1) -> list[Waste]:
        """Where units go that need not, and the line for each. Priced as if the block ran this many times a second."""
        check_factor("per_second", per_second)

        def monthly_cost(lane: Lane, half_units: float) -> float:
            return half_units / 2 * per_second * tariff(self._prices, lane.name.kind, lane.table.table_class).on_demand

        with self._settled() as usage:
            return waste(usage, self._lines, self._trace, monthly_cost)

    def _counts(self) -> list[str]:
        sizes = {"vector write byte": self.vector_write_bytes, "vector search byte": self.vector_search_bytes}
        return super()._counts() + [counted(size, noun) for noun, size in sizes.items() if size]

    def _uses(self) -> Iterator[tuple[LaneName, str]]:
        yield from super()._uses()
        with self._settled() as usage:
            tallies = sorted(usage.vectors.items(), key=lambda pair: -pair[1].size)
        for name, tally in tallies:
            kind = "search" if name.kind == "read" else "write"
            yield name, f"{tally.requests:,} x vector {kind}, {counted(tally.size, 'byte')}"

    def _vector_bytes(self, kind: str) -> int:
        with self._settled() as usage:
            return sum(tally.size for name, tally in usage.vectors.items() if name.kind == kind)

    def _look(self, engine: Engine) -> None:
        engine.meter.settle()
        self._prices: Prices = engine.settings.prices
        self._tables = [table.definition for table in engine.catalogue.all()]

    @contextmanager
    def _settled(self) -> Iterator[Usage]:
        """Once detached it leaves the engine alone, which may have been closed."""
        if not self._is_fed:
            raise UserError("nothing was measured: write `with dynamo.measure() as usage:`")
        if not self._attached:
            yield self._usage
            return
        with self._exclusive() as engine:
            self._look(engine)
            yield self._usage

    def _all_rows(self) -> list[Row]:
        with self._settled() as usage:
            return _rows_in(usage)

    def _rows_of(self, line: str | None) -> list[Row]:
        with self._settled():
            return _rows_in(self._lines[line])

    def _count(self, of: Callable[[Requests], int]) -> int:
        with self._settled() as usage:
            return sum(map(of, usage.operations.values()))


def _rows_in(usage: Usage) -> list[Row]:
    return [(account, *entry) for account in usage.accounts.values() for entry in account.operations.items()]


def _check_known(what: str, name: str, known: Iterable[str]) -> None:
    if name not in known:
        raise UserError(f"there is no {what} named {name!r}{suggestion(name, known)}")
