"""All of a table's items at once: loading a file, saving one, and emptying the table.

A file is read or written on a thread, which takes the lock for one slice of items at a time. A load first checks every
item. Then it puts them all aside in one transaction, and a job stores them while the table's readers wait. So a file
that is refused changes nothing, and one that is accepted is stored whole, even after a crash or a full disk.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import ClassVar, Literal

from msgspec.json import decode, encode

from mockdynamo.controls.console.subjects import OfTable, Upload
from mockdynamo.core import writes
from mockdynamo.core.call import Call
from mockdynamo.core.engine import Engine
from mockdynamo.core.jobs import Job, one_slice, rest_of
from mockdynamo.core.operations import control
from mockdynamo.core.views import Source, Table
from mockdynamo.errors import ServiceError, UserError
from mockdynamo.files.rows import Row, TableKeys
from mockdynamo.limits import MB
from mockdynamo.protocol.constraints import ABSENT, Required
from mockdynamo.protocol.replies import Later, Reply
from mockdynamo.schema.keys import space_prefix
from mockdynamo.values import Item
from mockdynamo.values.items import measure_item

# A file travels in one call, and so is whole in memory.
_MOST_ITEMS = 100_000
_MOST_BYTES = 32 * MB
_LIMITS = f"up to {_MOST_ITEMS:,} items and {_MOST_BYTES // MB} MB"
_SLICE_ITEMS = 200  # of a load. Each may also go to indexes, a stream and replicas


class LoadFile(OfTable):
    file: Required[Upload] = ABSENT


class SaveFile(OfTable):
    format: Literal["dynamodb", "json", "csv"] = "dynamodb"


class Empty(OfTable):
    rest: bytes = b""  # from the last reply


class StoreItems(Job, tag="StoreItems", kw_only=True):
    """Each row of `space` is one slice of a file's items."""

    can_be_late: ClassVar[bool] = True

    space: int


class FileLoads:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        engine.jobs.define(StoreItems, self._store)

    def begin(self, table: Table, slices: list[bytes]) -> None:
        engine = self._engine
        space = engine.catalogue.new_space()
        for number, body in enumerate(slices):
            engine.rows.insert_item(space_prefix(space) + number.to_bytes(4), len(body), body)
        engine.jobs.add(StoreItems(table=table.space, fills=table.space, space=space))

    def _store(self, job: StoreItems) -> bool:
        """It cannot refuse: an index that came after the check leaves out the items that do not fit it."""
        engine = self._engine
        if (row := next(engine.rows.items_with_ids(rest_of(job.space, b"")), None)) is None:
            return True
        row_key, _, body, row_id = row
        engine.rows.delete_item(row_key, row_id)
        if table := engine.catalogue.by_space(job.table):
            for size, item in decode(zlib.decompress(body)):
                key = table.keys.of_item(item)
                change = writes.plan(engine, writes.Check(table, key))
                change.new = table.version(item, size, key)
                change.write = writes.Put(table, key, change.new)
                writes.apply(engine, change, engine.now(), Source.SET_UP)
        return False


@control
def console_load(call: Call, request: LoadFile) -> Later:
    """Stores all the items or none."""
    engine, table, name = call.engine, call.table(request.table), request.file.name

    def load() -> Reply:
        from mockdynamo.files.items import read_items  # start-up does without the readers

        rows = _within_limits(read_items(Path(name), _keys(table), content=request.file.data), table)
        slices, loaded, new_keys = [], 0, set()
        while taken := one_slice(islice(rows, _SLICE_ITEMS)):
            with _holding(engine, table):
                for line, size, item in taken:
                    try:
                        change = writes.plan(engine, writes.put(table, item, size))
                    except ServiceError as error:
                        raise UserError(f"{name}, line {line}: {error.message}") from None
                    if change.old is None:
                        new_keys.add(change.write.key)
            slices.append(zlib.compress(encode([(size, item) for _, size, item in taken]), level=1))
            loaded += len(taken)
        with _holding(engine, table):
            engine.part(FileLoads).begin(table, slices)
        return {"loaded": loaded, "new": len(new_keys)}

    return load


@control
def console_save(call: Call, request: SaveFile) -> Later:
    engine, table, saved = call.engine, call.table(request.table), 0
    if table.totals.count > _MOST_ITEMS or table.totals.size > _MOST_BYTES:
        raise UserError(f"The console saves {_LIMITS}. Run: mockdynamo dump {table.name} -o FILE")

    def items() -> Iterator[Item]:
        nonlocal saved
        cursor = b""
        while True:
            with _holding(engine, table):
                rows = one_slice(engine.rows.read(table.source, rest_of(table.space, cursor)))
            if not rows:
                return
            yield from (decode(body) for _, _, body in rows)
            cursor, saved = rows[-1][0] + b"\x00", saved + len(rows)

    def write() -> Reply:
        from mockdynamo.files.items import WRITERS

        WRITERS[request.format](items(), file := BytesIO(), _keys(table))
        return {"saved": saved, "text": file.getvalue().decode()}

    return write


@control
def console_empty(call: Call, request: Empty) -> Reply:
    """Deletes one slice by the write path, so that indexes, streams and replicas follow.

    `rest` makes it one pass, which ends even while a client goes on writing. It is None at the end.
    """
    table = call.table(request.table)
    keys = [key for key, _, _ in one_slice(call.engine.rows.read(table.source, rest_of(table.space, request.rest)))]
    for key in keys:
        call.apply(writes.plan(call.engine, writes.Delete(table, key)))
    return {"deleted": len(keys), "rest": keys[-1] if keys else None}


@contextmanager
def _holding(engine: Engine, table: Table) -> Iterator[None]:
    """The lock, if the table is still there. After a reset, another may have its space."""
    with engine.exclusive():
        present = engine.catalogue.find(table.definition.region, table.name)
        if not (present and (present.space, present.definition.key) == (table.space, table.definition.key)):
            raise UserError(f"Table {table.name} was deleted meanwhile.")
        yield


def _keys(table: Table) -> TableKeys:
    return TableKeys(table.name, table.keys.names, table.definition.attribute_types)


def _within_limits(rows: Iterator[Row], table: Table) -> Iterator[tuple[int, int, Item]]:
    """Each item's line and size, and the item."""
    size = 0
    for count, (line, item) in enumerate(rows, 1):
        size += len(encode(item))
        if count > _MOST_ITEMS or size > _MOST_BYTES:
            raise UserError(f"The console loads {_LIMITS}. Run: mockdynamo load {table.name} FILE")
        yield line, measure_item(item), item
