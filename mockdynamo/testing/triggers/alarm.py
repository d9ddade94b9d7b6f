"""Lets one thread sleep until a moment on the clock, which others may change meanwhile.

On the simulated clock the moment is a wait in the scheduler's queue, so it comes in order with the requests and sleeps
of the test's threads. On the real clock it is a timeout.
"""

from _thread import allocate_lock
from contextlib import suppress
from threading import Thread, current_thread

from mockdynamo.clock import NEVER, SECOND
from mockdynamo.protocol.requests import Request
from mockdynamo.testing.scheduling.participants import Blocker, Wait
from mockdynamo.testing.scheduling.scheduler import Scheduler
from mockdynamo.testing.waits import Waits


class Alarm:
    def __init__(self, waits: Waits, sleeper: Thread) -> None:
        self._waits = waits
        self._clock = waits.clock  # a reset replaces it, and the moments mean nothing on the new one
        self._sleeper = sleeper
        self._moment = NEVER
        self._reached = 0  # the last moment whose wait has ended
        self._queued: tuple[Scheduler, Wait] | None = None
        self._scheduler: Scheduler | None = None  # the one in whose sight the thread sleeps
        self._bell = allocate_lock()  # released to wake the thread
        self._bell.acquire()

    def set(self, moment: int) -> None:
        """It never blocks, so the caller may hold the service's lock."""
        self._moment, self._reached = moment, 0
        if self._queued:
            (scheduler, wait), self._queued = self._queued, None
            scheduler.cancel(wait)
        if not (self._waits.are_simulated and self._scheduler):
            if current_thread() is not self._sleeper:
                self.ring()
        elif moment != NEVER:
            self._queued = self._scheduler, Wait(action=lambda: self._end_wait(moment))
            self._scheduler.queue(self._queued[1], max(0, moment - self._waits.clock.now()))
            self._scheduler.dispatch()

    def ring(self) -> None:
        if self._scheduler:
            self._scheduler.unblock(self)
        with suppress(RuntimeError):  # it has rung already
            self._bell.release()

    def sleep(self) -> None:
        """It may end early. The thread is to look at the clock, and `set` the alarm again."""
        waits = self._waits
        if not waits.are_simulated:
            self._scheduler = None
            left = (self._moment - waits.clock.now()) / SECOND / waits.settings.clock_speed
            self._bell.acquire(timeout=-1 if self._moment == NEVER else min(max(0, left), 60))
        elif self._scheduler is not waits.scheduler:
            self._scheduler = waits.scheduler
            waits.enter()
        elif not self._bell.acquire(blocking=False):
            with self._scheduler.blocked(waits.enter(), Blocker(self, self.ring)):
                self._bell.acquire()
        if waits.clock is self._clock and (now := waits.clock.now()) < self._reached:
            waits.reach(now, self._reached - now)

    def _end_wait(self, moment: int) -> None:
        # With no request_latency, requests take turns in the queue but must leave the clock where it is.
        others = self._scheduler.waits if self._scheduler and not self._waits.settings.request_latency else ()
        if not any(isinstance(wait.note, Request) for wait in others):
            self._reached = moment
        self.ring()
