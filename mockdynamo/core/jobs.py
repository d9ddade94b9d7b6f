"""Long work, done in slices between requests.

A job is plain data that says what is left to do. Its owner `define`s a function that does one slice of it and updates
that data. The queue saves the job in the same transaction as the slice, so after a crash it goes on from where it was.

Each job names the spaces that it touches. Jobs that share a space run in the order in which they came, and others do
not wait for each other. One that reads a table through its history minds no later change, so only a purge waits for it.

A request that needs a space which a job still `fills` raises `Unfinished` before it changes anything; the service then
works on that job, and tries the request again.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any, ClassVar, TypeVar

from msgspec import Struct

from mockdynamo.limits import KB
from mockdynamo.schema.keys import space_prefix
from mockdynamo.schema.ranges import KeyRange, prefixed
from mockdynamo.storage.documents import Documents

J = TypeVar("J", bound="Job")
R = TypeVar("R", bound=tuple[Any, ...])  # a row, whose second member is its size

SLICE_ROWS = 500
_SLICE_BYTES = 500 * KB  # of items. One made of tiny values, as a vector is, is slow to decode
_KIND = "job"


class Job(Struct, kw_only=True):
    """Give each kind a `tag`. That and its fields' names are stored, and so are part of the file's format."""

    reads_history: ClassVar[bool] = False  # while it is queued, changes to `table` are recorded and not trimmed
    can_be_late: ClassVar[bool] = False  # while the disk is full, readers go on without it

    table: int = 0  # the space that it reads, or that owns what it works on
    fills: int | None = None  # the space whose readers must wait for it


class Backfill(Job, tag="Backfill"):
    """Index the items that a table had before the index. Writes keep up the entries of keys below `cursor`."""

    cursor: bytes = b""


class Purge(Job, tag="Purge", kw_only=True):
    """Delete a space's rows: all, or those whose key within it is below `below`."""

    space: int
    below: bytes | None = None


class TrimHistory(Job, tag="TrimHistory", kw_only=True):
    before: int


class Unfinished(Exception):
    """The request needs what a job is still working on. It has changed nothing, and is to be tried again."""

    def __init__(self, job: Job) -> None:
        self.job = job


class Jobs:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._steps: dict[type[Job], Callable[[Any], bool]] = {}
        self.queue: dict[str, Job] = {}
        self.are_stuck = False  # the database cannot be written

    def define(self, kind: type[J], step: Callable[[J], bool]) -> None:
        """`step` does one slice, and gives True when nothing is left."""
        self._steps[kind] = step

    def load(self) -> None:
        kinds: Any = reduce(or_, self._steps)
        self.queue = self._documents.all(_KIND, kinds)

    def add(self, job: Job) -> None:
        """A job that is small, and has nothing to wait for, is done at once."""
        step = self._steps[type(job)]
        if self._first_needed(job) is None and (step(job) or step(job)):
            return
        name = str(self._documents.next_number(_KIND))
        self.queue[name] = job
        self._documents.save(_KIND, name, job)

    def step(self, towards: Job | None = None) -> bool:
        """One slice of the oldest job, or of the oldest that `towards` depends on. Gives False if there is none."""
        name = self._first_needed(towards) if towards else next(iter(self.queue), None)
        if name is None:
            return False
        job = self.queue[name]
        if self._steps[type(job)](job):
            del self.queue[name]
            self._documents.delete(_KIND, name)
        else:
            self._documents.save(_KIND, name, job)
        return True

    def wait_for(self, *spaces: int) -> None:
        for job in self.queue.values():
            if job.fills in spaces and not (self.are_stuck and job.can_be_late):
                raise Unfinished(job)

    def has_yet_to_index(self, space: int, key: bytes) -> bool:
        return any(isinstance(j, Backfill) and j.fills == space and key >= j.cursor for j in self.queue.values())

    def need_history(self, space: int | None = None) -> bool:
        """Of this space, or of any."""
        return any(job.reads_history and space in (job.table, None) for job in self.queue.values())

    def _first_needed(self, goal: Job) -> str | None:
        spaces, first = {goal.table, goal.fills} - {None}, None
        purged = {goal.space} if isinstance(goal, Purge) else set()
        for name, job in reversed(self.queue.items()):
            if job.table in (purged if job.reads_history else spaces) or job.fills in spaces:
                spaces |= {job.table, job.fills} - {None}
                purged |= {job.space} if isinstance(job, Purge) else set()
                first = name
        return first


def rest_of(space: int, cursor: bytes) -> KeyRange:
    start, stop = prefixed(space_prefix(space))
    return KeyRange(max(start, cursor), stop)


def one_slice(rows: Iterable[R]) -> list[R]:
    taken, size = [], 0
    for row in rows:
        taken.append(row)
        size += row[1]
        if len(taken) == SLICE_ROWS or size >= _SLICE_BYTES:
            break
    return taken
