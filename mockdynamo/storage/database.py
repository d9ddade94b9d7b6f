"""The database file: its format, opening it safely, and copying it whole.

Only `Database.connection` may write or checkpoint. Before 3.51.3, SQLite can lose commits and corrupt the file if one
connection starts a checkpoint while another commits: https://sqlite.org/wal.html#walresetbug. Others may read.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from msgspec import DecodeError

from mockdynamo.errors import UserError
from mockdynamo.storage.migrations import FORMAT_VERSION, migrate

APPLICATION_ID = int.from_bytes(b"mDYN")
LEAST_SQLITE = (3, 27, 0)  # the first with VACUUM INTO

# `items` has a rowid because SQLite reads a whole row to compare a WITHOUT ROWID key, and an item can be 400 KB.
# An entry has a body of its own only if its index projects a part of the item; otherwise it points at the item.
_TABLES = {
    "documents": "(kind TEXT, name TEXT, body BLOB NOT NULL, PRIMARY KEY (kind, name))",
    "items": "(id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, body BLOB NOT NULL)",
    "entries": "(key BLOB PRIMARY KEY, item INTEGER NOT NULL, size INTEGER, body BLOB) WITHOUT ROWID",
    "history": "(id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER, key BLOB, size INTEGER, body BLOB)",
}
_SCHEMA = f"""
    BEGIN;
    {"".join(f"CREATE TABLE {name} {columns};" for name, columns in _TABLES.items())}
    CREATE INDEX history_by_key ON history (key);
    CREATE INDEX history_by_time ON history (at);
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_CANNOT_RESTORE = "cannot restore the snapshot"
_CACHE_KB = 64_000
_CHECKPOINT_PAGES = 16_000  # a commit that takes the log past this makes a checkpoint
_SHORT_CHECKPOINT_PAGES = 3_000
_SMALL_FILE_PAGES = 6_000


class Database:
    """One connection, to a file that no other process may use meanwhile, or to memory."""

    def __init__(self, path: str | None) -> None:
        _check_sqlite()
        self._checkpoints_are_short = False
        self.path = Path(path).resolve() if path else None
        with ExitStack() as resources, explained(f"cannot open the database {self.path}"):
            if self.path:
                resources.enter_context(_sole_use(self.path))
            self.connection = resources.enter_context(
                closing(sqlite3.connect(self.uri, uri=True, check_same_thread=False, timeout=1))
            )
            self._prepare()
            self._resources = resources.pop_all()

    @property
    def uri(self) -> str:
        if self.path is None:
            return "file::memory:"
        # unix-excl locks the file once, not for each transaction, and still lets this process connect again.
        return self.path.as_uri() + ("?vfs=unix-excl" if os.name == "posix" else "")

    @property
    def log_path(self) -> Path:
        return Path(f"{self.path}-wal")

    @contextmanager
    def opening(self) -> Iterator[None]:
        """For the first reads and writes. If they fail, the file is let go, and one line says why."""
        with ExitStack() as on_failure, explained(f"cannot open the database {self.path}"):
            on_failure.callback(self.close)
            yield
            on_failure.pop_all()

    def close(self) -> None:
        self._resources.close()

    def checkpoint(self) -> None:
        """Move the write-ahead log into the file."""
        self.connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def keep_checkpoints_short(self, has_job: bool) -> None:
        """Requests wait while one writes each page that changed. In a job, or in a large file, few change twice."""
        short = has_job or self.connection.execute("PRAGMA page_count").fetchone()[0] > _SMALL_FILE_PAGES
        if short != self._checkpoints_are_short:
            self._checkpoints_are_short = short
            pages = _SHORT_CHECKPOINT_PAGES if short else _CHECKPOINT_PAGES
            self.connection.execute(f"PRAGMA wal_autocheckpoint = {pages}").fetchall()

    def clear(self) -> None:
        for name in _TABLES:
            self.connection.execute(f"DELETE FROM {name}")

    def image(self) -> bytes:
        """The whole database, as the bytes of a file."""
        _check_images(self.connection)
        return self.connection.serialize()

    def replace_with(self, snapshot: sqlite3.Connection) -> None:
        """In one transaction."""
        with explained(_CANNOT_RESTORE):
            snapshot.backup(self.connection)

    def _prepare(self) -> None:
        connection = self.connection
        is_new = not (self.path and (_layout(connection) or _value(connection, "PRAGMA application_id")))
        if not is_new:
            _check_format(connection, str(self.path))
        if self.path:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
            connection.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
            connection.execute(f"PRAGMA journal_size_limit = {_CHECKPOINT_PAGES * 4096}")
        # Debian's SQLite overwrites what is deleted unless told not to.
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("PRAGMA temp_store = MEMORY")
        if self.path is None and hasattr(connection, "serialize"):
            # Every test makes one, and to copy the schema is quicker than to run it.
            with _empty() as empty:
                empty.backup(connection)
        elif is_new:
            connection.executescript(_SCHEMA)
        else:
            migrate(connection)  # it always writes, so a read-only file is refused now and not at the first request


@contextmanager
def open_snapshot(image: bytes) -> Iterator[sqlite3.Connection]:
    """A checked copy in memory, in the present format. Unless the block fails, it is committed and stays open."""
    with ExitStack() as on_failure, explained(_CANNOT_RESTORE), _empty() as empty:
        snapshot = on_failure.enter_context(closing(sqlite3.connect(":memory:", check_same_thread=False)))
        # Bytes 18 and 19 say whether the file had a write-ahead log, which a database in memory cannot have.
        snapshot.deserialize(image if image[18:20] == b"\x01\x01" else image[:18] + b"\x01\x01" + image[20:])
        _check_format(snapshot, "the snapshot")
        if _layout(snapshot) != _layout(empty) or _value(snapshot, "PRAGMA quick_check") != "ok":
            raise UserError("the snapshot is damaged")
        migrate(snapshot)
        yield snapshot
        snapshot.commit()
        on_failure.pop_all()


@contextmanager
def _empty() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(":memory:")) as empty:
        _check_images(empty)
        empty.deserialize(_empty_image())
        yield empty


@cache
def _empty_image() -> bytes:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(_SCHEMA)
        return connection.serialize()


@contextmanager
def _sole_use(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if path.is_dir():
        raise UserError(f"cannot open the database {path}: it is a folder")
    try:
        with FileLock(f"{path}.lock", timeout=0, thread_local=False):
            yield
    except Timeout:
        raise UserError(f"the database {path} is in use by another mockdynamo") from None


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turns a fault of the disk or the file into one line."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{failure}: {error.strerror}") from None
    except (sqlite3.Error, DecodeError) as error:
        raise UserError(f"{failure}: {error}") from None


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < LEAST_SQLITE:
        least = ".".join(map(str, LEAST_SQLITE))
        raise UserError(f"mockdynamo needs SQLite {least} or later, and this Python has {sqlite3.sqlite_version}")


def _check_images(connection: sqlite3.Connection) -> None:
    if not hasattr(connection, "serialize"):  # before 3.36, SQLite has it only if it was built to
        raise UserError(f"snapshots need SQLite 3.36.0 or later, and this Python has {sqlite3.sqlite_version}")


def _check_format(connection: sqlite3.Connection, name: str) -> None:
    if _value(connection, "PRAGMA application_id") != APPLICATION_ID:
        raise UserError(f"{name} is not a mockdynamo database")
    if (version := _value(connection, "PRAGMA user_version")) not in range(1, FORMAT_VERSION + 1):
        raise UserError(f"{name} has format {version} and this mockdynamo reads up to {FORMAT_VERSION}: upgrade it")


def _layout(connection: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(connection.execute("SELECT name, sql FROM sqlite_master"))


def _value(connection: sqlite3.Connection, query: str) -> object:
    return connection.execute(query).fetchone()[0]
