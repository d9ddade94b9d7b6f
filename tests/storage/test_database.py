"""The file: what survives a restart, and what happens when it cannot be used."""

import os
import resource
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial

import pytest

from mockdynamo import MockDynamo
from mockdynamo.errors import UserError
from tests.support import Server, Wire, create_table, http, refused, sized_item


@pytest.fixture
def db(tmp_path):
    return tmp_path / "my data #1?.db"


def refusal_to_start(*flags, **keywords):
    command = [sys.executable, "-m", "mockdynamo", "serve", "--port", "0", *map(str, flags)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, **keywords)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def keys(client):
    pages = client.get_paginator("scan").paginate(TableName="things", ProjectionExpression="pk")
    return {item["pk"]["S"] for page in pages for item in page["Items"]}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_what_was_acknowledged_is_there_after_a_restart(db, ending):
    with Server("--db", db) as server:
        assert f"Database: {db}" in server.banner
        client = server.client()
        create_table(client, gsi={"by-g": ("g",)})
        client.put_item(TableName="things", Item=sized_item(100, pk="a", g="x"))
        server.process.send_signal(ending)
        assert server.process.communicate(timeout=30)[1] == ""
        assert server.process.returncode == (-9 if ending == signal.SIGKILL else 0)
    with Server("--db", db) as server:
        client = server.client()
        assert client.scan(TableName="things", IndexName="by-g")["Items"] == [sized_item(100, pk="a", g="x")]
        table = client.describe_table(TableName="things")["Table"]
        assert (table["ItemCount"], table["TableSizeBytes"]) == (1, 100)
        assert table["GlobalSecondaryIndexes"][0]["IndexSizeBytes"] == 100


def test_a_second_server_on_the_same_file_is_refused_and_the_first_goes_on(db):
    with Server("--db", db) as server:
        assert "in use by another mockdynamo" in refusal_to_start("--db", db)
        create_table(server.client())


def test_a_port_in_use_is_one_line_and_makes_no_file(db):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Address already in use" in refusal_to_start("--db", db, "--port", taken.getsockname()[1])
    assert not db.exists()


def test_a_file_that_is_no_database_is_left_alone(db):
    db.write_text("my notes " * 100)
    assert "not a database" in refusal_to_start("--db", db)
    assert db.read_text() == "my notes " * 100


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("CREATE TABLE theirs (x)", "is not a mockdynamo database"),
        (f"PRAGMA application_id = {int.from_bytes(b'mDYN')}; PRAGMA user_version = 99", "has format 99"),
    ],
)
def test_a_database_that_is_not_ours_or_is_newer_is_left_alone(db, script, complaint):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)
    before = db.read_bytes()
    assert complaint in refusal_to_start("--db", db)
    assert db.read_bytes() == before


@pytest.mark.parametrize("damage", ["DROP TABLE history", "UPDATE documents SET body = x'7b' WHERE kind = 'table'"])
def test_a_damaged_database_is_one_line(db, damage):
    with MockDynamo(db=db) as dynamo:
        dynamo.create_table("things")
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(damage)
    assert "cannot open the database" in refusal_to_start("--db", db)


def test_a_folder_is_no_database(tmp_path):
    assert "it is a folder" in refusal_to_start("--db", tmp_path)


def test_a_read_only_folder_is_one_line(db):
    db.parent.chmod(0o500)
    # Root ignores permissions unless it gives up the capability to.
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*drop, sys.executable, "-m", "mockdynamo", "serve", "--port", "0", "--db", db]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (1, f"mockdynamo: cannot open the database {db}: Permission denied\n")


def test_a_full_disk_refuses_writes_clearly_and_loses_nothing(db):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    with Server("--db", db, preexec_fn=small_disk) as server:
        client, stored = server.client(), set()
        create_table(client)
        with refused("StorageFailedException", "Nothing was changed"):
            for key in map(str, range(100)):
                client.put_item(TableName="things", Item=sized_item(100_000, pk=key))
                stored.add(key)
        assert keys(client) == stored != set()
        assert client.describe_table(TableName="things")["Table"]["ItemCount"] == len(stored)
        assert "Traceback" not in server.stop()
    with Server("--db", db) as server:
        assert keys(server.client()) == stored


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_snapshot_of_a_live_server_restores_and_opens(db, tmp_path, in_memory):
    with Server(*(["--in-memory"] if in_memory else ["--db", db])) as server:
        client = server.client()
        create_table(client)
        client.put_item(TableName="things", Item={"pk": {"S": "before"}})
        image = http(f"{server.url}/_mockdynamo/snapshot", b"")[2]
        client.put_item(TableName="things", Item={"pk": {"S": "after"}})
        for damaged in (b"", b"not a snapshot", image[: len(image) // 2]):
            assert http(f"{server.url}/_mockdynamo/restore", damaged, method="POST")[0] == 400
        assert keys(client) == {"before", "after"}
        assert http(f"{server.url}/_mockdynamo/restore", image)[0] == 200
        assert keys(client) == {"before"}
    (tmp_path / "copy.db").write_bytes(image)
    with Server("--db", tmp_path / "copy.db") as server:
        assert keys(server.client()) == {"before"}


def test_one_connection_makes_every_commit_and_checkpoint(db, monkeypatch):
    """Most SQLites in use can corrupt a file if one connection checkpoints while another commits."""
    connect, statements, checkpointed = sqlite3.connect, [], threading.Semaphore(0)

    def traced(*arguments, **keywords):
        def record(statement):
            own.append(statement)
            if "wal_checkpoint" in statement:
                checkpointed.release()

        statements.append(own := [])
        connection = connect(*arguments, **keywords)
        connection.set_trace_callback(record)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    with MockDynamo(db=db) as dynamo:
        dynamo.create_table("things", "pk")
        dynamo.client().put_item(TableName="things", Item={"pk": {"S": "checkpointed"}})
        assert b"checkpointed" not in db.read_bytes()
        assert http(f"{dynamo.endpoint_url}/_mockdynamo/snapshot", b"")[0] == 200
        assert checkpointed.acquire(timeout=30)
        assert keys(dynamo.client()) == {"checkpointed"}  # which waits for the checkpoint to end
        assert b"checkpointed" in db.read_bytes()
    first, snapshot = statements
    assert {"COMMIT", "PRAGMA wal_checkpoint(PASSIVE)"} <= set(first)
    assert snapshot[0].startswith("VACUUM INTO") and not any("checkpoint(" in statement for statement in snapshot)


def test_the_log_is_flushed_while_writes_go_on(db, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda file: flushed.append(os.fstat(file).st_ino))
    with MockDynamo(db=db) as dynamo:
        dynamo.create_table("things", "pk")
        wire = Wire(dynamo.endpoint_url)
        for key in range(100_000):
            assert wire("PutItem", TableName="things", Item={"pk": {"S": str(key)}}) == {}
            if flushed:
                break
        wire.close()
        assert flushed[0] == os.stat(f"{db}-wal").st_ino


def test_an_sqlite_that_is_too_old_is_named_and_makes_no_file(db, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    with pytest.raises(UserError, match=r"needs SQLite 3\.27\.0 or later, and this Python has 3\.26\.0"):
        MockDynamo(db=db)
    assert not db.exists()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 27, 0))
    MockDynamo(db=db).close()


def test_an_sqlite_that_cannot_make_snapshots_says_so(monkeypatch):
    class Older(sqlite3.Connection):
        serialize = property()  # which raises AttributeError

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Older))
    with MockDynamo() as dynamo:
        for act in (dynamo.snapshot, partial(dynamo.restore, b"image")):
            with pytest.raises(UserError, match=r"snapshots need SQLite 3\.36\.0 or later"):
                act()


def test_data_from_a_clock_that_was_ahead_serves_at_once():
    with MockDynamo(read_lag=1) as ahead:
        ahead.clock.advance(days=30)
        ahead.create_table("things", "pk")
        ahead.client().put_item(TableName="things", Item={"pk": {"S": "before"}})
        create_table(ahead.client(), "still-creating")
        image = ahead.snapshot()
    with MockDynamo(read_lag=1) as dynamo:
        dynamo.restore(image)
        client = dynamo.client()
        assert client.describe_table(TableName="still-creating")["Table"]["TableStatus"] == "ACTIVE"
        client.put_item(TableName="things", Item={"pk": {"S": "after"}})
        dynamo.clock.advance(seconds=1)
        assert keys(client) == {"before", "after"}


def test_a_large_file_has_checkpoints_sooner(db, monkeypatch):
    def pages_between_checkpoints():
        dynamo._service.work()
        return dynamo._service.engine.database.connection.execute("PRAGMA wal_autocheckpoint").fetchone()[0]

    monkeypatch.setattr("mockdynamo.storage.database._SMALL_FILE_PAGES", 50)
    with MockDynamo(db=db) as dynamo:
        dynamo.create_table("things")
        while_small = pages_between_checkpoints()
        dynamo.load("things", [{"id": "large", "text": "x" * 300_000}])
        assert pages_between_checkpoints() < while_small
