"""Items and index entries, by key and by range of keys. A write opens a transaction; the caller ends it.

What a request runs is given its blobs as bytearrays. `sqlite3` binds those at once, but for bytes it first searches for
an adapter, which costs more than the copy.

Small rows that were lately read or written by key are also kept in a dictionary, as a query is a third of a GetItem's
work. So every change to `items` goes through here, and whoever replaces the database calls `forget`.
"""

import sqlite3
from collections.abc import Iterator

from msgspec import Struct

Row = tuple[bytes, int, bytes]  # key, size, body
Stored = tuple[int, int, bytes]  # id, size, body
Span = tuple[bytes, bytes]  # start, and stop, which is excluded

_ITEM = "SELECT id, size, body FROM items WHERE key = ?"
_IN_SPAN = "key >= ? AND key < ?"
_SOURCES = {
    "items": f"SELECT key, size, body FROM items WHERE {_IN_SPAN} ORDER BY key",
    "entries": f"SELECT key, size, body FROM entries WHERE {_IN_SPAN} ORDER BY key",
    "pointers": "SELECT e.key, i.size, i.body FROM entries e CROSS JOIN items i ON i.id = e.item "
    "WHERE e.key >= ? AND e.key < ? ORDER BY e.key",
}
_MOST_RECENT = 16_384
_RECENT_BYTES = 2_048  # of one row's body
_TOTALS = """
    SELECT substr(key, 1, 4), count(*), sum(size) FROM items NOT INDEXED GROUP BY 1
    UNION ALL
    SELECT substr(key, 1, 4), count(*), sum(coalesce(size, (SELECT size FROM items WHERE id = item)))
    FROM entries GROUP BY 1
"""


class Totals(Struct, gc=False):
    """Of one space. Only `Rows.add_to` changes them, so that a rollback need not count again."""

    count: int = 0
    size: int = 0


class Rows:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # One cursor serves every statement that is done with at once: making one costs as much as a read.
        self._run = connection.cursor().execute
        self._recent: dict[bytes, Stored] = {}
        self._added: list[tuple[Totals, int, int]] = []  # in this transaction

    def item(self, key: bytes) -> Stored | None:
        if stored := self._recent.get(key):
            return stored
        if stored := self._run(_ITEM, (bytearray(key),)).fetchone():
            self._remember(key, stored)
        return stored

    def forget(self) -> None:
        self._recent.clear()

    def begin(self) -> None:
        """Optional, like `commit`: `sqlite3` has its own, but compiles them anew each time."""
        if not self._connection.in_transaction:
            self._run("BEGIN")

    def commit(self) -> None:
        if self._connection.in_transaction:
            self._run("COMMIT")
            self._added.clear()

    def roll_back(self) -> None:
        self.forget()
        while self._added:
            totals, count, size = self._added.pop()
            totals.count -= count
            totals.size -= size
        self._connection.rollback()

    def add_to(self, totals: Totals, count: int, size: int) -> None:
        totals.count += count
        totals.size += size
        self._added.append((totals, count, size))

    def insert_item(self, key: bytes, size: int, body: bytes) -> int:
        values = (bytearray(key), size, bytearray(body))
        item_id = self._run("INSERT INTO items (key, size, body) VALUES (?, ?, ?)", values).lastrowid or 0
        self._remember(key, (item_id, size, body))
        return item_id

    def update_item(self, key: bytes, item_id: int, size: int, body: bytes) -> None:
        self._run("UPDATE items SET size = ?, body = ? WHERE id = ?", (size, bytearray(body), item_id))
        self._remember(key, (item_id, size, body))

    def delete_item(self, key: bytes, item_id: int) -> None:
        self._run("DELETE FROM items WHERE id = ?", (item_id,))
        self._recent.pop(key, None)

    def put_pointer(self, key: bytes, item_id: int) -> None:
        self._run("INSERT INTO entries (key, item) VALUES (?, ?)", (bytearray(key), item_id))

    def put_entry(self, key: bytes, item_id: int, size: int, body: bytes) -> None:
        self._run("REPLACE INTO entries VALUES (?, ?, ?, ?)", (bytearray(key), item_id, size, bytearray(body)))

    def delete_entry(self, key: bytes) -> None:
        self._run("DELETE FROM entries WHERE key = ?", (bytearray(key),))

    def read(self, source: str, span: Span, forward: bool = True) -> Iterator[Row]:
        """Lazily, from `items`, from `entries` with bodies of their own, or through `pointers` to items."""
        statement = _SOURCES[source] + ("" if forward else " DESC")
        return self._connection.execute(statement, (bytearray(span[0]), bytearray(span[1])))

    def items_with_ids(self, span: Span) -> Iterator[tuple[bytes, int, bytes, int]]:
        return self._connection.execute(f"SELECT key, size, body, id FROM items WHERE {_IN_SPAN} ORDER BY key", span)

    def keys_as_stored(self, span: Span, most: int) -> list[bytes]:
        """Of the first entries in a span, in the order in which their items lie in the file."""
        first = f"SELECT key, item FROM entries WHERE {_IN_SPAN} ORDER BY key LIMIT ?"
        return [key for (key,) in self._run(f"SELECT key FROM ({first}) ORDER BY item", (*span, most))]

    def size(self, source: str, span: Span) -> int:
        return int(self._run(f"SELECT total(size) FROM ({_SOURCES[source]})", span).fetchone()[0])

    def purge(self, span: Span, most: int) -> bool:
        """Delete up to `most` items and as many entries; True if the span is now empty."""
        statements = (
            f"DELETE FROM {table} WHERE key IN (SELECT key FROM {table} WHERE {_IN_SPAN} LIMIT ?)"
            for table in ("entries", "items")
        )
        entries, items = (self._run(statement, (*span, most)).rowcount for statement in statements)
        if items:
            self.forget()
        return max(entries, items) < most

    def totals(self) -> dict[int, Totals]:
        """By space. It reads the whole database."""
        return {int.from_bytes(prefix): Totals(count, size) for prefix, count, size in self._run(_TOTALS)}

    def _remember(self, key: bytes, stored: Stored) -> None:
        if len(stored[2]) > _RECENT_BYTES:
            self._recent.pop(key, None)
            return
        if len(self._recent) == _MOST_RECENT:
            self.forget()
        self._recent[key] = stored
