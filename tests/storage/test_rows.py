import sqlite3
from random import Random

import pytest

from mockdynamo import MockDynamo
from mockdynamo.storage import rows as rows_module
from mockdynamo.storage.database import Database
from mockdynamo.storage.rows import Rows, Totals


@pytest.fixture
def connection():
    database = Database(None)
    yield database.connection
    database.close()


def test_a_row_by_key_is_always_what_the_database_holds(connection, monkeypatch):
    monkeypatch.setattr(rows_module, "_MOST_RECENT", 5)
    rows, random = Rows(connection), Random(1)
    for _ in range(3000):
        key, body = bytes([random.randrange(8)]), random.randbytes(random.choice([1, 10, 3000]))
        stored = rows.item(key)
        assert stored == connection.execute("SELECT id, size, body FROM items WHERE key = ?", (key,)).fetchone()
        if random.random() < 0.02:
            rows.purge((b"\x02", b"\x06"), 2)
        elif stored is None:
            rows.insert_item(key, len(body), body)
        elif random.random() < 0.3:
            rows.delete_item(key, stored[0])
        else:
            rows.update_item(key, stored[0], len(body), body)
        assert len(rows._recent) <= 5


def test_a_row_just_written_is_read_with_no_query(connection):
    rows, statements = Rows(connection), []
    item_id = rows.insert_item(b"key", 4, b"body")
    connection.set_trace_callback(statements.append)
    assert rows.item(b"key") == (item_id, 4, b"body")
    assert statements == []


def test_a_write_that_fails_is_not_remembered(connection):
    rows = Rows(connection)
    item_id = rows.insert_item(b"key", 3, b"old")
    connection.execute("PRAGMA query_only = ON")
    with pytest.raises(sqlite3.OperationalError):
        rows.update_item(b"key", item_id, 3, b"new")
    assert rows.item(b"key") == (item_id, 3, b"old")


def test_a_rollback_takes_back_what_was_added_to_totals_since_the_last_commit(connection):
    rows, totals = Rows(connection), Totals()
    for key, end in (b"kept", rows.commit), (b"undone", rows.roll_back), (b"too", rows.roll_back):
        rows.insert_item(key, len(key), key)
        rows.add_to(totals, 1, len(key))
        end()
    assert (totals, rows.item(b"undone")) == (Totals(1, 4), None)


def test_reads_forget_what_a_restore_or_a_reset_undid():
    with MockDynamo() as dynamo:
        key, table = {"id": "a"}, dynamo.resource().Table("things")
        dynamo.create_table("things")
        table.put_item(Item=key | {"n": 1})
        snapshot = dynamo.snapshot()
        table.put_item(Item=key | {"n": 2})
        dynamo.restore(snapshot)
        assert table.get_item(Key=key)["Item"]["n"] == 1
        dynamo.reset()
        dynamo.create_table("things")
        assert "Item" not in table.get_item(Key=key)
