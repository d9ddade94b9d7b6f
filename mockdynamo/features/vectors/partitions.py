"""The vectors under one value of an index's partition key, laid end to end so that numpy can read them in place."""

from collections.abc import Callable

from mockdynamo.values import Item

FLOAT_BYTES = 4


class Partition:
    """Row `n` of `vectors` belongs to `keys[n]` and `attributes[n]`. The rows are in no order."""

    def __init__(self, dimensions: int) -> None:
        self._row_bytes = dimensions * FLOAT_BYTES
        self.vectors = bytearray()
        self.keys: list[bytes] = []  # of the items, less their space
        self.attributes: list[Item] = []  # what a condition can test
        self.unread: bytes | None = None  # while it is being read into memory, the key from which that goes on
        self._rows: dict[bytes, int] = {}

    def covers(self, key: bytes) -> bool:
        return self.unread is None or key < self.unread

    def add(self, key: bytes, vector: bytes, attributes: Item) -> None:
        self._rows[key] = len(self.keys)
        self.vectors += vector
        self.keys.append(key)
        self.attributes.append(attributes)

    def get(self, key: bytes) -> tuple[bytes, Item]:
        row = self._rows[key]
        return bytes(self.vectors[self._place(row)]), self.attributes[row]

    def remove(self, key: bytes) -> None:
        """The last row takes its place."""
        row, last = self._rows[key], len(self.keys) - 1
        self.vectors[self._place(row)] = self.vectors[self._place(last)]
        self.keys[row], self.attributes[row] = self.keys[last], self.attributes[last]
        self._rows[self.keys[last]] = row
        del self.vectors[self._place(last)], self.keys[last], self.attributes[last], self._rows[key]

    def rows_where(self, test: Callable[[Item], bool]) -> list[int]:
        return [row for row, attributes in enumerate(self.attributes) if test(attributes)]

    def _place(self, row: int) -> slice:
        return slice(row * self._row_bytes, (row + 1) * self._row_bytes)
