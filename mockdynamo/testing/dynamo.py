"""MockDynamo: one mockdynamo inside the test's own process."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, urlsplit

from boto3.dynamodb.types import Binary
from msgspec import UNSET, UnsetType, json

from mockdynamo.advice.measurement import Measurement
from mockdynamo.collector import rare_collections
from mockdynamo.core.operations import Api, control, operation
from mockdynamo.errors import UserError
from mockdynamo.features.faults.controls import wire_key
from mockdynamo.features.s3.buckets import s3_dir
from mockdynamo.files.plain import to_plain, to_wire
from mockdynamo.regions import known_region
from mockdynamo.service import Service
from mockdynamo.settings import Settings
from mockdynamo.testing import clients
from mockdynamo.testing.capture import Capture, capturing
from mockdynamo.testing.clock import ClockControl
from mockdynamo.testing.instance import Instance
from mockdynamo.testing.table_request import Index, Key, TableRequest, replica_calls
from mockdynamo.testing.together import Work, run_together
from mockdynamo.testing.triggers.starting import add_trigger, triggers_paused
from mockdynamo.testing.triggers.trigger import Handler, Trigger

if TYPE_CHECKING:
    from mockdynamo.testing.exploring.explore import Exploration

DEFAULTS = Settings(port=0, in_memory=True, clock="simulated")


class MockDynamo:
    """A DynamoDB of its own, in memory and on a simulated clock. Any setting is a keyword; `config` is a TOML file."""

    def __init__(self, *, config: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self._open(DEFAULTS.layered(config, settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the server, if one was started, and give `time.sleep` back."""
        self._instance.close()

    def client(self, service: str = "dynamodb", **keywords: Any) -> Any:
        """A boto3 client that reaches this instance with no socket. The keywords are boto3's."""
        return clients.new_client(self._instance, keywords.pop("service_name", service), self.region, keywords)

    def resource(self, service: str = "dynamodb", **keywords: Any) -> Any:
        return clients.new_resource(self._instance, keywords.pop("service_name", service), self.region, keywords)

    def capture(self) -> AbstractContextManager[None]:
        """Serve the DynamoDB calls of every other client, and of child processes, as the pytest fixture does."""
        self._instance.check_open()
        return capturing(Capture(lambda: self._instance, lambda: self.region))

    @property
    def endpoint_url(self) -> str:
        """A real server on the same data, started on first use."""
        return self._instance.endpoint_url

    @property
    def clock(self) -> ClockControl:
        return ClockControl(self._instance)

    def create_table(
        self,
        name: str,
        partition_key: Key = "id",
        sort_key: Key | None = None,
        *,
        read: int | None = None,
        write: int | None = None,
        indexes: Mapping[str, Index] | None = None,
        ttl: str | None = None,
        stream: str | bool = False,
        replicas: str | Sequence[str] = (),
    ) -> None:
        """On-demand unless given units.

        `indexes` are global ones, `ttl` is an attribute, `stream` a view type, and `replicas` are other regions.
        """
        request = TableRequest(name, read, write).build(partition_key, sort_key, indexes or {})
        if stream:
            view = "NEW_AND_OLD_IMAGES" if stream is True else stream
            request["StreamSpecification"] = {"StreamEnabled": True, "StreamViewType": view}
        self._call(operation, "CreateTable", request)
        if ttl:
            specification = {"Enabled": True, "AttributeName": ttl}
            self._call(operation, "UpdateTimeToLive", {"TableName": name, "TimeToLiveSpecification": specification})
        for api, action, members in replica_calls(request, [replicas] if isinstance(replicas, str) else replicas):
            self._call(api, action, members)

    def load(self, table: str, items: Iterable[Mapping[str, Any]]) -> None:
        """Store plain dicts, all or none, without spending capacity."""
        listed = [items] if isinstance(items, Mapping) else items
        with rare_collections():
            self._call(control, "load", {"table": table, "items": list(map(to_wire, listed))})

    def items(self, table: str, region: str | None = None) -> list[dict[str, Any]]:
        """Every item as boto3's resource gives it, in scan order, without spending capacity."""
        request: dict[str, Any] = {"TableName": table}
        found: list[dict[str, Any]] = []
        with rare_collections():
            while True:
                page = self._call(operation, "Scan", request, region)
                found += (to_plain(item, Binary) for item in page["Items"])
                if "LastEvaluatedKey" not in page:
                    return found
                request["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    @property
    def s3_dir(self) -> Path:
        """The folder that stands for S3: bucket `b` and key `k` are the file `b/k` in it."""
        self._check_open()
        with self._service.exclusive() as engine:
            return s3_dir(engine)

    def configure(self, **settings: Any) -> None:
        """Change settings while running."""
        plain = {name: _for_json(value) for name, value in settings.items()}
        self._call(control, "settings", {"set": plain})
        if "seed" in settings and not self._instance.is_inherited:
            self._instance.current.restart()

    def measure(self) -> Measurement:
        """`with dynamo.measure() as usage:` gives the units, throttles, cost and hot keys of the block."""
        self._check_open()
        return Measurement(self._service.up_to_date)

    def inject(
        self,
        operation: str | Sequence[str] = "*",
        *,
        table: str | None = None,
        key: Mapping[str, Any] | None = None,
        error: str | int | None = None,
        unprocessed: int | None = None,
        latency: float | str | timedelta = 0,
        after_applying: bool = False,
        times: int | UnsetType | None = UNSET,
        rate: float | None = None,
    ) -> None:
        """Make matching requests fail or lag: once, `times` times (None for ever), or at a seeded `rate`."""
        fault = {
            "operation": operation,
            "table": table,
            "key": wire_key(key) if isinstance(key, Mapping) else key,
            "error": getattr(error, "__name__", error),  # a class from client.exceptions
            "unprocessed": unprocessed,
            "latency": _for_json(latency),
            "after_applying": after_applying,
            "rate": _for_json(rate),
        }
        self._call(control, "inject", fault if times is UNSET else fault | {"times": times})

    def clear_faults(self) -> None:
        self._call(control, "faults", {"clear": True})

    def cut_off(self, region: str) -> None:
        """Stop the replication of global tables to and from a region. Writes wait until `reconnect`."""
        self._call(control, "replication", {"cut_off": region})

    def reconnect(self, region: str) -> None:
        self._call(control, "replication", {"reconnect": region})

    def trigger(
        self, table: str | None = None, handler: Handler | None = None, *, function: str | None = None, **options: Any
    ) -> Trigger:
        """Give the table's stream records to `handler(event, context)`, as Lambda does.

        The options are batch_size, batch_window, starting_position, filters, max_retries, max_age, bisect,
        report_item_failures, timeout and on_failure. With `function`, they and the table come from the `tables` files.
        """
        return add_trigger(self._instance, table, handler, function, options)

    def drain(self) -> None:
        """Move the clock until the triggers have nothing left to deliver. It raises if they never will."""
        self._check_open()
        self.clock.drain()

    def together(self, *functions: Work) -> list[Any]:
        """Run them at once, sync or async. Gives their results in order, or raises the first one's error."""
        self._check_open()
        return run_together(functions)

    def explore(
        self,
        scenario: Callable[[], Any],
        runs: int = 200,
        faults: str | Iterable[str] = (),
        replay: str | None = None,
    ) -> "Exploration":
        """Run a scenario under many orders of its calls, and under `faults`. A run that fails raises Counterexample."""
        from mockdynamo.testing.exploring.explore import explore  # few tests need it

        __tracebackhide__ = True  # for pytest
        self._check_open()
        return explore(self._instance, scenario, runs, faults, replay)

    def snapshot(self) -> bytes:
        """Every table and item, as the bytes of a database file."""
        self._check_open()
        with self._service.exclusive() as engine:
            return engine.database.image()

    def restore(self, snapshot: bytes) -> None:
        """Go back to a snapshot's data, with full buckets. The clock, settings and faults stay."""
        self._check_open()
        if not isinstance(snapshot, bytes | bytearray):
            raise UserError(f"restore takes the bytes that snapshot() gave, not {type(snapshot).__name__}")
        with triggers_paused(self._instance.current), self._service.exclusive() as engine:
            engine.restore(snapshot)

    def reset(self) -> None:
        """As new, but for the settings. Clients go on working."""
        self._check_open()
        with triggers_paused(self._instance.current):
            self._service.reset()
        self._instance.current.restart()

    def _open(self, settings: Settings) -> None:
        self.region = known_region(settings.region or clients.default_region())
        self._instance = Instance(settings.updated({"region": self.region}))

    @property
    def _service(self) -> Service:
        return self._instance.current.service

    def _call(self, api: Api, name: str, request: dict[str, Any], region: str | None = None) -> Any:
        self._check_open()
        region = region or self.region
        try:
            if self._instance.is_inherited:
                return self._call_the_parent(name if api is control else f"call/{name}", request, region)
            return self._service.set_up(api.target(name), region, request)
        except (TypeError, UnicodeEncodeError) as error:
            raise UserError(f"{name} was given a value that JSON cannot carry: {error}") from None

    def _call_the_parent(self, path: str, request: dict[str, Any], region: str) -> Any:
        with closing(HTTPConnection(urlsplit(self.endpoint_url).netloc)) as connection:
            connection.request("POST", f"/_mockdynamo/{path}?region={quote(region)}", json.encode(request))
            response = connection.getresponse()
            reply = json.decode(response.read())
        if response.status != 200:
            raise UserError(reply.get("message") or reply.get("Message"))
        return reply

    def _check_open(self) -> None:
        self._instance.check_open()


def with_settings(settings: Settings) -> MockDynamo:
    mock = MockDynamo.__new__(MockDynamo)
    mock._open(settings)
    return mock


def instance_of(mock: MockDynamo) -> Instance:
    return mock._instance


def _for_json(value: object) -> object:
    """The controls take JSON, in which a duration is seconds, and infinity would turn into null and be ignored."""
    if isinstance(value, os.PathLike) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value.total_seconds() if isinstance(value, timedelta) else value
