"""The trace as users read it: an entry for each attempt, and in a batch or a transaction for each item.

Nothing here runs while requests are served. Entries are made from the receipts that `capacity.trace` has kept. An
item's entry sums its charges: a write's are those of its table and its indexes, and a page's are its own and those of
the items that a local index had to fetch.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, Literal

from msgspec import Struct

from mockdynamo import errors
from mockdynamo.advice.costs import counted
from mockdynamo.capacity.charges import Charge, Receipt
from mockdynamo.capacity.trace import Note, Record, Trace
from mockdynamo.clock import MINUTE, SECOND, to_datetime
from mockdynamo.files.plain import to_plain
from mockdynamo.schema.keys import HASH

Outcome = Literal["ok", "stale", "throttled", "unprocessed", "condition_failed", "conflict", "error"]

_OUTCOMES: dict[str | None, Outcome] = {
    errors.ConditionalCheckFailed.code: "condition_failed",
    errors.TransactionConflict.code: "conflict",
    errors.ReplicatedWriteConflict.code: "conflict",
}
_SENT_AGAIN = {*errors.THROTTLE_CODES, errors.InternalServerError.code, errors.ServiceUnavailable.code}
_RETRIED_WITHIN = MINUTE

Refused = dict[tuple[object, ...], int]  # when each thing was refused that has not been asked for again


class Entry(Struct, kw_only=True):
    request_id: str | None = None  # None for what a feature did by itself
    operation: str
    region: str
    table: str | None = None
    index: str | None = None  # that was read
    key: dict[str, Any] | None = None  # for a Query, the partition key; None for a scan
    read_units: float = 0
    write_units: float = 0  # its indexes' too
    outcome: Outcome
    error: str | None = None
    cause: str | None = None  # of a throttle
    throttled_index: str | None = None  # if it was an index that lacked the capacity
    injected: bool = False  # its error or its latency was a fault's
    stale: bool = False
    waited: float = 0  # seconds since the attempt that this one repeats
    latency: float = 0  # seconds that a fault added, or a feature's lag
    at: float  # seconds since the clock started
    time: datetime
    caller: str | None = None
    detail: str | None = None

    def __repr__(self) -> str:
        key = ", ".join(f"{name}={value!r}" for name, value in (self.key or {}).items())
        what = " ".join(filter(None, [self.operation, "/".join(filter(None, [self.table, self.index])), key]))
        units = [
            counted(count, f"{kind} unit")
            for kind, count in (("read", self.read_units), ("write", self.write_units))
            if count
        ]
        return f"<{self.at:.3f} s {what}: {', '.join(filter(None, [*units, self.error or self.outcome, self.caller]))}>"


class Entries(list[Entry]):
    """Oldest first. `dropped` is the number of earlier requests that are no longer in memory."""

    dropped = 0

    def __str__(self) -> str:
        missing = [f"({counted(self.dropped, 'earlier request')} dropped)"] if self.dropped else []
        return "\n".join([*missing, *(repr(entry)[1:-1] for entry in self)])


class Follower:
    """Makes each record's entries once, however often a growing trace is read."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._count = 0
        self._refused: Refused = {}
        self._by_record: deque[list[Entry]] = deque()
        self._entries = Entries()

    def entries(self) -> Entries:
        trace = self._trace
        if unread := trace.count - self._count:
            reading = Reading(trace.records()[-unread:], trace.origin, self._refused)
            self._by_record.extend(map(reading.entries, reading.records))
            while len(self._by_record) > trace.count - trace.dropped:
                self._by_record.popleft()
            self._count, self._entries = trace.count, Entries(chain.from_iterable(self._by_record))
            self._entries.dropped = trace.dropped
        return self._entries


class Reading:
    """Records to make entries from. `refused` is from the records before them, and is brought up to date."""

    def __init__(self, records: list[Record], origin: int, refused: Refused) -> None:
        self.records = records
        self._origin = origin
        self._waits = _waits(records, refused)

    def entries(self, record: Record) -> list[Entry]:
        if isinstance(record, Note):
            return [self._of_note(record)]
        if record.charges:
            return [self._of_item(record, charges) for charges in items_of(record)]
        places = dict.fromkeys((target.table, target.index) for target in record.targets) or [(None, None)]
        return [self._of_request(record, table, index) for table, index in places]

    def _of_note(self, note: Note) -> Entry:
        return Entry(
            operation=note.operation,
            region=note.region,
            table=note.table,
            key=to_plain(note.key) if note.key else None,
            outcome="error" if note.error else "ok",
            error=note.error,
            latency=note.latency / SECOND,
            at=(note.at - self._origin) / SECOND,
            time=to_datetime(note.at),
            detail=note.detail,
        )

    def _of_request(self, receipt: Receipt, table: str | None, index: str | None) -> Entry:
        return Entry(
            request_id=receipt.request_id,
            operation=receipt.operation,
            region=receipt.region,
            table=table,
            index=index,
            outcome=outcome_of(receipt, ()),
            error=receipt.error,
            injected=receipt.injected or receipt.added_latency > 0,
            waited=self._waits.get(id(receipt), 0) / SECOND,
            latency=receipt.added_latency / SECOND,
            at=(receipt.at - self._origin) / SECOND,
            time=to_datetime(receipt.at),
            caller=receipt.caller,
        )

    def _of_item(self, receipt: Receipt, charges: list[Charge]) -> Entry:
        first, name = charges[0], charges[0].lane.name
        entry = self._of_request(receipt, name.table, name.index)
        entry.key = key_of(receipt, first)
        units = sum(charge.half_units for charge in charges if charge.served) / 2
        entry.read_units, entry.write_units = (units, 0) if name.kind == "read" else (0, units)
        entry.outcome = outcome_of(receipt, charges)
        entry.error = receipt.error or first.error
        entry.injected |= any(charge.injected for charge in charges)
        entry.stale = first.stale and not entry.error
        entry.waited = self._waits.get(id(first), 0) / SECOND or entry.waited
        if refused := next((charge for charge in charges if charge.cause), None):
            entry.cause, entry.throttled_index = refused.cause, refused.lane.payer.index
        return entry


def items_of(receipt: Receipt) -> Iterator[list[Charge]]:
    """The charges of each item or page. Each starts with one to the table or index that the request addressed."""
    charges, start = receipt.charges, 0
    for position in range(1, len(charges)):
        if charges[position].lane.name.index == charges[0].lane.name.index:
            yield charges[start:position]
            start = position
    if charges:
        yield charges[start:]
    for charge in receipt.left_out:
        yield [charge]


def outcome_of(receipt: Receipt, charges: Sequence[Charge]) -> Outcome:
    """An item's own outcome, which in a batch or a transaction may differ from its neighbours'."""
    if any(charge.cause for charge in charges):
        return "throttled"
    if not charges:
        return "throttled" if receipt.error in errors.THROTTLE_CODES else "error" if receipt.error else "ok"
    first = charges[0]
    if first.error in _OUTCOMES:
        return _OUTCOMES[first.error]
    if receipt.error:
        return "error"
    return "unprocessed" if not first.served else "stale" if first.stale else "ok"


def key_of(receipt: Receipt, charge: Charge) -> dict[str, Any] | None:
    if len(charge.key) <= HASH.stop:
        return None
    is_page = receipt.traits.pages and charge.lane.name.kind == "read"
    keys = charge.lane.keys
    return to_plain(keys.partition_key(charge.key) if is_page else keys.whole_key(charge.key))


def _waits(records: Iterable[Record], refused: Refused) -> dict[int, int]:
    """How long after a refusal its sender asked the same again, by the id of the later charge or receipt.

    A request that failed before it reached an item has no key, so the sender's next of that operation repeats it.
    """
    waits = {}
    for receipt in records:
        if isinstance(receipt, Note) or not (refused or receipt.error or receipt.unprocessed):
            continue
        asker = (receipt.sender, receipt.operation)
        failed = receipt.error in _SENT_AGAIN
        attempts: list[tuple[object, tuple[object, ...], bool]] = [(receipt, asker, failed and not receipt.charges)]
        for charge in (*receipt.charges, *receipt.left_out):
            attempts.append((charge, (asker, charge.key), failed or not charge.served))
        for attempt, asked, is_refused in attempts:
            earlier = refused.pop(asked, None)
            if earlier is not None and receipt.at - earlier <= _RETRIED_WITHIN:
                waits[id(attempt)] = receipt.at - earlier
            if is_refused:
                refused[asked] = receipt.at
    return waits
