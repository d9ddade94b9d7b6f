"""The turn, and the queue of waits.

The scheduler keeps a time of its own, which only puts waits in order. Whoever waited moves the clocks afterwards,
since one process may hold several.
"""

import threading
from _thread import RLock, allocate_lock, get_ident
from bisect import insort
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from operator import attrgetter

from mockdynamo.clock import SECOND, Clock, real_time
from mockdynamo.testing.scheduling import probes
from mockdynamo.testing.scheduling.participants import Blocker, Participant, State, Wait

# The least that a request or a yield takes in the queue. With none, a loop of them would keep all others waiting.
TICK = SECOND // 200

# While a thread is outside, the clock goes no faster than real time. It may never come back, so after this long
# the clock gathers speed again. The shorter time is for all the absences of a daemon thread or an event loop.
_PACED_FOR = 5 * SECOND
_PACED_FOR_IN_BACKGROUND = SECOND
_SPEED_DOUBLES_EVERY = SECOND // 5

# Threads that keep waking each other without a call or a sleep are polling, or about other business. After this many
# turns, and fewer the next time, the scheduler dozes: they run freely until one of them calls or sleeps.
_MOST_IDLE_TURNS = 4096

# Whoever has just been woken goes first, so all that one reply sets off happens before the next reply comes.
_in_order = attrgetter("moment", "takes_time", "number")


class Chooser:
    """Says which wait ends next. This one follows the clock."""

    def queued(self, wait: Wait) -> None:
        """Told of each new wait, on the thread that caused it."""

    def choose(self, waits: list[Wait]) -> Wait:
        """The waits are in order of their moments. It is asked only when every participant is waiting."""
        return waits[0]

    def ended(self, wait: Wait) -> None:
        """Told just before the wait's participant goes on, or its action runs."""

    def joined(self, thread: threading.Thread) -> None:
        """Told that the calling thread has waited for this one to end."""

    def timed_out(self) -> None:
        """Told that a timeout of the calling thread's has run out. It was real, and had no place in the queue."""


class _Local(threading.local):
    participant: Participant | None = None


class Scheduler:
    def __init__(self, clocks: Callable[[], list[Clock]], watch: Callable[["Scheduler"], None]) -> None:
        """`watch` runs on a thread of its own, from when there is anything to watch."""
        self.lock = RLock()
        self.chooser = Chooser()
        self.now = 0
        self.runner: Participant | None = None
        self.turns = 0
        self.participants: dict[Participant, None] = {}
        self.waits: list[Wait] = []
        self.outside: dict[Participant, None] = {}  # those that may be waiting for the outside world
        self.is_stopped = False
        self.bell = allocate_lock()  # released to wake the watcher
        self._clocks = clocks
        self._watch: Callable[[Scheduler], None] | None = watch
        self._local = _Local()
        self._numbers = count(1)
        self._blocked: dict[object, Participant] = {}  # by signal
        self._on_locks: dict[Participant, None] = {}
        self._idle_turns = 0  # in a row
        self._most_idle_turns = _MOST_IDLE_TURNS
        self._moved_at = 0  # when `now` last moved, in real time
        self._dispatcher = 0  # the id of the thread that is inside `dispatch`

    # Participants

    @property
    def me(self) -> Participant | None:
        return self._local.participant

    def bind(self, participant: Participant | None) -> None:
        """The calling thread is this participant from now on."""
        self._local.participant = participant
        if participant:
            participant.threads = [threading.current_thread()]

    def enter(self) -> Participant:
        """The calling thread's participant, once it has the turn. A thread of unknown origin joins as a guest."""
        me = self._local.participant
        if me is None:
            thread = threading.current_thread()
            me = Participant(thread.name, [thread], thread.daemon)
            me.is_test = thread is threading.main_thread()
            me.is_guest = not me.is_test
            self.add(me)
            self.bind(me)
        if self.runner is not me:
            self.take_turn(me)
        return me

    def add(self, participant: Participant) -> None:
        """One that is about to begin. Follow with `dispatch`, or with a wait."""
        with self.lock:
            participant.number = self.next_number()
            self.participants[participant] = None
            self._set_off(participant)
            if not (participant.is_guest or self.is_dozing):
                self.queue(Wait(participant))
            if len(self.participants) > 1:
                self._alert_watcher()

    @property
    def is_alone(self) -> bool:
        """Whether the calling thread could only be told to go on."""
        is_only = len(self.participants) == 1 and self.runner is not None and self.runner is self._local.participant
        return is_only and not (self.waits or self._idle_turns) and type(self.chooser) is Chooser

    @property
    def is_dozing(self) -> bool:
        return self._idle_turns >= self._most_idle_turns

    def next_number(self) -> int:
        return next(self._numbers)

    def finish(self, participant: Participant) -> None:
        with self.lock:
            participant.due = {}  # waits that never led to a call leave the clocks alone
            participant.finished.set()
            self._withdraw(participant.wait)
            self._set_state(participant, State.DONE)
            self.participants.pop(participant, None)
            self.dispatch()

    def stop(self) -> None:
        """Every wait ends, and every thread runs freely from now on."""
        with self.lock:
            self.is_stopped = True
            waits, self.waits = self.waits, []
            for wait in waits:
                if wait.participant or not wait.is_asleep(real_time()):  # a sleeping task has a timer of its own
                    self._end(wait)
            self._ring()

    def abandon(self) -> None:
        """In a forked child, where the other threads are gone, and one of them may have held the lock."""
        self.lock, self.waits, self.is_stopped = RLock(), [], True

    # Waiting

    def queue(self, wait: Wait, duration: int = 0) -> Wait:
        """Its participant gives up the turn, if it has it. Follow with `park`, or with `dispatch`."""
        with self.lock:
            wait.takes_time = duration > 0
            wait.moment, wait.number = self.now + duration, self.next_number()
            self._count_turn(wait.takes_time)
            if participant := wait.participant:
                self._withdraw(participant.wait)
                self._set_state(participant, State.WAITING)
                participant.wait = wait
            if self.is_stopped:
                self._end(wait)
                return wait
            self.chooser.queued(wait)
            insort(self.waits, wait, key=_in_order)
            wait.is_queued = True
            if wait.action:
                self._alert_watcher()
        return wait

    def park(self, wait: Wait) -> None:
        """Block the calling thread until this wait of its own is over."""
        try:
            self.dispatch()
            wait.gate.acquire()
        except BaseException:  # Ctrl-C, or a test's time limit
            self.cancel(wait)
            raise

    def cancel(self, wait: Wait) -> None:
        with self.lock:
            if self._withdraw(wait) and wait.participant and wait.participant.state is State.WAITING:
                self._set_state(wait.participant, State.FREE)
            self.dispatch()

    def take_turn(self, me: Participant) -> None:
        """Go on once all that is already due has had its turn."""
        self.park(self.queue(Wait(me)))

    def resume(self, me: Participant) -> None:
        """After a real wait. A thread that has nothing to do with DynamoDB is held up only if the test woke it."""
        with self.lock:
            if me.state is State.RUNNING:
                return
            if me.state is State.WAITING and me.wait:
                wait = me.wait
            elif me.is_involved and not self.is_dozing:
                wait = self.queue(Wait(me))
            else:
                self._set_state(me, State.FREE)
                return
        self.park(wait)

    def jump(self, duration: int) -> None:
        """A clock was moved by hand, which brings waits nearer their end. Real sleeps still take their time."""
        with self.lock:
            for wait in self.waits:
                if not wait.deadline:
                    wait.moment = max(self.now, wait.moment - duration)
            self.waits.sort(key=_in_order)

    # Blocking

    @contextmanager
    def blocked(self, me: Participant, blocker: Blocker, is_outside: bool = False) -> Iterator[None]:
        """Around a real wait that ends when `unblock` is given the blocker's signal, or for a reason of its own."""
        with self.lock:
            self._set_state(me, State.BLOCKED)
            me.blocker = blocker
            self._blocked[blocker.signal] = me
            if is_outside:
                self._start_pacing(me)
            if blocker.interrupt:
                self._alert_watcher()
            self.dispatch()
        try:
            yield
        except BaseException:
            with self.lock:
                self._withdraw(me.wait)
                self.send_away(me, State.FREE)
            raise
        self.resume(me)
        if blocker.error:
            raise blocker.error

    def unblock(self, signal: object) -> Participant | None:
        """Whoever is blocked on this is about to wake. Gives that participant."""
        with self.lock:
            participant = self._blocked.get(signal)
            if participant:
                self._set_off(participant)
                waker = self.me
                is_woken_by_the_test = self._dispatcher or (waker and not waker.is_guest)
                if (participant.is_involved or is_woken_by_the_test) and not self.is_dozing:
                    self.queue(Wait(participant))
                    self.dispatch()
            return participant

    @contextmanager
    def gone_outside(self, me: Participant) -> Iterator[None]:
        """Around a real wait for the outside world."""
        with self.lock:
            self.send_away(me, State.OUTSIDE)
        try:
            yield
        finally:
            self.resume(me)

    def send_away(self, participant: Participant, state: State) -> None:
        """The others go on without it. The caller holds the lock."""
        self._set_state(participant, state)
        if state is State.ON_LOCK:
            participant.sample = probes.sample(participant.threads)
            self._on_locks[participant] = None
        elif state is State.OUTSIDE and not participant.is_guest:
            self._start_pacing(participant)
            # The test's thread alone keeps a clock that does not depend on the machine's speed.
            if any(other.is_involved and other is not participant for other in self.participants):
                participant.left_when = self.readings(participant)
        self.dispatch()

    def readings(self, participant: Participant) -> dict[Clock, int]:
        """The time on each clock, as this participant has reason to see it."""
        return {clock: max(clock.now(), participant.due.get(clock, 0)) for clock in self._clocks()}

    # Passing the turn on

    @property
    def is_dispatching_here(self) -> bool:
        return self._dispatcher == get_ident()

    def dispatch(self) -> None:
        """End waits until someone has the turn, or none may end yet. The watcher tries again in that case."""
        with self.lock:
            if self._dispatcher:
                return
            self._dispatcher = get_ident()
            try:
                while self.runner is None and self.waits and not self._find_released():
                    wait = self.chooser.choose(self.waits)
                    if not self._may_end(wait):
                        return
                    self._withdraw(wait)
                    if wait.moment > self.now:
                        self.now, self._moved_at = wait.moment, real_time()
                    self.chooser.ended(wait)
                    self._end(wait)
            finally:
                self._dispatcher = 0

    def _end(self, wait: Wait) -> None:
        wait.is_queued = False
        if wait.participant:
            self._give_turn(wait.participant)
        wait.gate.release()
        if wait.action:
            wait.action()

    def _give_turn(self, participant: Participant) -> None:
        self._set_state(participant, State.RUNNING)
        self.runner = participant
        self.turns += 1

    def _find_released(self) -> bool:
        """A thread that has got the lock that it waited for goes first, before the clock moves on."""
        if self._on_locks and (self.waits[0].moment > self.now or self.waits[0].note):
            for participant in self._on_locks:
                if not probes.is_still(participant.threads, participant.sample):
                    self._give_turn(participant)
                    self._ring()
                    return True
        return False

    def _may_end(self, wait: Wait) -> bool:
        if not (wait.deadline or self.outside):
            return True
        real_now = real_time()
        if not wait.is_asleep(real_now):
            return bool(wait.deadline) or self._has_taken_its_time(wait, real_now)
        if all(other.is_asleep(real_now) for other in self.waits):
            return False
        wait.held = max(wait.held, wait.deadline - real_now)
        return wait.held > wait.patience

    def _has_taken_its_time(self, wait: Wait, real_now: int) -> bool:
        """A guest is exempt: those outside are most likely waiting for its answer."""
        if wait.moment <= self.now or wait.is_guests:
            return True
        for absent in self.outside:
            overdue = real_now - absent.left_at - _PACED_FOR
            if absent.sleeper.is_background or absent.state is State.BLOCKED:
                overdue = real_now - absent.left_at + absent.paced - _PACED_FOR_IN_BACKGROUND
            speed = 2 ** min(max(0, overdue / _SPEED_DOUBLES_EVERY), 64)
            if (real_now - max(self._moved_at, absent.left_at)) * speed < wait.moment - self.now:
                return False
        return True

    # Bookkeeping

    def _count_turn(self, takes_time: bool) -> None:
        self._idle_turns = 0 if takes_time else self._idle_turns + 1
        if self._idle_turns == self._most_idle_turns:
            self._most_idle_turns = max(64, self._most_idle_turns // 4)

    def _set_state(self, participant: Participant, state: State) -> None:
        if participant.state is State.RUNNING:
            if self.runner is participant:
                self.runner = None
        elif participant.state is State.ON_LOCK:
            del self._on_locks[participant]
        elif participant.blocker:
            self._blocked.pop(participant.blocker.signal, None)
            participant.blocker = None
        if participant.left_at:
            self._come_inside(participant)
        participant.state = state

    def _start_pacing(self, participant: Participant) -> None:
        participant.left_at = real_time()
        if participant.is_involved and not participant.is_guest:
            self.outside[participant] = None

    def _come_inside(self, participant: Participant) -> None:
        absence = real_time() - participant.left_at
        if self.waits:
            participant.paced += absence
        participant.was_away(participant.left_when, absence)
        participant.left_at, participant.left_when = 0, {}
        self.outside.pop(participant, None)

    def _set_off(self, participant: Participant) -> None:
        """The calling thread starts or wakes it, so it comes after all that this thread has waited for."""
        me = self.me
        if me and me is not participant and not self._dispatcher:
            if not me.is_involved:
                participant.set_off_by = me
            for clock, moment in me.due.items():
                participant.due[clock] = max(moment, participant.due.get(clock, 0))

    def _withdraw(self, wait: Wait | None) -> bool:
        if not (wait and wait.is_queued):
            return False
        wait.is_queued = False
        if not self.is_stopped:
            self.waits.remove(wait)
        return True

    def _alert_watcher(self) -> None:
        if self._watch:
            watch, self._watch = self._watch, None
            probes.start_unlisted_thread(lambda: watch(self))
        self._ring()

    def _ring(self) -> None:
        if self.bell.locked():
            self.bell.release()
