"""Values by time, as one file gives them."""

from typing import Literal

from msgspec import Struct

Values = Literal["sums", "rates"]

RATE_SECONDS = {"per second": 1, "per minute": 60, "per hour": 3600}
LARGEST_VALUE = 1e12
LONGEST_PERIOD = 31 * 86_400


class Subject(Struct, frozen=True):
    """What a label says of its values. None where it says nothing."""

    metric: str | None = None  # "read" or "write" for consumed units, "throttles", or "other"
    table: str | None = None
    index: str | None = None
    statistic: str | None = None  # CloudWatch's name for it, or a key of RATE_SECONDS
    period: int | None = None
    region: str | None = None

    @property
    def is_consumed(self) -> bool:
        return self.metric in ("read", "write")


class Series(Struct):
    file: str
    label: str
    subject: Subject
    points: list[tuple[int, float]]  # epoch seconds and values, in any order


class Contents(Struct):
    series: list[Series]
    notes: list[str]
