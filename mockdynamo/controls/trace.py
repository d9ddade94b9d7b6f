"""The trace and the IAM policy, as controls."""

from functools import partial

from msgspec import field

from mockdynamo.advice import policy
from mockdynamo.advice.trace import Entry, Outcome, Reading
from mockdynamo.capacity.trace import KEPT, Record, Trace
from mockdynamo.clock import SECOND
from mockdynamo.controls.reports import trace_of
from mockdynamo.core.call import Call
from mockdynamo.core.operations import Control, control
from mockdynamo.errors import UserError
from mockdynamo.protocol.replies import Later, Reply


class ReadTrace(Control):
    cursor: str | None = None  # with one, the first entries after it; without, the latest
    limit: int = 200
    region: str | None = None
    table: str | None = None
    operation: str | None = None
    outcome: list[Outcome] = field(default_factory=list)
    since: float | None = None  # epoch seconds
    until: float | None = None
    measurement: str | None = None

    def wants_record(self, record: Record) -> bool:
        return (
            self.operation in (None, record.operation)
            and self.region in (None, record.region)
            and (self.since is None or record.at / SECOND >= self.since)
            and (self.until is None or record.at / SECOND <= self.until)
        )

    def wants_entry(self, entry: Entry) -> bool:
        return self.table in (None, entry.table) and (not self.outcome or entry.outcome in self.outcome)


class IamPolicy(Control):
    account: str | None = None
    region: str | None = None
    measurement: str | None = None


@control
def trace(call: Call, request: ReadTrace) -> Later:
    return partial(read_trace, trace_of(call, request.measurement).copy(), request)


def read_trace(kept: Trace, request: ReadTrace) -> Reply:
    """A cursor is the trace's name and the number of the next record, so it outlasts what is dropped."""
    if not 1 <= request.limit <= KEPT:
        raise UserError(f"bad limit {request.limit}: expected a number from 1 to {KEPT}")
    start = _position(kept, request.cursor)
    numbers = range(max(start or 0, kept.dropped), kept.count)
    is_following = request.cursor is not None
    found, unread = _find(kept, request, numbers if is_following else numbers[::-1])
    return {
        "entries": [entry for entries in (found if is_following else found[::-1]) for entry in entries],
        "cursor": f"{kept.name}-{unread if is_following and unread is not None else kept.count}",
        "more": unread is not None,
        "dropped": max(kept.dropped - (start or 0), 0),
        "restarted": is_following and start is None,
    }


@control
def iam_policy(call: Call, request: IamPolicy) -> Reply:
    kept = trace_of(call, request.measurement)
    return policy.iam_policy(kept, request.account, request.region)


def _position(kept: Trace, cursor: str | None) -> int | None:
    """None without a cursor, or for one of an earlier trace."""
    if cursor is None:
        return None
    name, _, number = cursor.partition("-")
    if not (number.isdecimal() and len(number) < 20):
        raise UserError("bad cursor: expected the `cursor` of an earlier reply")
    return int(number) if name == kept.name else None


def _find(kept: Trace, request: ReadTrace, numbers: range) -> tuple[list[list[Entry]], int | None]:
    """The wanted entries of these records up to the limit, and the number of the next record that has any."""
    found: list[list[Entry]] = []
    if not numbers:
        return found, None
    reading, room = Reading(kept.records(), kept.origin, {}), request.limit
    for number in numbers:
        record = reading.records[number - kept.dropped]
        if request.wants_record(record) and (entries := list(filter(request.wants_entry, reading.entries(record)))):
            if room <= 0:
                return found, number
            found.append(entries)
            room -= len(entries)
    return found, None
