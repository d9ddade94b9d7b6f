"""All the state of one mockdynamo. It takes no lock of its own: `service` guards it."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from typing import Any, TypeVar

from mockdynamo.capacity.meter import Meter
from mockdynamo.capacity.series import Series
from mockdynamo.capacity.trace import Trace
from mockdynamo.capacity.usage import Usage
from mockdynamo.clock import MINUTE, SECOND, Clock, from_datetime, nanoseconds
from mockdynamo.core.catalogue import Catalogue, count_ahead
from mockdynamo.core.errands import Errands
from mockdynamo.core.events import Events
from mockdynamo.core.file_time import FileTime
from mockdynamo.core.interceptors import Intercept
from mockdynamo.core.jobs import SLICE_ROWS, Jobs, Purge, TrimHistory
from mockdynamo.core.lag import ReadLag
from mockdynamo.core.timers import Timers
from mockdynamo.core.views import Table
from mockdynamo.schema.keys import space_prefix
from mockdynamo.schema.ranges import prefixed
from mockdynamo.settings import Settings
from mockdynamo.storage.database import Database, open_snapshot
from mockdynamo.storage.documents import Documents
from mockdynamo.storage.history import History
from mockdynamo.storage.rows import Rows

P = TypeVar("P")

_TIDY_EVERY = 10 * MINUTE


class Engine:
    exclusive: Callable[[], AbstractContextManager["Engine"]]  # the service's lock, for a `Later` that needs it again

    def __init__(self, settings: Settings, parts: Sequence[Callable[["Engine"], object]]) -> None:
        """`parts` are the classes that hold the features' state. Each is made at start, and again by a reset."""
        self.settings = settings
        self._part_classes = parts
        self.database = Database(None if settings.in_memory else settings.db)
        self.documents = Documents(self.database.connection)
        self.rows = Rows(self.database.connection)
        self.timers = Timers()
        self.errands = Errands(self.after_commit)
        self.slow_imports: set[str] = set()  # modules that a request may soon need, for a server to import on a thread
        self.meter = Meter()
        self.meter.ledgers.append(lambda receipts: self.usage.add(receipts))
        self.meter.ledgers.append(lambda receipts: self.series.add(receipts))
        self._file_time = FileTime(self.documents)
        self._after_commit: list[Callable[[], object]] = []
        with self.database.opening():
            self.history = History(self.database.connection)
            self.read_lag = ReadLag(self.database.connection, self.timers)
            self._begin()

    def part(self, kind: type[P]) -> P:
        """A feature's state, by its class."""
        part: P = self._parts[kind]
        return part

    def now(self) -> int:
        """The time for a request. During a paused jump, that is as far as the jump has come."""
        return self.timers.paused_at or self.clock.now()

    @property
    def trace(self) -> Trace:
        """The latest requests, up to date."""
        self.meter.settle()
        return self.meter.traces[self]

    def start_trace(self) -> None:
        self.meter.traces[self] = Trace(self.clock.started)

    def reset(self) -> None:
        """No tables, faults or usage, and the clock as it started. The settings stay."""
        self.meter.settle()
        self.rows.forget()
        self.database.clear()
        self.read_lag.forget()
        self.database.connection.commit()
        self._begin()

    def restore(self, image: bytes) -> None:
        with closing(self.prepare_snapshot(image)) as snapshot:
            self.replace_data(snapshot)

    def prepare_snapshot(self, image: bytes) -> sqlite3.Connection:
        """The half of a restore that can refuse, and needs no lock."""
        with open_snapshot(image) as snapshot:
            History(snapshot).end_by(self.clock.now())  # the snapshot's clock may have been ahead
            count_ahead(snapshot)
        return snapshot

    def replace_data(self, snapshot: sqlite3.Connection) -> None:
        """Take a prepared snapshot's data, with full buckets. The clock, faults and usage stay."""
        self.database.replace_with(snapshot)
        self._take_up_data()

    def copy_data(self, original: "Engine") -> None:
        """The same for the data of an engine whose lock is held, which need not be checked or counted."""
        self.database.replace_with(original.database.connection)
        self.history.end_by(self.clock.now())
        original.catalogue.save_totals(self.documents)
        self._take_up_data()

    def configure(self, settings: Settings) -> None:
        before, self.settings = self.settings, settings
        self._obey_settings()
        now = self.clock.now()
        self.catalogue.configure(settings, now)
        self.events.settings_changed.tell(before, now)

    def after_commit(self, action: Callable[[], object]) -> None:
        """For an effect outside the database, which must not happen if this transaction is rolled back."""
        self._after_commit.append(action)

    @property
    def has_to_commit(self) -> bool:
        return self.database.connection.in_transaction or bool(self._after_commit)

    def commit(self) -> None:
        if (now := self.clock.now()) < self._file_time.saved_until:
            self.rows.commit()
        else:
            self._commit_with_time(now)
        while self._after_commit:
            self._after_commit.pop(0)()

    def roll_back(self) -> None:
        """Undo the transaction, and rebuild all that mirrors the database. Buckets keep their credit."""
        self._after_commit.clear()
        self.rows.roll_back()
        self._load(is_rollback=True)

    def save_time(self) -> None:
        """Also the least of writes, by which to learn whether the disk has room again."""
        self._file_time.save_ahead_of(self.clock.now())

    def close(self) -> None:
        try:
            if self.database.path:
                self.catalogue.save_totals(self.documents)
                self._file_time.save(self.clock.now())
                self.database.connection.commit()
        finally:
            self.database.close()

    def _begin(self) -> None:
        self.clock = Clock(self._file_time.start(self._wanted_start()))
        self._obey_settings()
        self.usage = Usage(self.clock.started, self.clock.started)
        self.series = Series(self.clock.started, self.meter.settle)
        self.interceptors: list[Intercept] = []  # a feature is here only while it may have something to do
        self.start_trace()
        self.events = Events()
        self.events.table_tuned.listen(self._note_rates)
        self.events.table_changed.listen(self._start_usage_afresh)
        self.jobs = Jobs(self.documents)
        self.jobs.define(Purge, self._purge)
        self.jobs.define(TrimHistory, lambda job: self.history.trim(job.before, SLICE_ROWS))
        self.catalogue = Catalogue(
            self.settings, self.clock, self.documents, self.rows, self.timers, self.jobs, self.events, self.after_commit
        )
        self._parts: dict[object, Any] = {}
        for kind in self._part_classes:
            self._parts[kind] = kind(self)
        self._load()
        self.commit()

    def _take_up_data(self) -> None:
        self.rows.forget()
        self.read_lag.forget()
        self._load()
        self.commit()

    def _wanted_start(self) -> int:
        if self.settings.clock_start:
            return from_datetime(self.settings.clock_start)
        # A simulated clock starts on a whole second, so that whole-second timestamps repeat too.
        precision = SECOND if self.settings.clock == "simulated" else 1_000
        return time.time_ns() // precision * precision

    def _load(self, is_rollback: bool = False) -> None:
        self.loaded_at = now = self.clock.now()
        self._file_time.saved_until = 0
        self.timers.clear()
        self.errands.forget()
        self.jobs.load()
        self.events.loading.tell(now)
        self.catalogue.load(now, is_rollback)
        self.series.keep_only(((table.definition.region, table.name) for table in self.catalogue.all()), now)
        self.timers.set("tidy", now + _TIDY_EVERY, self._tidy)

    def _commit_with_time(self, now: int) -> None:
        connection = self.database.connection
        has_written = connection.in_transaction
        try:
            self._file_time.save_ahead_of(now)
            self.rows.commit()
        except sqlite3.Error:
            if has_written:
                raise
            connection.rollback()  # a full disk does not stop a read
            self._file_time.saved_until = 0

    def _obey_settings(self) -> None:
        settings = self.settings
        self.read_lag.set_duration(nanoseconds(settings.read_lag))
        if settings.clock == "real":
            self.clock.retune(settings.clock_speed, 0)
        else:
            self.clock.retune(0, settings.request_latency)

    def _note_rates(self, table: Table, now: int) -> None:
        views = [] if table.definition.status == "DELETING" else [table, *table.indexes.values()]
        rates = {lane.payer: lane.limits.rate for view in views for lane in (view.reads, view.writes)}
        self.series.provide(table.definition.region, table.name, rates, now)

    def _start_usage_afresh(self, before: Table | None, after: Table | None, _now: int) -> None:
        """A new table is not to inherit the record of a deleted one that had its name."""
        if after and not before:
            self.meter.settle()
            self.usage.close_accounts(after.definition.region, after.name)

    def _purge(self, job: Purge) -> bool:
        start, stop = prefixed(space_prefix(job.space))
        return self.rows.purge((start, stop if job.below is None else start + job.below), SLICE_ROWS)

    def _tidy(self, _deadline: int) -> None:
        """It goes by the present, so a long jump costs one round."""
        now = self.clock.now()
        self.events.tidying.tell(now)
        if not self.jobs.need_history():
            kept = filter(None, (table.history_kept for table in self.catalogue.all()))
            self.jobs.add(TrimHistory(before=min((max(since, now - span) for since, span in kept), default=now)))
        self.timers.set("tidy", now + _TIDY_EVERY, self._tidy)
