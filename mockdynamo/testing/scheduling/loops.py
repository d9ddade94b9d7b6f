"""Shows the scheduler what event loops do: block for want of work, be woken by another thread, and sleep.

A loop is its thread's participant. It keeps the turn until it has run out of work, so all that one reply sets off
happens before the next reply comes. uvloop and the proactor of Windows block where only the watcher sees it.
"""

import asyncio
import selectors
import sys
from asyncio import AbstractEventLoop
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, Protocol
from weakref import WeakKeyDictionary, WeakSet

from mockdynamo.testing.scheduling.participants import Blocker, Wait
from mockdynamo.testing.scheduling.patches import Patches
from mockdynamo.testing.scheduling.scheduler import TICK, Scheduler

# A loop that goes round this often without a rest is polling, perhaps for something that needs the turn.
_ROUNDS_IN_A_TURN = 200

_SLEEP = asyncio.sleep.__code__


def current_task() -> "asyncio.Task[Any] | None":
    return asyncio.current_task() if asyncio._get_running_loop() else None


class Cancellable(Protocol):
    def cancel(self) -> None: ...


class Listener(Protocol):
    def task_sleeps(self, seconds: float, caller: FrameType, wake: Callable[[], object]) -> Cancellable | None:
        """Takes over an `asyncio.sleep`, or gives None to leave it to the loop."""

    def hands_over(self) -> Callable[[], None] | None:
        """The calling thread is passing a result to a loop. Gives what the loop is to run first."""

    def loop_rests(self) -> None: ...


class TaskWait:
    """A wait after which a task's loop calls `wake`."""

    def __init__(self, scheduler: Scheduler, wake: Callable[[], object]) -> None:
        self._scheduler = scheduler
        self._loop = asyncio.get_running_loop()
        self._wake: Callable[[], object] | None = wake
        self._timer: asyncio.TimerHandle | None = None
        self.wait = Wait(action=self._end)
        self.wait.is_guests = bool(scheduler.me and scheduler.me.is_guest)

    def really_sleep(self, seconds: float) -> None:
        """The loop's own timer says when the time is up, so that a loop with a time of its own is obeyed."""
        self._timer = self._loop.call_later(seconds, self._time_is_up)

    def cancel(self) -> None:
        self._wake = None
        if self._timer:
            self._timer.cancel()
        self._scheduler.cancel(self.wait)

    def _time_is_up(self) -> None:
        self.wait.is_awake = True
        if self._scheduler.is_stopped:
            self._run()

    def _end(self) -> None:
        with suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(self._run)

    def _run(self) -> None:
        wake, self._wake = self._wake, None
        if wake:
            wake()


class Loops:
    def __init__(self, scheduler: Scheduler, patches: Patches, listener: Listener) -> None:
        self._scheduler = scheduler
        self._patches = patches
        self._listener = listener
        self._rounds: WeakKeyDictionary[AbstractEventLoop, int] = WeakKeyDictionary()  # since its last rest
        self._serving: WeakSet[AbstractEventLoop] = WeakSet()

    def install(self) -> None:
        self._patches.wrap(selectors.DefaultSelector, "select", self._select)
        self._cover(asyncio.BaseEventLoop)
        self.cover_uvloop()

    def cover_uvloop(self) -> None:
        """It may be imported at any time."""
        if loop_class := getattr(sys.modules.get("uvloop"), "Loop", None):
            self._cover(loop_class)

    def _cover(self, loop_class: type) -> None:
        self._patches.wrap(loop_class, "call_later", self._call_later)
        self._patches.wrap(loop_class, "call_soon_threadsafe", self._call_soon_threadsafe)
        self._patches.wrap(loop_class, "create_server", self._create_server)

    def _select(self, select: Callable[..., list[Any]], selector: Any, timeout: float | None = None) -> list[Any]:
        scheduler, me, loop = self._scheduler, self._scheduler.me, asyncio._get_running_loop()
        if me is None or loop is None or vars(loop).get("_selector") != selector:
            return select(selector, timeout)
        if (events := select(selector, 0)) or timeout == 0:
            rounds = self._rounds[loop] = self._rounds.get(loop, 0) + 1
            if rounds > _ROUNDS_IN_A_TURN and scheduler.runner is me and scheduler.waits:
                scheduler.park(scheduler.queue(Wait(me), TICK))
            return events
        self._rounds[loop] = 0
        self._listener.loop_rests()
        has_sockets = len(selector.get_map()) > 1  # the first is the one by which other threads wake it
        interrupt = None if has_sockets or timeout is not None else lambda: loop.call_soon_threadsafe(int)
        with scheduler.blocked(me, Blocker(loop, interrupt), is_outside=has_sockets and loop not in self._serving):
            if not (events := select(selector, timeout)):
                scheduler.chooser.timed_out()
        return events

    def _call_soon_threadsafe(
        self, call_soon: Callable[..., Any], loop: AbstractEventLoop, *arguments: Any, **keywords: Any
    ) -> Any:
        with self._scheduler.lock:  # or the loop might wake, and rest again, between these steps
            if not self._scheduler.is_dispatching_here and (take_over := self._listener.hands_over()):
                call_soon(loop, take_over)
            handle = call_soon(loop, *arguments, **keywords)
            self._scheduler.unblock(loop)
        return handle

    def _call_later(
        self, call_later: Callable[..., Any], loop: AbstractEventLoop, /, *arguments: Any, **keywords: Any
    ) -> Any:
        """Every `asyncio.sleep` comes through here, by whatever name it was called. Timeouts do too, and stay real."""
        frame = sys._getframe(2)
        if frame.f_code is _SLEEP and self._scheduler.me and frame.f_back:
            seconds, callback, *results = arguments
            if handle := self._listener.task_sleeps(seconds, frame.f_back, lambda: callback(*results)):
                return handle
        return call_later(loop, *arguments, **keywords)

    def _create_server(self, create: Callable[..., Any], loop: AbstractEventLoop, /, *args: Any, **kwargs: Any) -> Any:
        """The sockets of such a loop are no sign that it waits for the outside world."""
        self._serving.add(loop)
        if (me := self._scheduler.me) and not me.is_test:
            me.is_guest = True
        return create(loop, *args, **kwargs)
