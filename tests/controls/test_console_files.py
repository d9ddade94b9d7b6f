"""The console loads and saves a file in slices, and a load is still all or nothing."""

import json
from base64 import b64encode
from contextlib import closing, contextmanager

import pytest

from mockdynamo import service
from mockdynamo.controls.console import item_files
from mockdynamo.core.jobs import SLICE_ROWS
from mockdynamo.settings import Settings
from tests.core.driver import TABLE, Driver, driving, key

COUNT = 6 * SLICE_ROWS


def load(call, *last_lines):
    text = "\n".join(["pk,v", *(f"k{n},new" for n in range(COUNT)), *last_lines])
    return call("console_load", "mockdynamo", table="things", file={"data": b64encode(text.encode()).decode()})


def save(call):
    return call("console_save", "mockdynamo", table="things")


def values(call):
    return [item["v"]["S"] for item in call("Scan", **TABLE)["Items"]]


def with_one_item(call):
    call.create()
    call("PutItem", **TABLE, Item=key("k0") | {"v": {"S": "old"}})


def set_room(call, pages):
    call.service.engine.database.connection.execute(f"PRAGMA max_page_count = {pages}")


def before_each_slice(call, action):
    @contextmanager
    def exclusive():
        action()
        with call.service.exclusive() as engine:
            yield engine

    call.service.engine.exclusive = exclusive


def test_each_slice_is_checked_stored_or_read_in_a_turn_of_its_own():
    with driving() as call:
        with_one_item(call)
        turns = []
        before_each_slice(call, lambda: turns.append(call.service._lock._is_owned()))
        assert load(call, "k1,new") == {"loaded": COUNT + 1, "new": COUNT - 1}
        assert call.service.engine.catalogue.find("us-east-1", "things").totals.count == 2 * item_files._SLICE_ITEMS
        assert values(call) == ["new"] * COUNT
        saved = save(call)
        assert turns == [False] * (16 + 1 + 7)  # to check, to put aside, to read
        assert [json.loads(line)["Item"] for line in saved["text"].splitlines()] == call("Scan", **TABLE)["Items"]
        assert saved["saved"] == COUNT


def test_a_fault_in_the_last_slice_leaves_the_table_as_it_was():
    with driving() as call:
        with_one_item(call)
        assert f"line {COUNT + 2}" in load(call, "k" * 3000 + ",new")["message"]
        assert values(call) == ["old"]


def test_a_load_that_was_accepted_is_finished_after_a_restart(tmp_path):
    settings = Settings().updated({"db": str(tmp_path / "db"), "throttle": "observe"})
    with closing(service.Service(settings)) as first:
        with_one_item(Driver(first))
        assert load(Driver(first))["loaded"] == COUNT
        assert first.engine.jobs.queue
    with closing(service.Service(settings)) as second:
        assert values(Driver(second)) == ["new"] * COUNT
        assert [totals.count for totals in second.engine.rows.totals().values()] == [COUNT]


def test_on_a_full_disk_a_load_is_refused_or_waits_for_room(monkeypatch):
    monkeypatch.setattr(service, "_RETRY_STORAGE_AFTER", 0)
    with driving() as call:
        with_one_item(call)
        set_room(call, 1)
        assert "Nothing was changed" in load(call)["message"]
        assert values(call) == ["old"]

        set_room(call, 10**6)
        assert load(call)["loaded"] == COUNT
        set_room(call, 1)
        assert 0 < len(values(call)) < COUNT
        set_room(call, 10**6)
        call.service.finish_jobs()
        assert values(call) == ["new"] * COUNT


@pytest.mark.parametrize("act", [load, save])
def test_a_table_that_goes_meanwhile_gives_an_error_and_no_part_of_a_file(act):
    with driving() as call:
        with_one_item(call)
        before_each_slice(call, lambda: call("DeleteTable", **TABLE))
        assert act(call)["message"] == "Table things was deleted meanwhile."
