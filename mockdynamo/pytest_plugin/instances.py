"""The MockDynamos behind the fixtures: those that tests share, and each test's own."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pytest

from mockdynamo.clock import to_datetime
from mockdynamo.collector import rare_collections
from mockdynamo.features.s3.buckets import inherit_buckets
from mockdynamo.pytest_plugin.report import recording_usage
from mockdynamo.regions import known_region
from mockdynamo.settings import Settings
from mockdynamo.testing import callers, clients, forks
from mockdynamo.testing.capture import Capture, Strength, capturing
from mockdynamo.testing.dynamo import DEFAULTS, MockDynamo, instance_of, with_settings
from mockdynamo.testing.instance import Instance
from mockdynamo.testing.triggers.starting import inherit_triggers
from mockdynamo.testing.triggers.worker import workers_of


class Shared:
    """`dynamo_module` or `dynamo_session`."""

    def __init__(self, request: pytest.FixtureRequest, base: "Shared | None") -> None:
        self.request = request
        self.base = base
        self.mock = _start(_marked(request.node), base, may_use_a_file=False)
        self.instance = instance_of(self.mock)
        self._threads: set[threading.Thread] = set()  # started by its fixtures

    @contextmanager
    def serving(self) -> Iterator[None]:
        """While one of its fixtures is set up or torn down."""
        earlier = set(threading.enumerate())
        with ExitStack() as stack:
            stack.callback(lambda: self._threads.update(set(threading.enumerate()) - earlier))
            if self.base:
                stack.enter_context(self.base.instance.replaced_by(lambda: self.instance))
            stack.enter_context(self.mock.capture())
            yield
            if workers_of(self.instance.service) and not self.instance.is_closed:
                self.mock.drain()  # or each test's copy would deliver the same records again

    @contextmanager
    def standing_by(self, takes_other_threads: Callable[[], bool]) -> Iterator[None]:
        """For its whole life: what its fixtures left running goes on calling between tests."""
        pytest_thread = threading.current_thread()

        def takes_this_thread() -> bool:
            thread = threading.current_thread()
            return thread in self._threads or (thread is not pytest_thread and takes_other_threads())

        standby = Capture(lambda: self.instance, lambda: self.mock.region, Strength.STANDBY, takes_this_thread)
        with self.mock, capturing(standby):
            yield


class OwnDynamo:
    """A test's `dynamo`. It is made on first need, since the fixtures before it may set a region or freeze the date."""

    def __init__(self, item: pytest.Item, base: Shared | None) -> None:
        self.base = base
        self._item = item
        self._marked = _marked(item)
        self._mock: MockDynamo | None = None
        self._resources = ExitStack()
        self._serving = ExitStack()
        callers.show_paths_from(item.config.rootpath)

    @property
    def is_made(self) -> bool:
        return self._mock is not None

    def mock(self) -> MockDynamo:
        if self._mock is None:
            with forks.lock:
                if self._mock is None:
                    mock = self._resources.enter_context(_start(self._marked, self.base, may_use_a_file=True))
                    if self._item.config.getoption("dynamo_report"):
                        self._resources.enter_context(recording_usage(self._item, mock))
                    self._mock = mock
        return self._mock

    def serve(self, shared: Iterable[Shared]) -> None:
        """Take every call, those meant for the shared instances too."""
        self._serving.enter_context(capturing(Capture(self._instance, self._region)))
        for each in shared:
            self._serving.enter_context(each.instance.replaced_by(self._instance))

    def stop_serving(self) -> None:
        self._serving.close()

    def close(self) -> None:
        with self._resources:
            self.stop_serving()

    def _region(self) -> str:
        return known_region(_settings(self._marked, self.base).region or clients.default_region())

    def _instance(self) -> Instance:
        return instance_of(self.mock())


def _marked(node: pytest.Item | pytest.Collector) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for marker in node.iter_markers("dynamo"):  # the nearest comes first, and wins
        if marker.args:
            raise pytest.UsageError("the dynamo marker takes settings as keywords, such as burst_seconds=0")
        settings = {**marker.kwargs, **settings}
    return settings


def _settings(marked: dict[str, Any], base: Shared | None) -> Settings:
    # An environment or a file meant for `serve` must not put tests on its database or its port.
    keywords = {"in_memory": "db" not in marked, "host": "127.0.0.1", "port": 0} | marked
    config: Any = keywords.pop("config", None)
    if base is None:
        return DEFAULTS.layered(config, keywords)
    inherited = replace(base.instance.service.engine.settings, clock_start=None)
    return inherited.layered(config, keywords)


def _start(marked: dict[str, Any], base: Shared | None, may_use_a_file: bool) -> MockDynamo:
    settings = _settings(marked, base)
    if not may_use_a_file:
        settings = replace(settings, in_memory=True, port=0)
    if base is None:
        return with_settings(settings)
    base.instance.service.finish_jobs()  # once, and not again in each copy
    with base.instance.service.exclusive() as original:
        written_until = to_datetime(original.clock.now())
    with ExitStack() as on_failure, rare_collections():
        start = max(settings.clock_start or datetime.now(UTC).replace(microsecond=0), written_until)
        mock = on_failure.enter_context(with_settings(replace(settings, clock_start=start)))
        instance = instance_of(mock)
        # A fork takes these two services' locks too, in any order.
        with forks.lock, base.instance.service.exclusive(), instance.service.exclusive() as engine:
            inherit_buckets(engine, original)
            engine.copy_data(original)
        instance.service.create_declared_tables()
        inherit_triggers(instance, base.instance)
        on_failure.pop_all()
    return mock
