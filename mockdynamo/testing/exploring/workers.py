"""Who the workers of a run are, and which steps surely come before each one's next call.

A worker's own steps do. So do those of whoever started or woke it, and of any thread that it has joined. To miss such a
cause only costs a run that was not needed. To claim one that is not there would hide a race.
"""

import threading
from typing import NamedTuple

from mockdynamo.testing.exploring.calls import Worker
from mockdynamo.testing.scheduling.participants import Participant, State, Wait
from mockdynamo.testing.scheduling.scheduler import Scheduler
from mockdynamo.testing.waits import SLEEP


class Workers:
    def __init__(self, scheduler: Scheduler, scenario: Participant) -> None:
        self.scenario = scenario
        self.count = 0  # apart from the scenario
        self._first_number = scheduler.next_number()
        self._by_sender: dict[object, Worker] = {scenario: Worker(0)}  # a participant or a task

    def of(self, sender: object) -> Worker:
        """A task is the same worker as the thread that it is all of, and as its jobs, taken one at a time."""
        if sender not in self._by_sender:
            worker = self._of_task(sender.task if isinstance(sender, Participant) else sender)
            if worker is None or (worker.latest and not worker.latest.is_answered):
                self.count += 1
                worker = Worker(self.count)
            self._by_sender[sender] = worker
        return self._by_sender[sender]

    def find(self, sender: object) -> Worker | None:
        return self._by_sender.get(sender)

    def began_in_this_run(self, participant: Participant) -> bool:
        return participant.number > self._first_number

    def is_new(self, participant: Participant) -> bool:
        """A task's job is not: it is no worker of its own."""
        return self.began_in_this_run(participant) and participant not in self._by_sender and not participant.task

    def states(self, participants: dict[Participant, None]) -> set[State]:
        """Of these, the workers'. An event loop that has nothing to do is not blocked on another worker."""
        workers = (each for each in participants if self.began_in_this_run(each) and each in self._by_sender)
        return {each.state for each in workers if not (each.task and each.state is State.BLOCKED)}

    def takes_part(self, participant: Participant) -> bool:
        """The scenario and what it has started, but for a server's threads that have made no call."""
        is_stranger = participant.is_guest and participant not in self._by_sender
        return participant is self.scenario or (self.began_in_this_run(participant) and not is_stranger)

    def is_left_behind(self, participant: Participant) -> bool:
        """Whether the others go on while it is slow, or blocked out of sight, so that its next call is no choice."""
        if participant is self.scenario and participant.task and participant.state is State.ON_LOCK:
            return False  # that is how uvloop looks when it has nothing to do
        is_away = participant.overstays > 0 or participant.state in (State.ON_LOCK, State.OUTSIDE)
        return is_away and self.takes_part(participant)

    def _of_task(self, task: object) -> Worker | None:
        for sender, worker in self._by_sender.items():
            if task and task in (sender, getattr(sender, "task", None)):
                return worker
        return None


class Trail(NamedTuple):
    """What has led up to a wait."""

    past: int = 0  # see Call.past
    has_slept: bool = False  # since the last call


class Causes:
    """One thread runs at a time, so each new wait follows from the wait that ended last."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.trail = Trail()  # of whoever has the turn
        self._scheduler = scheduler
        self._trails: dict[Wait, Trail] = {}
        self._past_of_threads: dict[threading.Thread, int] = {}
        self._past_of_joins: dict[Participant | None, int] = {}

    def queued(self, wait: Wait) -> int:
        """Gives its past."""
        past = self.trail.past | self._past_of_joins.get(self._scheduler.me, 0)
        self._trails[wait] = Trail(past, self.trail.has_slept or wait.note is SLEEP)
        return past

    def ended(self, wait: Wait) -> None:
        self.trail = self._trails.pop(wait, Trail())

    def called(self, worker: Worker) -> None:
        thread = threading.current_thread()
        self._past_of_threads[thread] = self._past_of_threads.get(thread, 0) | worker.past
        self.trail = Trail(worker.past)

    def joined(self, thread: threading.Thread) -> None:
        me = self._scheduler.me
        self._past_of_joins[me] = self._past_of_joins.get(me, 0) | self._past_of_threads.get(thread, 0)
