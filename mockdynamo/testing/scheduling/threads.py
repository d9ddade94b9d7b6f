"""Shows the scheduler what threads do: start, end, work for a pool, and block on a Condition.

Events, queues, semaphores, barriers and futures are all built on Condition. A plain lock is not, and one made before
the test could not be replaced anyway, so those are the watcher's.
"""

import sys
import threading
from _thread import LockType, allocate_lock
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from mockdynamo.clock import nanoseconds
from mockdynamo.testing.callers import find_caller
from mockdynamo.testing.scheduling import alarm
from mockdynamo.testing.scheduling.loops import current_task
from mockdynamo.testing.scheduling.participants import Blocker, Participant
from mockdynamo.testing.scheduling.patches import Patches
from mockdynamo.testing.scheduling.scheduler import Scheduler

_CONDITION_WAIT = threading.Condition.wait.__code__
_EVENT_WAIT = threading.Event.wait.__code__


class _Local(threading.local):
    is_unwatched = False


class Threads:
    def __init__(self, scheduler: Scheduler, before_start: Callable[[], None]) -> None:
        self._scheduler = scheduler
        self._before_start = before_start
        self._local = _Local()
        self._participants: dict[threading.Thread, Participant] = {}  # of the threads that have not ended
        self._pools: WeakKeyDictionary[ThreadPoolExecutor, _Pool] = WeakKeyDictionary()

    def install(self, patches: Patches) -> None:
        patches.wrap(threading, "_allocate_lock", self._new_waiter)
        patches.wrap(threading.Thread, "start", self._start)
        patches.wrap(threading.Thread, "join", self._join)
        patches.wrap(ThreadPoolExecutor, "submit", self._submit)
        patches.wrap(ThreadPoolExecutor, "shutdown", self._shutdown)

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        """For the short waits inside the standard library, and the threads that a pool makes for itself."""
        was_unwatched, self._local.is_unwatched = self._local.is_unwatched, True
        try:
            yield
        finally:
            self._local.is_unwatched = was_unwatched

    def _new_waiter(self, allocate: Callable[[], LockType]) -> "LockType | _Waiter":
        me = self._scheduler.me
        is_watched = me and not self._local.is_unwatched and sys._getframe(2).f_code is _CONDITION_WAIT
        return _Waiter(self._scheduler, me) if me and is_watched else allocate()

    def _start(self, start: Callable[..., None], thread: threading.Thread) -> None:
        scheduler, me = self._scheduler, self._scheduler.me
        if self._local.is_unwatched or thread.ident or thread.name.startswith("mockdynamo"):
            with self._unwatched():
                return start(thread)
        self._before_start()
        alarm.install()
        child = Participant(thread.name, [thread], thread.daemon)
        child.is_guest = me is None or me.is_guest
        run, own_run = thread.run, vars(thread).get("run")

        def run_in_turn() -> None:
            del vars(thread)["run"]
            vars(thread).update({"run": own_run} if own_run else {})
            scheduler.bind(child)
            try:
                scheduler.resume(child)
                run()
            finally:
                del self._participants[thread]
                scheduler.finish(child)
                scheduler.bind(None)

        vars(thread)["run"] = run_in_turn
        self._participants[thread] = child
        scheduler.add(child)
        try:
            with self._unwatched():
                start(thread)
        except RuntimeError:  # the system has no more threads to give
            scheduler.finish(child)
            raise
        if me and child.wait and scheduler.runner is me:
            scheduler.take_turn(me)  # the new thread goes first, as it mostly does without a scheduler
        else:
            scheduler.dispatch()
        return None

    def _join(self, join: Callable[..., None], thread: threading.Thread, timeout: float | None = None) -> None:
        me, other = self._scheduler.me, self._participants.get(thread)
        is_watched = me and other and other is not me and not self._local.is_unwatched
        if not (is_watched and other) or other.finished.wait(timeout):
            join(thread, timeout)
            if not thread.is_alive():
                self._scheduler.chooser.joined(thread)

    def _submit(
        self, submit: Callable[..., Future[Any]], executor: ThreadPoolExecutor, work: Any, /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        if type(executor).__module__ == "concurrent.futures.interpreter":  # its work leaves this interpreter
            return submit(executor, work, *args, **kwargs)
        if not (pool := self._pools.get(executor)):
            alarm.install()
            pool = self._pools.setdefault(executor, _Pool(self._scheduler, executor))
        job = _Job(pool, work)
        try:
            with self._unwatched():
                future = submit(executor, job, *args, **kwargs)
            pool.accept(job, future)
        finally:
            job.submitted.release()
        return future

    def _shutdown(
        self, shutdown: Callable[..., None], executor: ThreadPoolExecutor, wait: bool = True, **options: Any
    ) -> None:
        if wait and (pool := self._pools.get(executor)) and (me := self._scheduler.me) and me not in pool.jobs:
            shutdown(executor, wait=False, **options)
            for job in list(pool.jobs):
                job.finished.wait()
        shutdown(executor, wait=wait, **options)


class _Waiter:
    """In place of the lock that Condition.wait blocks on, and that Condition.notify releases."""

    def __init__(self, scheduler: Scheduler, participant: Participant) -> None:
        self._scheduler = scheduler
        self._participant = participant
        self._lock = allocate_lock()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._lock.acquire(False):
            return True
        if not blocking or self._scheduler.is_stopped:
            return self._lock.acquire(blocking, timeout)
        scheduler, me = self._scheduler, self._participant
        # A worker's `stop.wait(0.1)` is a pause between its calls. It is real, and if it runs out, the clock is told.
        is_pause = timeout > 0 and not me.is_test and sys._getframe(2).f_code is _EVENT_WAIT
        since = scheduler.readings(me) if is_pause else {}
        with scheduler.blocked(me, Blocker(self, self.release if timeout < 0 else None)):
            if not (is_signalled := self._lock.acquire(True, timeout)):
                me.was_away(since, nanoseconds(timeout))
                scheduler.chooser.timed_out()
        return is_signalled or self._lock.acquire(False)

    def release(self) -> None:
        if not self._scheduler.is_stopped:
            self._scheduler.unblock(self)
        if self._lock.locked():
            self._lock.release()


class _Job(Participant):
    """Which of a pool's threads takes a job is a race, so the job is the participant, and not the thread."""

    def __init__(self, pool: "_Pool", work: Callable[..., Any]) -> None:
        super().__init__(f"the job {getattr(work, '__name__', type(work).__name__)}", pool.threads)
        me = pool.scheduler.me
        self.is_guest = me is None or me.is_guest
        self.has_begun = False
        self.task, self.caller = current_task(), find_caller(sys._getframe(1))
        self.submitted_in = pool.scheduler.turns
        self.future: Future[Any] | None = None
        self.submitted = allocate_lock()
        self.submitted.acquire()
        self._pool = pool
        self._work = work

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        pool, scheduler = self._pool, self._pool.scheduler
        self.submitted.acquire()  # until `submit` has returned its future
        scheduler.bind(self)
        self.has_begun = True
        try:
            pool.admit(self)
            scheduler.resume(self)
            return self._work(*args, **kwargs)
        finally:
            if self.future:  # added now, it is the last callback: the job keeps its turn while its waiters are woken
                self.future.add_done_callback(self._finish)
            self.future = None

    def _finish(self, _: Future[Any]) -> None:
        self._pool.retire(self)
        self._pool.scheduler.bind(None)


class _Pool:
    """Mirrors a pool's queue, to know which jobs have a thread."""

    def __init__(self, scheduler: Scheduler, executor: ThreadPoolExecutor) -> None:
        self.scheduler = scheduler
        self.threads = executor._threads
        self.jobs: dict[_Job, None] = {}
        self._size = executor._max_workers
        self._backlog: deque[_Job] = deque()
        self._admitted: set[_Job] = set()

    def accept(self, job: _Job, future: Future[Any]) -> None:
        with self.scheduler.lock:
            job.future = future
            self.jobs[job] = None
            self._backlog.append(job)
            self._fill()
        # One that is cancelled, or whose pool breaks, never begins.
        future.add_done_callback(lambda _: None if job.has_begun else self.retire(job))
        self.scheduler.dispatch()

    def admit(self, job: _Job) -> None:
        with self.scheduler.lock:
            if job in self.jobs and job not in self._admitted:
                self._admitted.add(job)
                self.scheduler.add(job)

    def retire(self, job: _Job) -> None:
        with self.scheduler.lock:
            self.jobs.pop(job, None)
            self._admitted.discard(job)
            self._fill()
            self.scheduler.finish(job)

    def _fill(self) -> None:
        while self._backlog and len(self._admitted) < self._size:
            self.admit(self._backlog.popleft())
