"""The ledgers of one test, on the meter of each instance that it may use."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from weakref import ref

from msgspec.structs import asdict

from mockdynamo.advice.lines import Lines
from mockdynamo.advice.mishaps import Mishaps
from mockdynamo.capacity.charges import Receipt
from mockdynamo.capacity.meter import Meter
from mockdynamo.pytest_plugin import baseline
from mockdynamo.testing import callers
from mockdynamo.testing.instance import Instance


class Taps:
    def __init__(self, root: Path, counts_cost: bool) -> None:
        self._counts_cost = counts_cost
        self._mishaps = Mishaps()
        self._tapped: dict[Meter, Callable[[], AbstractContextManager[object]]] = {}  # each with its lock
        self._lines: list[Lines] = []
        self._has_own_instance = False
        callers.show_paths_from(root)

    def add(self, instance: Instance, until: ExitStack, is_own: bool) -> None:
        meter = instance.service.engine.meter
        if meter in self._tapped:
            return
        self._has_own_instance |= is_own
        lines = Lines(instance.service.engine.series.origin)

        def ledger(receipts: list[Receipt]) -> None:
            self._mishaps.add(receipts)
            if self._counts_cost:
                lines.add(receipts)

        def remove() -> None:
            with self._tapped.pop(meter)():
                if self._counts_cost or not is_own:  # or else the test is over, and its mishaps have been told
                    meter.settle()
                meter.ledgers.remove(ledger)

        if self._counts_cost:
            _catch_up(ref(instance))
        self._tapped[meter] = lock = partial(_lock, ref(instance))
        self._lines.append(lines)
        with lock():
            meter.settle()  # what came before is not this test's
            meter.ledgers.append(ledger)
        until.callback(remove)
        if self._counts_cost:
            # The last write's replication is due, but only a next request would have run it.
            (instance.before_closing if is_own else until).callback(_catch_up, ref(instance))

    def take_mishaps(self) -> list[str]:
        """Those not yet told."""
        for meter, lock in list(self._tapped.items()):
            with lock():
                meter.settle()
        mishaps, self._mishaps = self._mishaps, Mishaps()
        return mishaps.sentences()

    def lines(self) -> list[dict[str, Any]] | None:
        """Each is a `baseline.Line`, as plain values. None if the test had nothing to do with mockdynamo."""
        if not (self._has_own_instance or any(self._lines)):
            return None
        uses = (use for lines in self._lines for use in lines.items())
        return [asdict(line) for caller, usage in uses for line in baseline.lines_of(caller, usage)]


def _catch_up(weak: "ref[Instance]") -> None:
    if (instance := weak()) and not instance.is_closed:
        with instance.service.up_to_date():
            pass


def _lock(weak: "ref[Instance]") -> AbstractContextManager[object]:
    """An instance that was closed or dropped takes no more requests, so its meter needs no lock."""
    instance = weak()
    return instance.service.exclusive() if instance and not instance.is_closed else nullcontext()
