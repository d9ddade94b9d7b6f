"""Deleting items when they expire.

A hidden index orders a table's items by their time to live, and a timer is set for the first of them. When it falls
due, a sweep deletes all that has expired by the present, each item as of the moment it was due.

Items that expire together lie all over the file, so deleting them in that order writes several pages for each. A sweep
does so only if a stream, a replica or a history keeps the order. Otherwise it takes many at a time, in a *round*, and
deletes them in the order in which they are stored.
"""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import ClassVar

from mockdynamo.capacity.samples import MINUTES_KEPT, Sample
from mockdynamo.clock import DAY, MINUTE, NEVER, nanoseconds, to_datetime
from mockdynamo.core import writes
from mockdynamo.core.engine import Engine
from mockdynamo.core.jobs import SLICE_ROWS, Job, one_slice
from mockdynamo.core.views import DerivedIndex, Entry, Source, Table, Version
from mockdynamo.schema.definitions import TimeToLive
from mockdynamo.schema.keys import SPACE_BYTES, space_prefix
from mockdynamo.schema.ranges import KeyRange
from mockdynamo.settings import Settings
from mockdynamo.storage.rows import Totals
from mockdynamo.values import Item

log = logging.getLogger("mockdynamo")

_OLDEST = (5 * 365 + 1) * DAY  # AWS takes an older time for a mistake, and keeps the item
_ROUND = 30_000  # items. Finding them holds up requests for as long as a slice does


class Sweep(Job, tag="Sweep", kw_only=True):
    can_be_late: ClassVar[bool] = True  # on AWS, too, an expired item can stay readable

    since: int
    until: int


class ExpiryIndex(DerivedIndex):
    """It is free of charge."""

    def __init__(self, definition: TimeToLive, totals: Totals) -> None:
        self.space = definition.space
        self.totals = totals
        self._attribute = definition.attribute
        self._prefix = space_prefix(definition.space)

    def key_at(self, moment: int) -> bytes:
        return self._prefix + max(moment, 0).to_bytes(8)

    def moment(self, key: bytes) -> int:
        return int.from_bytes(key[SPACE_BYTES : SPACE_BYTES + 8])

    def item_key(self, key: bytes) -> bytes:
        """Less its space."""
        return key[SPACE_BYTES + 8 :]

    def entry(self, item: Item, size: int, table_key: bytes) -> Entry | None:
        if (seconds := item.get(self._attribute, {}).get("N")) is None:
            return None
        moment = int(float(seconds) * 1_000) * 1_000_000
        return Entry(self.key_at(moment) + table_key[SPACE_BYTES:], size, item) if moment < NEVER else None


class Expiry:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._has_warned = False
        self._rounds: dict[int, list[bytes]] = {}  # by table: the entries that are left, last first
        self._deleted: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by table and minute, until a sweep ends
        engine.jobs.define(Sweep, self._sweep)
        engine.events.table_opened.listen(self._watch)
        engine.events.index_filled.listen(lambda table, index, now: self._schedule(table, now))
        engine.events.settings_changed.listen(self._reschedule_all)

    @property
    def _delay(self) -> int:
        return nanoseconds(self._engine.settings.ttl_delay)

    def _watch(self, table: Table, now: int) -> None:
        if definition := table.definition.time_to_live:
            index = ExpiryIndex(definition, self._engine.catalogue.totals(definition.space))
            table.watchers.append(partial(self._note_change, table, index, len(table.derived)))
            table.derived.append(index)
            table.awaited_spaces.append(index.space)
        self._schedule(table, now)

    def _note_change(
        self,
        table: Table,
        index: ExpiryIndex,
        position: int,
        key: bytes,
        old: Version | None,
        new: Version | None,
        source: Source,
        now: int,
    ) -> None:
        if new and (entry := new.entries[position]):
            expires = index.moment(entry.key)
            self._expect(table, expires, now)
            if expires <= now and not self._has_warned:
                self._warn_if_clock_is_ahead(table, expires, now)

    def _warn_if_clock_is_ahead(self, table: Table, expires: int, now: int) -> None:
        """The writer most likely went by its own clock, and does not expect the item to vanish."""
        if (present := time.time_ns()) < expires and now - present > MINUTE:
            self._has_warned = True
            log.warning(
                "An item written to table %s has already expired, since mockdynamo's clock is ahead of this machine's: "
                "it expires at %s, and the clock shows %s",
                table.name,
                *(f"{to_datetime(moment):%Y-%m-%d %H:%M:%S} UTC" for moment in (expires, now)),
            )

    def _reschedule_all(self, before: Settings, now: int) -> None:
        for table in self._engine.catalogue.all():
            self._schedule(table, now)

    def _schedule(self, table: Table, now: int) -> None:
        """Set the table's timer for the item that expires first."""
        self._engine.timers.cancel(("expiry", table.space))
        self._rounds.pop(table.space, None)
        if index := _expiry_index(table):
            span = KeyRange(index.key_at(now - _OLDEST), index.key_at(NEVER))
            if first := next(self._engine.rows.read("entries", span), None):
                self._expect(table, index.moment(first[0]), now)

    def _expect(self, table: Table, expires: int, now: int) -> None:
        if (replication := table.definition.replication) and not replication.expires_items:
            return
        timer, deadline = ("expiry", table.space), max(expires + self._delay, now)
        if deadline < self._engine.timers.deadline(timer):
            self._engine.timers.set(timer, deadline, partial(self._begin_sweep, table), changes_items=True)

    def _begin_sweep(self, table: Table, deadline: int) -> None:
        # During a jump, another replica's write may still arrive, and put off a later expiry.
        until = deadline if table.definition.replication else self._engine.clock.now()
        self._engine.jobs.add(Sweep(table=table.space, fills=table.space, since=deadline, until=until))

    def _sweep(self, job: Sweep) -> bool:
        engine = self._engine
        table = engine.catalogue.by_space(job.table)
        if table is None or (index := _expiry_index(table)) is None:
            self._rounds.pop(job.table, None)
            self._deleted.pop(job.table, None)
            return True
        minutes = [engine.series.start_of(MINUTE, at) for at, _ in one_slice(self._delete(job, table, index))]
        if minutes:
            engine.after_commit(lambda: self._deleted[table.space].update(minutes))
        else:
            engine.after_commit(partial(self._report, table))
            self._schedule(table, job.until)
        return not minutes

    def _delete(self, job: Sweep, table: Table, index: ExpiryIndex) -> Iterator[tuple[int, int]]:
        """One item each time that it is asked, and gives the moment of that and the item's size."""
        engine, delay, position = self._engine, self._delay, table.derived.index(index)
        due = KeyRange(index.key_at(job.since - _OLDEST), index.key_at(job.until - delay + 1))
        if table.history_kept or len(table.watchers) > 1:  # one watcher is `_note_change`
            keys = [key for key, _, _ in islice(engine.rows.read("entries", due), SLICE_ROWS)][::-1]
        else:
            keys = self._rounds.get(table.space) or engine.rows.keys_as_stored(due, _ROUND)[::-1]
            self._rounds[table.space] = keys
        while keys:
            key = keys.pop()
            change = writes.plan(engine, writes.Delete(table, table.keys.prefix + index.item_key(key)))
            if change.old and (entry := change.old.entries[position]) and entry.key == key:  # unless it changed since
                at = max(index.moment(key) + delay, job.since)
                writes.apply(engine, change, at, Source.SERVICE)
                yield at, entry.size

    def _report(self, table: Table) -> None:
        """Oldest first, as that is the order in which a metric forgets."""
        for minute, count in sorted(self._deleted.pop(table.space, Counter()).items())[-MINUTES_KEPT:]:
            self._engine.series.note(
                table.definition.region, table.name, "TimeToLiveDeletedItemCount", minute, Sample.of(1, count)
            )


def _expiry_index(table: Table) -> ExpiryIndex | None:
    return next((index for index in table.derived if isinstance(index, ExpiryIndex)), None)
