"""Records on their way to a Kinesis data stream.

A record is stored in the transaction of its write, and deleted once the stream has taken it. So none is lost to a
restart, and one may be sent twice. Each stream has an outbox: a space of its own, which outlives the tables that
feed it. One call at a time empties it, oldest first.

    | space (4 bytes) | moment, raised where needed to keep the order (8) | the item's key, less its space |
"""

import logging
from functools import partial
from hashlib import md5
from itertools import islice
from typing import Any, NamedTuple

from mockdynamo.clock import HOUR, SECOND
from mockdynamo.core import outside
from mockdynamo.core.engine import Engine
from mockdynamo.schema.keys import SPACE_BYTES, space_prefix
from mockdynamo.schema.ranges import prefixed

log = logging.getLogger("mockdynamo")

_KIND = "kinesis_outbox"
_MOMENT = slice(SPACE_BYTES, SPACE_BYTES + 8)
_RETRY_AFTER = 5 * SECOND
_KEPT_FOR = 168 * HOUR  # as AWS keeps what it cannot deliver
_RECORDS_PER_CALL = 500
_BYTES_PER_CALL = 3 * 2**20  # with one more record, still within PutRecords' 5 MB


class Waiting(NamedTuple):
    key: bytes
    size: int
    body: bytes
    row: int


class Outboxes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._by_stream: dict[str, Outbox] = {}
        engine.events.loading.listen(self._load)

    def of(self, stream_arn: str) -> "Outbox":
        if stream_arn not in self._by_stream:
            space = self._engine.catalogue.new_space()
            self._engine.documents.save(_KIND, stream_arn, space)
            self._by_stream[stream_arn] = Outbox(self._engine, stream_arn, space)
        return self._by_stream[stream_arn]

    def _load(self, now: int) -> None:
        spaces = self._engine.documents.all(_KIND, int)
        self._by_stream = {arn: Outbox(self._engine, arn, space) for arn, space in spaces.items()}
        for outbox in self._by_stream.values() if self._engine.settings.services_url else ():
            outbox.send_at(now)


class Outbox:
    def __init__(self, engine: Engine, stream_arn: str, space: int) -> None:
        self._engine = engine
        self._stream_arn = stream_arn
        self._prefix = space_prefix(space)
        last = next(engine.rows.read("items", prefixed(self._prefix), forward=False), None)
        self._latest = int.from_bytes(last[0][_MOMENT]) if last else 0
        self._is_busy = False  # a call is under way, or a timer is set for one
        self._is_failing = False

    def add(self, item_key: bytes, record: bytes, now: int) -> None:
        self._latest = max(now, self._latest + 1)
        key = self._prefix + self._latest.to_bytes(8) + item_key[SPACE_BYTES:]
        self._engine.rows.insert_item(key, len(record), record)
        if not self._is_busy:
            self._send(now)

    def send_at(self, moment: int) -> None:
        self._is_busy = True
        self._engine.timers.set((_KIND, self._stream_arn), moment, self._send)

    def _send(self, now: int) -> None:
        batch, size = [], 0
        for row in islice(self._engine.rows.items_with_ids(prefixed(self._prefix)), _RECORDS_PER_CALL):
            batch.append(Waiting(*row))
            if (size := size + batch[-1].size) > _BYTES_PER_CALL:
                break
        self._is_busy = bool(batch)
        if batch:
            work = partial(_put_records, str(self._engine.settings.services_url), self._stream_arn, batch)
            self._engine.errands.start((_KIND, self._stream_arn), work, partial(self._sent, batch))

    def _sent(self, batch: list[Waiting], outcome: list[str | None] | Exception, now: int) -> None:
        """`outcome` has each record's error, or None."""
        errors = [str(outcome)] * len(batch) if isinstance(outcome, Exception) else outcome
        for waiting, error in zip(batch, errors, strict=True):
            if not error or int.from_bytes(waiting.key[_MOMENT]) < now - _KEPT_FOR:
                self._engine.rows.delete_item(waiting.key, waiting.row)
        cause = next(filter(None, errors), None)
        if cause and not self._is_failing:
            log.warning("Records wait for %s, since they cannot be sent: %s", self._stream_arn, cause)
        self._is_failing = bool(cause)
        if cause:
            self.send_at(now + _RETRY_AFTER)
        else:
            self._send(now)


def call_stream(url: str, stream_arn: str, method: str, **members: Any) -> dict[str, Any]:
    """By the stream's name, since the endpoint may have another account number."""
    region, name = stream_arn.split(":")[3], stream_arn.rpartition("/")[2]
    return outside.call(url, "kinesis", region, method, StreamName=name, **members)


def _put_records(url: str, stream_arn: str, batch: list[Waiting]) -> list[str | None]:
    records = [{"Data": waiting.body, "PartitionKey": _partition_key(waiting.key)} for waiting in batch]
    results = call_stream(url, stream_arn, "put_records", Records=records)["Records"]
    return [result.get("ErrorCode") for result, _ in zip(results, batch, strict=True)]


def _partition_key(key: bytes) -> str:
    """The same for all records of one item."""
    return md5(key[_MOMENT.stop :], usedforsecurity=False).hexdigest().upper()
