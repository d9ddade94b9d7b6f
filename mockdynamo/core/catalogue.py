"""The tables of every region. Saving a definition is the one way to change a table: the rest follows from it."""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.json import decode
from msgspec.structs import replace

from mockdynamo.capacity.lanes import Kind, Limits, partition_count
from mockdynamo.clock import SECOND, Clock
from mockdynamo.core.events import Events
from mockdynamo.core.jobs import Backfill, Job, Jobs, Purge, one_slice, rest_of
from mockdynamo.core.timers import Timers
from mockdynamo.core.views import Table, View
from mockdynamo.protocol.arns import bare_name
from mockdynamo.schema.definitions import NEW, TableDefinition, Throughput
from mockdynamo.schema.lifecycle import AWS_SECONDS, completed
from mockdynamo.settings import Settings
from mockdynamo.storage.documents import Documents
from mockdynamo.storage.rows import Rows, Totals

log = logging.getLogger("mockdynamo")

_KIND = "table"
_TOTALS = "totals"


class Catalogue:
    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        documents: Documents,
        rows: Rows,
        timers: Timers,
        jobs: Jobs,
        events: Events,
        after_commit: Callable[[Callable[[], object]], None],
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._documents = documents
        self._rows = rows
        self._timers = timers
        self._jobs = jobs
        self._events = events
        self._after_commit = after_commit
        self._limits: dict[tuple[int, Kind], Limits] = {}
        self._totals: defaultdict[int, Totals] = defaultdict(Totals)
        self._by_name: dict[tuple[str, str], Table] = {}
        self._by_space: dict[int, Table] = {}
        jobs.define(Backfill, self._backfill)

    def load(self, now: int, is_rollback: bool) -> None:
        """Read the definitions from storage. A rollback keeps the buckets and the totals."""
        saved = self._documents.all(_TOTALS, dict[int, Totals]).get("")
        if saved is not None:
            self._documents.delete(_TOTALS, "")  # the first write would make them wrong
        if not is_rollback:
            self._limits = {}
            self._totals = defaultdict(Totals, self._rows.totals() if saved is None else saved)
        self._by_name, self._by_space = {}, {}
        for definition in self._documents.all(_KIND, TableDefinition).values():
            self._open(definition, now)

    def configure(self, settings: Settings, now: int) -> None:
        self._settings = settings
        for table in self.all():
            self.tune(table, now)

    def find(self, region: str, name_or_arn: str) -> Table | None:
        if table := self._by_name.get((region, name_or_arn)):
            return table
        table = self._by_name.get((region, bare_name(name_or_arn)))
        return table if table and table.definition.arn == name_or_arn else None

    def hint_at_other_regions(self, region: str, name: str) -> None:
        if others := sorted(where for where, other in self._by_name if other == name and where != region):
            log.warning("Table %s is not in %s, where the request went, but in %s", name, region, ", ".join(others))

    def by_space(self, space: int) -> Table | None:
        return self._by_space.get(space)

    def all(self) -> Iterable[Table]:
        return self._by_name.values()

    def in_region(self, region: str) -> list[Table]:
        return [table for table in self.all() if table.definition.region == region]

    def totals(self, space: int) -> Totals:
        return self._totals[space]

    def save_totals(self, documents: Documents) -> None:
        """On closing, or in a copy, to spare the next `load` from counting."""
        documents.save(_TOTALS, "", self._totals)

    def new_space(self) -> int:
        return self._documents.next_number("space")

    def save(self, definition: TableDefinition, now: int, filled_by: Job | None = None) -> Table:
        """Create or change a table. `filled_by` gives a new one its items."""
        definition = self._placed(definition)
        before = self._by_space.get(definition.space)
        self._documents.save(_KIND, str(definition.space), definition)
        table = self._open(definition, now)
        self._events.table_changed.tell(before, table, now)

        had = {index.space for index in before.derived} if before else set()
        has = {index.space for index in table.derived}
        for space in had - has:
            self.discard(space, table.space)
        if filled_by:
            self._jobs.add(filled_by)
        if before or filled_by:
            for space in sorted(has - had):
                self._jobs.add(Backfill(table=table.space, fills=space))
        return table

    def remove(self, table: Table, now: int) -> None:
        del self._by_name[table.definition.region, table.name], self._by_space[table.space]
        self._documents.delete(_KIND, str(table.space))
        self._timers.cancel(("transition", table.space))
        self._events.table_changed.tell(table, None, now)
        for space in [index.space for index in table.derived] + [table.space]:
            self.discard(space, table.space)

    def discard(self, space: int, owner: int) -> None:
        """Free a space, once the jobs on `owner` that came before are done."""
        self._limits.pop((space, "read"), None)
        self._limits.pop((space, "write"), None)
        self._jobs.add(Purge(table=owner, space=space))
        self._after_commit(partial(self._totals.pop, space, None))

    def tune(self, table: Table, now: int) -> None:
        """Fit the buckets to the table's throughput and size, and to the settings."""
        views: list[tuple[View, Throughput]] = [(table, table.definition.throughput)]
        views += [(i, i.definition.throughput) for i in table.indexes.values() if not i.definition.is_local]
        burst = self._settings.burst_seconds
        for view, throughput in views:
            partitions = partition_count(throughput, view.totals.size)
            view.reads.limits.tune(throughput.read, partitions, burst, now)
            view.writes.limits.tune(throughput.write, partitions, burst, now)
        self._events.table_tuned.tell(table, now)

    def _placed(self, table: TableDefinition) -> TableDefinition:
        """With a space for each new part. That is a write, so it comes after all that can refuse."""
        indexes = tuple(replace(i, space=self.new_space()) if i.space == NEW else i for i in table.indexes)
        table = replace(table, indexes=indexes)
        for complete in self._events.completers:
            table = complete(table)
        return replace(table, space=self.new_space()) if table.space == NEW else table

    def _open(self, definition: TableDefinition, now: int) -> Table:
        table = Table(definition, self._limits_of, self.totals)
        self._by_name[definition.region, definition.name] = self._by_space[definition.space] = table
        self.tune(table, now)
        self._events.table_opened.tell(table, now)

        timer = ("transition", definition.space)
        self._timers.cancel(timer)
        if definition.transitions:
            # A snapshot may come from a clock that was ahead. Its changes must not wait for this one to catch up.
            longest = max(AWS_SECONDS.values()) * SECOND if self._settings.status_delays == "aws" else 0
            due = min(now + longest, *(transition.at for transition in definition.transitions))
            self._timers.set(timer, due, partial(self._complete, table))
        return table

    def _complete(self, table: Table, now: int) -> None:
        first = min(table.definition.transitions, key=lambda transition: transition.at)
        if definition := completed(table.definition, first):
            self.save(definition, now)
        else:
            self.remove(table, now)

    def _backfill(self, job: Backfill) -> bool:
        table = self.by_space(job.table)
        index = next((index for index in table.derived if index.space == job.fills), None) if table else None
        if table is None or index is None:
            return True
        rows = one_slice(self._rows.items_with_ids(rest_of(job.table, job.cursor)))
        for key, size, body, item_id in rows:
            index.replace_entry(self._rows, item_id, None, index.entry(decode(body), size, key))
            job.cursor = key + b"\x00"
        if not rows:
            self._events.index_filled.tell(table, index, self._clock.now())
        return not rows

    def _limits_of(self, space: int, kind: Kind) -> Limits:
        return self._limits.setdefault((space, kind), Limits(kind))


def count_ahead(snapshot: sqlite3.Connection) -> None:
    """Spare the catalogue that loads this database from counting."""
    Documents(snapshot).save(_TOTALS, "", Rows(snapshot).totals())
