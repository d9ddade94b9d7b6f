"""The scheduler's Chooser during a run.

Only calls are choices. Everything else that is due, such as a reply or the start of a thread, goes at once. Time still
counts: a call is not overtaken by a sleep that ends much later. The exception is a wait that is *held*: a call that
pauses, or a worker that starts late. It ends when the others can get no further, or have had a good many turns.
"""

import threading
from collections.abc import Collection

from mockdynamo.clock import SECOND
from mockdynamo.protocol.requests import Request
from mockdynamo.service import Service
from mockdynamo.testing.exploring.calls import Call, Worker
from mockdynamo.testing.exploring.record import Choice, Record, Step
from mockdynamo.testing.exploring.workers import Causes, Trail, Workers
from mockdynamo.testing.scheduling.participants import State, Wait
from mockdynamo.testing.scheduling.scheduler import Chooser, Scheduler
from mockdynamo.testing.triggers.worker import workers_of

END = "end"  # the note on the scenario's wait for what it has left running

_SHORT_SLEEP = SECOND // 4  # a sleep that ends within this of a waiting call may overtake it
_LONGEST_DELAY = SECOND  # of a call, by other calls. Each takes a hundredth of this in the scheduler's time
_LONGEST_HOLD = 150  # how many other waits may end while a worker is held back


class Order(Chooser):
    def __init__(
        self, scheduler: Scheduler, service: Service, record: Record, workers: Workers, has_pauses: bool
    ) -> None:
        self.choice: Choice | None = None  # by which whoever has the turn was chosen
        self.causes = Causes(scheduler)
        self._scheduler, self._service, self._record, self._workers = scheduler, service, record, workers
        self._has_pauses = has_pauses
        self._latest: Call | None = None
        self._open_transaction: Call | None = None
        self._chosen: Wait | None = None
        self._starts: dict[Wait, Worker] = {}  # those not yet decided on
        self._late: dict[Wait, Worker] = {}
        self._held: dict[Wait, int] = {}  # with how many waits have ended since

    def served(self, call: Call) -> None:
        self.causes.called(call.worker)
        self._latest = call
        self._open_transaction = call if call.holds_its_items and not call.has_failed else None
        for wait in list(self._scheduler.waits):
            if isinstance(wait.note, Call) and wait.note.repeats and call.changes(wait.note):
                wait.note.repeats = 0

    def tell(self, worker: Worker, story: str, choice: Choice | None = None) -> None:
        """Add a step that is no call."""
        self._record.add(Step(worker, self._service.engine.clock.now(), choice, story=story, past=worker.past))
        self.causes.trail = Trail(worker.past)

    def queued(self, wait: Wait) -> None:
        past, participant = self.causes.queued(wait), wait.participant
        if isinstance(wait.note, Call):
            wait.note.past |= past
            if wait.note.is_paused:
                self._held[wait] = 0
        elif wait.note is END:
            self._held[wait] = 0
        elif participant and self._workers.is_new(participant):
            worker = self._workers.of(participant)
            if any(trigger.thread in participant.threads for trigger in workers_of(self._service)):
                worker.role = "trigger"  # it is late only by a fault of its own
            else:
                self._starts[wait] = worker

    def choose(self, waits: list[Wait]) -> Wait:
        # The scheduler asks again if the chosen wait cannot end yet. That is no new choice, unless it is a real sleep.
        if not (self._chosen and self._chosen.is_queued) or self._chosen.deadline:
            states = self._workers.states(self._scheduler.participants)
            self._record.has_blocked |= State.BLOCKED in states or State.ON_LOCK in states
            self._record.was_in_control &= not any(map(self._workers.is_left_behind, self._scheduler.participants))
            self._chosen = self._choose(waits)
        return self._chosen

    def ended(self, wait: Wait) -> None:
        self.causes.ended(wait)
        self._held = {held: count + 1 for held, count in self._held.items() if held.is_queued}
        if worker := self._late.pop(wait, None):
            worker.past = self._record.all_steps
            self.tell(worker, "starts only now")
        elif isinstance(wait.note, Request) and (worker := self._workers.find(wait.note.sender)) and worker.latest:
            worker.latest.is_answered = True

    def joined(self, thread: threading.Thread) -> None:
        self.causes.joined(thread)

    def timed_out(self) -> None:
        if (me := self._scheduler.me) and self._workers.takes_part(me):
            self._record.was_in_control = False

    def _choose(self, waits: list[Wait]) -> Wait:
        free = [wait for wait in waits if wait not in self._held and (wait.is_awake or not wait.deadline)]
        calls = [wait for wait in free if isinstance(wait.note, Call)]
        if conflicting := self._overlap_the_transaction(calls):
            return conflicting
        for wait in free:
            if not isinstance(wait.note, Call) and self._is_due(wait, calls) and not self._starts_late(wait):
                return self._overdue(free) or wait
        if calls:
            return self._overdue(free) or self._choose_a_call(calls)
        return self._release(self._held) or waits[0]

    def _is_due(self, wait: Wait, calls: list[Wait]) -> bool:
        now = self._scheduler.now
        if not calls or wait.moment <= now:
            return True
        return wait.moment <= _SHORT_SLEEP + (now if isinstance(wait.note, Request) else calls[0].moment)

    def _choose_a_call(self, waits: list[Wait]) -> Wait:
        waits = [wait for wait in waits if wait.moment <= waits[0].moment + _LONGEST_DELAY]
        # One that only waits for another, by trying the same again, is not allowed to crowd that other out.
        waits = [wait for wait in waits if not _is_spinning(wait.note)] or waits[:1]
        waits.sort(key=lambda wait: self._rank(wait.note))
        calls, after = [wait.note for wait in waits], self._place_name()
        departures = [f"{after}>{call.worker.number}" for call in calls[1:]]
        self.choice = Choice(len(self._record.taken), departures, name=after, calls=calls)
        return waits[calls.index(self.choice.call_for(self._record.decide(self.choice)))]

    def _rank(self, call: Call) -> int:
        """By default the same worker goes on, unless it has just failed or slept."""
        latest = self._latest
        if latest is None or call.worker is not latest.worker:
            return 1
        return 2 if latest.has_failed or call.follows_a_sleep else 0

    def _place_name(self) -> str:
        step = self._record.steps[-1] if self._record.steps else None
        if step is None:
            return "0"
        return step.call.name if step.call else f"{step.worker.number}.{step.worker.calls}p"

    def _overlap_the_transaction(self, waits: list[Wait]) -> Wait | None:
        """A call that was already on its way may arrive before the reply to a transaction has left."""
        transaction, self._open_transaction = self._open_transaction, None
        if transaction is None:
            return None
        rivals = {
            f"{transaction.name}x{wait.note.worker.number}": wait
            for wait in waits
            if (wait.note.writes or wait.note.operation.traits.transactional) and wait.note.overlaps(transaction)
        }
        departure = self._record.pick(list(rivals))
        return rivals[departure] if departure else None

    def _starts_late(self, wait: Wait) -> bool:
        """That matters only if a worker reads the time before its first call, or if workers wait for each other."""
        worker = self._starts.pop(wait, None)
        if worker and self._record.pick([f"{worker.number}w"], is_wanted=self._has_pauses):
            self._held[wait], self._late[wait] = 0, worker
        return wait in self._held

    def _overdue(self, free: list[Wait]) -> Wait | None:
        overdue = [wait for wait, count in self._held.items() if count > _LONGEST_HOLD]
        if any(isinstance(wait.note, Call | Request) for wait in free):
            overdue = [wait for wait in overdue if wait.note is not END or self._held[wait] > 10 * _LONGEST_HOLD]
        return self._release(overdue)

    def _release(self, held: Collection[Wait]) -> Wait | None:
        """A late starter goes before a paused worker, since it is there to run within the pause."""
        queued = [wait for wait in held if wait.is_queued]
        wait = min(queued, key=lambda wait: (wait.note is END, wait not in self._late), default=None)
        if wait:
            self.choice = None
        return wait


def _is_spinning(call: Call) -> bool:
    return call.repeats >= (2 if call.follows_a_failure or call.follows_a_sleep else 5)
