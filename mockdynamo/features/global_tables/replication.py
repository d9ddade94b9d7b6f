"""Carrying writes between replicas.

A watcher puts each write into the inbox of every other replica, in the same transaction. A timer delivers it when it
is due, through the one write path, and the replica pays for it like any write. If the meter refuses, the inbox waits
and tries again, so a replica with too little capacity falls behind and loses nothing. So does one that is cut off.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import NamedTuple

from msgspec import Raw
from msgspec.json import decode, encode
from msgspec.structs import replace

from mockdynamo.capacity.charges import Receipt
from mockdynamo.capacity.samples import Sample
from mockdynamo.clock import NEVER, SECOND, nanoseconds
from mockdynamo.core import writes
from mockdynamo.core.call import Call
from mockdynamo.core.engine import Engine
from mockdynamo.core.events import Event
from mockdynamo.core.jobs import Job, one_slice, rest_of
from mockdynamo.core.views import Source, Table, Version
from mockdynamo.errors import Throttled
from mockdynamo.features.global_tables.groups import Groups, replication_of
from mockdynamo.features.global_tables.inbox import Inbox, Write
from mockdynamo.protocol.requests import Request
from mockdynamo.protocol.traits import Traits
from mockdynamo.schema.keys import SPACE_BYTES
from mockdynamo.settings import Settings
from mockdynamo.values import Item

OPERATION = "ReplicatedWrite"  # as usage shows it

_TRAITS = Traits(writes=True, by_service=True)
_NO_REQUEST = Request("", "", b"")
_WRITES_PER_TIMER = 100  # a backlog takes several, between which a server can answer others
_MILLISECOND = SECOND // 1_000


class Seed(Job, tag="Seed", kw_only=True):
    """Give a new replica the items of `table`. Its inbox waits meanwhile, and has all that this may miss."""

    fills: int = 0
    cursor: bytes = b""


class Arrival(NamedTuple):
    at: int
    number: int  # of the write


class Replicator:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._groups = engine.part(Groups)
        self._inboxes: dict[int, Inbox] = {}  # by their tables' spaces
        self.last_number = 0
        self.cut_off: set[str] = set()
        # If set, it is asked how much longer each write takes to reach a replica.
        self.extra_lag: Callable[[Table], int] | None = None
        self.expecting: Event[[]] = Event()  # the next arrival at some replica may have changed
        engine.jobs.define(Seed, self._seed)
        engine.events.loading.listen(lambda now: self._inboxes.clear())
        engine.events.table_opened.listen(self._open)
        engine.events.table_changed.listen(self._close)
        engine.events.settings_changed.listen(self._obey_lag)

    def waiting(self, table: Table) -> dict[str, int]:
        """How many writes are on their way to a replica, from each region."""
        return self._inboxes[table.space].counts()

    def next_arrivals(self) -> dict[tuple[str, str], Arrival]:
        """For each replica that a write is on its way to and can reach, by its region and name."""
        arrivals = {}
        for space, inbox in self._inboxes.items():
            table, at = self._table(space), self._engine.timers.deadline(("replication", space))
            if at != NEVER and (place := inbox.first(self._unreachable(table))):
                arrivals[table.definition.region, table.name] = Arrival(at, place[1])
        return arrivals

    def set_cut_off(self, regions: set[str], now: int) -> None:
        self.cut_off = regions
        for space in self._inboxes:
            self._wake(space, now)

    def fill(self, replica: Table, source: Table, now: int) -> None:
        """A new replica is to have the source's items, and the writes that the source is still waiting for."""
        for number, write in list(self._inboxes[source.space].writes()):
            if not write.is_lost:
                self._inboxes[replica.space].add(number, write, self._due(now, write))
        self._engine.jobs.add(Seed(table=source.space, fills=replica.space))

    def deliver(self, table: Table, now: int, due_by: int, most: int = NEVER) -> Throttled | None:
        """Apply and pay for the writes that can reach the replica. Gives the refusal that stopped that, if any."""
        engine, inbox, region = self._engine, self._inboxes[table.space], table.definition.region
        unreachable = self._unreachable(table)
        for _ in range(most):
            if not (place := inbox.first(unreachable)) or place[0] > due_by:
                break
            row, write = inbox.read(place[1])
            change = self._change(table, write)
            receipt = Receipt(now, OPERATION, region, [], _TRAITS, caller="replication")
            try:
                Call(engine, _NO_REQUEST, region, now, receipt, True, 0).charge(writes.charges(change))
                if table.billing:
                    receipt.vector_charges = tuple(table.billing.charges(change.old, change.new))
            except Throttled as refusal:
                receipt.error = refusal.code
                inbox.not_before = now + _time_to_recover(receipt)
                return refusal
            finally:
                engine.meter.record(receipt)
            inbox.take(place[1], row, write)
            writes.apply(engine, change, now, Source.REPLICA)
            if not replication_of(table).is_strong:
                latency = Sample.of(max(now - write.at, 0) / _MILLISECOND)
                receiver = (("ReceivingRegion", region),)
                engine.series.note(write.region, table.name, "ReplicationLatency", now, latency, receiver)
        return None

    def _open(self, table: Table, now: int) -> None:
        if replication := table.definition.replication:
            if table.space not in self._inboxes:
                inbox = Inbox(self._engine.rows, replication.inbox, partial(self._due, now))
                self._inboxes[table.space] = inbox
                self.last_number = max(self.last_number, inbox.last_number)
            if not replication.is_leaving:
                table.watchers.append(send := partial(self._send, table))
                table.rewrite_watchers.append(send)
            self._wake(table.space, now)

    def _close(self, before: Table | None, after: Table | None, now: int) -> None:
        """A table that stops being a replica keeps the writes that could still reach it."""
        if before is None or before.definition.replication is None or (after and after.definition.replication):
            return
        unreachable = self._unreachable(before)
        inbox = self._inboxes.pop(before.space)
        while after and (place := inbox.first(unreachable)):
            row, write = inbox.read(place[1])
            inbox.take(place[1], row, write)
            writes.apply(self._engine, self._change(after, write), now, Source.REPLICA)
        self._engine.timers.cancel(("replication", before.space))
        self._engine.catalogue.discard(replication_of(before).inbox, before.space)

    def _obey_lag(self, before: Settings, now: int) -> None:
        if longer_by := nanoseconds(self._engine.settings.replication_lag) - nanoseconds(before.replication_lag):
            for space, inbox in self._inboxes.items():
                inbox.put_off(longer_by)
                self._wake(space, now)

    def _due(self, now: int, write: Write) -> int:
        """A snapshot's write may be from a clock that was ahead."""
        return min(write.at, now) + nanoseconds(self._engine.settings.replication_lag)

    def _send(
        self, table: Table, key: bytes, old: Version | None, new: Version | None, source: Source, now: int
    ) -> None:
        if source is Source.REPLICA:
            return
        self.last_number = number = self.last_number + 1
        item = Raw(encode(new.item if new else None))
        write = Write(table.definition.region, now, key[SPACE_BYTES:], new.size if new else 0, item)
        self._inboxes[table.space].overrule(write.key, number)
        for other in self._groups.others(table.definition):
            inbox = self._inboxes[other.space]
            if source is Source.SET_UP:  # free, and at once
                inbox.overrule(write.key, number)
                writes.apply(self._engine, self._change(other, write), now, Source.REPLICA)
            else:
                due = self._due(now, write) + (self.extra_lag(other) if self.extra_lag else 0)
                if replication_of(table).is_strong:  # its writes keep their order
                    due = max(due, inbox.last_due)
                inbox.add(number, write, due)
                self._set_timer(other)

    def _change(self, table: Table, write: Write) -> writes.Change:
        """A write that has lost is paid for like one whose condition failed."""
        key = table.keys.prefix + write.key
        change = writes.plan(self._engine, writes.Check(table, key))
        if not write.is_lost:
            item: Item | None = decode(write.item)
            change.new = None if item is None else table.version(item, write.size, key)
        return change

    def _unreachable(self, table: Table) -> set[str]:
        """The regions whose writes cannot come. A strongly consistent write is in a second region already."""
        if table.definition.region in self.cut_off:
            return set(self._inboxes[table.space].counts())
        return set() if replication_of(table).is_strong else self.cut_off

    def _table(self, space: int) -> Table:
        table = self._engine.catalogue.by_space(space)
        assert table
        return table

    def _wake(self, space: int, now: int) -> None:
        """What is overdue arrives now, not in the past."""
        self._inboxes[space].not_before = now
        self._set_timer(self._table(space))

    def _set_timer(self, table: Table) -> None:
        inbox, timer = self._inboxes[table.space], ("replication", table.space)
        if place := inbox.first(self._unreachable(table)):
            self._engine.timers.set(
                timer, max(place[0], inbox.not_before), partial(self._run_timer, table.space), changes_items=True
            )
            self.expecting.tell()

    def _run_timer(self, space: int, now: int) -> None:
        if any(isinstance(job, Seed) and job.fills == space for job in self._engine.jobs.queue.values()):
            return  # the job wakes it
        table = self._table(space)
        self.deliver(table, now, due_by=now, most=_WRITES_PER_TIMER)
        self._set_timer(table)
        self.release_leavers(table, now)

    def release_leavers(self, table: Table, now: int) -> None:
        """A replica that is being disassociated goes once the others have all its writes."""
        for member in self._groups.members(table.definition):
            if replication_of(member).is_leaving:
                others = self._groups.others(member.definition)
                if not any(member.definition.region in self.waiting(other) for other in others):
                    self._groups.save_alone(replace(member.definition, replication=None), now)
                return

    def _seed(self, job: Seed) -> bool:
        engine = self._engine
        if (table := engine.catalogue.by_space(job.fills)) is None:
            return True
        unwatched, now = copy(table), engine.clock.now()
        unwatched.watchers = unwatched.rewrite_watchers = []  # its stream starts with what comes after the copy
        rows = one_slice(engine.rows.read("items", rest_of(job.table, job.cursor)))
        for key, size, body in rows:
            write = Write("", now, key[SPACE_BYTES:], size, Raw(body))
            writes.apply(engine, self._change(unwatched, write), now, Source.REPLICA)
            job.cursor = key + b"\x00"
        if not rows and table.definition.replication:
            self._wake(table.space, now)
        return not rows


def _time_to_recover(refused: Receipt) -> int:
    """A second, or as long as the buckets that refused need to pay off their debt."""
    charge = next(charge for charge in refused.charges if charge.cause)
    limits = charge.lane.limits
    buckets = limits.partitions[limits.partition(charge.key)]
    return nanoseconds(max(1, *(-bucket.balance(refused.at) / bucket.units for bucket in buckets)))
