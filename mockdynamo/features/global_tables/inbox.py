"""The writes that are on their way to one replica.

Writes are numbered as they are made, in whatever region, so the last writer is the one with the highest number. They
may arrive in any order. When a replica takes a write, its own or another's, every earlier write of that item that is
still in its inbox is marked as lost, and will change nothing when it arrives. Each write enters every inbox as it is
made, so none can be missed, and items need no timestamps or tombstones.

Each write is a row in the inbox's space. Memory holds only the order in which they are due.
"""

from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heappush

from msgspec import Raw, Struct
from msgspec.json import Decoder, encode
from msgspec.structs import replace

from mockdynamo.schema.keys import SPACE_BYTES, space_prefix
from mockdynamo.schema.ranges import prefixed
from mockdynamo.storage.rows import Rows


class Write(Struct, frozen=True, gc=False):
    """As it is stored."""

    region: str  # where it was made
    at: int
    key: bytes  # less its space
    size: int
    item: Raw  # JSON's null for a deletion
    is_lost: bool = False


Place = tuple[int, int, str]  # when a write is due, its number and its region

_decode = Decoder(Write).decode


class Inbox:
    def __init__(self, rows: Rows, space: int, due: Callable[[Write], int]) -> None:
        """`due` is asked for each write that is stored already."""
        self._rows = rows
        self._prefix = space_prefix(space)
        self._places: dict[str, list[Place]] = {}  # a heap for each region, so that one can be cut off
        self._contenders: dict[bytes, deque[int]] = {}  # for each item, the numbers of the writes that are not lost
        self.last_number = self.last_due = 0
        self.not_before = 0
        for number, write in self.writes():
            self._note(number, write, due(write))

    def writes(self) -> Iterator[tuple[int, Write]]:
        for key, _, body in self._rows.read("items", prefixed(self._prefix)):
            yield int.from_bytes(key[SPACE_BYTES:]), _decode(body)

    def counts(self) -> dict[str, int]:
        """By the region that they come from."""
        return {region: len(places) for region, places in self._places.items() if places}

    def add(self, number: int, write: Write, due: int) -> None:
        self._rows.insert_item(self._key(number), write.size, encode(write))
        self._note(number, write, due)

    def put_off(self, duration: int) -> None:
        """Every write. Their order stays, and so each heap is still one."""
        self.last_due += duration
        for places in self._places.values():
            places[:] = [(due + duration, number, region) for due, number, region in places]

    def first(self, excluded: set[str]) -> Place | None:
        """Of the writes from any region but these."""
        firsts = (places[0] for region, places in self._places.items() if places and region not in excluded)
        return min(firsts, default=None)

    def read(self, number: int) -> tuple[int, Write]:
        """With its row's id."""
        stored = self._rows.item(self._key(number))
        assert stored
        return stored[0], _decode(stored[2])

    def take(self, number: int, row: int, write: Write) -> None:
        """The first write from its region has arrived."""
        heappop(self._places[write.region])
        self._rows.delete_item(self._key(number), row)
        if not write.is_lost:
            self.overrule(write.key, number)

    def overrule(self, key: bytes, number: int) -> None:
        """The replica has taken this write of an item, so the earlier ones lose."""
        if (numbers := self._contenders.get(key)) is None:
            return
        while numbers and numbers[0] <= number:
            if (earlier := numbers.popleft()) < number:
                row, write = self.read(earlier)
                self._rows.update_item(self._key(earlier), row, write.size, encode(replace(write, is_lost=True)))
        if not numbers:
            del self._contenders[key]

    def _key(self, number: int) -> bytes:
        return self._prefix + number.to_bytes(8)

    def _note(self, number: int, write: Write, due: int) -> None:
        self.last_number, self.last_due = number, due
        heappush(self._places.setdefault(write.region, []), (due, number, write.region))
        if not write.is_lost:
            self._contenders.setdefault(write.key, deque()).append(number)
