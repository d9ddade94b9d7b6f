"""Backups. Each is a space of its own, filled by a job, with the definition that its table had."""

from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from mockdynamo.clock import DAY
from mockdynamo.core.engine import Engine
from mockdynamo.core.jobs import Job, one_slice, rest_of
from mockdynamo.core.views import Table
from mockdynamo.schema.definitions import TableDefinition, TagsAndPolicy
from mockdynamo.schema.keys import SPACE_BYTES, space_prefix

_KIND = "backup"
_DELETED_TABLE_RETENTION = 35 * DAY


class Backup(Struct, frozen=True, kw_only=True):
    name: str
    space: int
    created: int
    table: TableDefinition
    count: int
    size: int
    expires: int | None = None  # only the system's own backups do

    @property
    def id(self) -> str:
        """Sorts by age."""
        return f"{self.created // 1_000_000:014}-{self.space:08x}"

    @property
    def arn(self) -> str:
        return f"{self.table.arn}/backup/{self.id}"

    @property
    def type(self) -> str:
        return "USER" if self.expires is None else "SYSTEM"


class Copy(Job, tag="Copy", kw_only=True):
    """Copy the items that `table` had at a position in history: to make a backup, or to restore a table."""

    reads_history: ClassVar[bool] = True

    fills: int = 0
    position: int
    cursor: bytes = b""


class Backups:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.by_arn: dict[str, Backup] = {}
        engine.jobs.define(Copy, self._copy)
        engine.events.loading.listen(self._load)
        engine.events.table_opened.listen(_keep_history)
        engine.events.table_changed.listen(self._keep_deleted)

    def take(self, table: Table, name: str, now: int, expires: int | None = None) -> Backup:
        engine = self._engine
        backup = Backup(
            name=name,
            space=engine.catalogue.new_space(),
            created=now,
            table=replace(table.definition, transitions=(), tags_and_policy=TagsAndPolicy()),
            count=table.totals.count,
            size=table.totals.size,
            expires=expires,
        )
        engine.documents.save(_KIND, str(backup.space), backup)
        self._install(backup)
        engine.jobs.add(Copy(table=table.space, fills=backup.space, position=engine.history.position()))
        return backup

    def delete(self, backup: Backup) -> None:
        del self.by_arn[backup.arn]
        self._engine.documents.delete(_KIND, str(backup.space))
        self._engine.catalogue.discard(backup.space, backup.space)

    def _load(self, now: int) -> None:
        self.by_arn = {}
        for backup in self._engine.documents.all(_KIND, Backup).values():
            self._install(backup)

    def _keep_deleted(self, before: Table | None, after: Table | None, now: int) -> None:
        """What AWS does when a table with point-in-time recovery is deleted."""
        if before and before.is_serving and before.definition.recovery and after and after.definition.pending("delete"):
            self.take(before, f"{before.name}$DeletedTableBackup", now, expires=now + _DELETED_TABLE_RETENTION)

    def _copy(self, job: Copy) -> bool:
        engine, span = self._engine, rest_of(job.table, job.cursor)
        rows = one_slice(engine.history.rewind(engine.rows.read("items", span), span, job.position))
        prefix, totals = space_prefix(job.fills), engine.catalogue.totals(job.fills)
        for key, size, body in rows:
            engine.rows.insert_item(prefix + key[SPACE_BYTES:], size, body)
            engine.rows.add_to(totals, 1, size)
            job.cursor = key + b"\x00"
        return not rows

    def _install(self, backup: Backup) -> None:
        self.by_arn[backup.arn] = backup
        if backup.expires is not None:
            self._engine.timers.set((_KIND, backup.space), backup.expires, lambda _: self.delete(backup))


def _keep_history(table: Table, now: int) -> None:
    if recovery := table.definition.recovery:
        table.history_kept = recovery.since, recovery.days * DAY
