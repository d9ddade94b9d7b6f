"""Keeps the turn moving. It takes the turn from a thread that has blocked out of the scheduler's sight or will not
stop running, and it ends the waits that were only waiting for real time to pass."""

import sys
from threading import Thread
from types import CodeType

from mockdynamo.clock import SECOND, real_time
from mockdynamo.testing.scheduling import deadlocks, probes
from mockdynamo.testing.scheduling.participants import Participant, State
from mockdynamo.testing.scheduling.scheduler import Scheduler

# Seconds between looks: short just after a thread was found blocked, since more tend to follow.
_SHORTEST_PAUSE = 0.0002
_LONGEST_PAUSE = 0.004
_IDLE_PAUSE = 0.1

# How long a thread must stand still, if it may only be waiting for the interpreter or for a busy thread's lock.
_GRACE = SECOND // 5 if probes.IS_EXACT else SECOND // 50
# How much processor time one turn may take while others wait. It shrinks for a thread that has overstayed before.
_LONGEST_TURN = SECOND
# The most that the time between two looks counts towards either. A longer gap means that the interpreter was held up,
# as it is for seconds when garbage is collected from a large heap. That can befall any thread, at any point.
_LONGEST_GAP = SECOND // 20


def watch(scheduler: Scheduler) -> None:
    _Watcher(scheduler).run()


class _Stopwatch:
    """It starts at its first reading."""

    def __init__(self) -> None:
        self._latest: int | None = None
        self._total = 0

    def read(self, now: int) -> int:
        if self._latest is not None:
            self._total += min(now - self._latest, _LONGEST_GAP)
        self._latest = now
        return self._total


class _Watcher:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._pause = _SHORTEST_PAUSE
        self._blocking_places: set[tuple[CodeType, int]] = set()
        self._deadlocks = deadlocks.Detector(scheduler)
        self._turn = 0  # what follows is about this turn
        self._running = _Stopwatch()
        self._sample: object = None
        self._standing_still = _Stopwatch()

    def run(self) -> None:
        scheduler = self._scheduler
        while not scheduler.is_stopped:
            is_alone = len(scheduler.participants) < 2 and not scheduler.waits
            scheduler.bell.acquire(timeout=_IDLE_PAUSE if is_alone else self._pause)
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            runner, turn = scheduler.runner, scheduler.turns
            if runner is None:
                scheduler.dispatch()
                self._deadlocks.check()
            elif len(scheduler.participants) > 1 or scheduler.waits:
                self._look_at(runner, turn)

    def _look_at(self, runner: Participant, turn: int) -> None:
        threads = list(runner.threads)
        if turn != self._turn:
            self._turn, self._running, self._sample = turn, _Stopwatch(), None
        if not probes.is_still(threads, self._sample):
            self._sample, self._standing_still = probes.sample(threads), _Stopwatch()
            if runner.has_begun and self._has_overstayed(runner):
                runner.overstays += 1
                self._take_turn_from(runner, State.FREE)
        elif runner.has_begun and not runner.thread.is_alive():  # a guest's thread ends without a word
            self._scheduler.finish(runner)
        else:
            self._look_closer(runner, threads)

    def _look_closer(self, runner: Participant, threads: list[Thread]) -> None:
        frame = probes.frame_of(runner.thread) if runner.has_begun else None
        is_known_to_block = frame and (frame.f_code, frame.f_lasti) in self._blocking_places
        if not ((is_known_to_block or self._is_surely_blocked()) and probes.is_still(threads, self._sample)):
            return
        if frame is None:  # a job whose pool is busy with work that the scheduler never saw
            self._take_turn_from(runner, State.FREE)
            return
        if not probes.module_of(frame).startswith(("mockdynamo.", "threading")):
            self._blocking_places.add((frame.f_code, frame.f_lasti))
        runner.is_guest |= not runner.is_test and probes.is_serving(frame)
        self._take_turn_from(runner, State.ON_LOCK if probes.waits_for_a_thread(frame) else State.OUTSIDE)

    def _has_overstayed(self, runner: Participant) -> bool:
        spent = probes.processor_time(runner.thread.native_id) or real_time() // 2
        if not self._scheduler.waits:
            self._running = _Stopwatch()
        return self._running.read(spent) > _LONGEST_TURN >> 3 * min(runner.overstays, 3)

    def _is_surely_blocked(self) -> bool:
        """If another thread is running, the runner may be waiting just a moment, for the interpreter or a lock."""
        guests = {other.thread.native_id for other in list(self._scheduler.participants) if _is_guest_thread(other)}
        return self._standing_still.read(real_time()) > _GRACE or probes.is_process_still(ignored=guests)

    def _take_turn_from(self, runner: Participant, state: State) -> None:
        scheduler = self._scheduler
        with scheduler.lock:
            if scheduler.runner is runner and scheduler.turns == self._turn and not sys.is_finalizing():
                self._pause = _SHORTEST_PAUSE
                scheduler.send_away(runner, state)


def _is_guest_thread(participant: Participant) -> bool:
    return participant.is_guest and participant.has_begun and participant.state is not State.RUNNING
