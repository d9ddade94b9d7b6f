"""Time as a value: whole nanoseconds since the epoch, so that arithmetic on it is exact and repeatable.

A clock reads its base plus the real time since the base was set, times its speed. A real clock has a speed, usually 1.
A simulated clock has none, and moves only when something adds to its base: a request's latency, a wait, or `advance`.
Neither ever goes back. The service reads the clock once for each request, and passes that moment down as `now`.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.util import module_from_spec

from mockdynamo.errors import UserError

SECOND = 1_000_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
NEVER = 2**63 - 1  # the last moment that SQLite can store

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_YEAR = 2250


def _timer_that_cannot_be_frozen() -> Callable[[], int]:
    """freezegun replaces `time.monotonic_ns` wherever it is bound. This one is from a private copy of the module."""
    return partial(module_from_spec(time.__spec__).monotonic_ns)


real_time = _timer_that_cannot_be_frozen()


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1_000_000) * 1_000


def epoch_seconds(moment: int) -> float:
    """A timestamp as AWS sends it, to the millisecond."""
    return moment // 1_000_000 / 1_000


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment // 1_000)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1_000


_END = from_datetime(datetime(_LAST_YEAR + 1, 1, 1, tzinfo=UTC))


class Clock:
    def __init__(self, start: int, speed: float = 0, latency: float = 0) -> None:
        self.started = _in_range(start)
        self._base = self.started
        self._based_at = self._followed_to = real_time()
        self._speed = speed
        self._latency = nanoseconds(latency)

    def now(self) -> int:
        if self._speed == 1:  # as in most servers, which then need no floats
            return self._base - self._based_at + real_time()
        if self._speed:
            return self._base + int(self._speed * (real_time() - self._based_at))
        return self._base

    def retune(self, speed: float, latency: float) -> None:
        self._base = self.now()
        self._based_at = self._followed_to = real_time()
        self._speed = speed
        self._latency = nanoseconds(latency)

    def advance(self, duration: int) -> None:
        if duration < 0:
            raise UserError("the clock cannot go back")
        _in_range(self.now() + duration)
        self._base += duration

    def has_room_for(self, duration: int) -> bool:
        return self.now() + duration < _END

    def slept(self, duration: int, since: int) -> None:
        """A client really slept, from the moment `since`. What moved the clock meanwhile was part of that."""
        self.advance(max(0, since + duration - self.now()))
        self._followed_to = min(self._followed_to + duration, real_time())  # so that it is not counted again

    def finish_request(self) -> int:
        """Gives the request's latency, which has yet to pass."""
        if self._latency:
            self._followed_to = real_time()
        return self._latency

    def follow_real_time(self) -> None:
        """Add the real time since the last request, for a client whose waits a simulated clock cannot see."""
        if self._latency:  # a clock with no latency is being held still
            present = real_time()
            self._base += present - self._followed_to
            self._followed_to = present


def _in_range(moment: int) -> int:
    if not 0 <= moment < _END:
        raise UserError(f"the clock runs from 1970 to {_LAST_YEAR}")
    return moment
