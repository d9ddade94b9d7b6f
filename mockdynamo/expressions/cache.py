"""Where the front ends keep what they have compiled."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_MOST_CHARACTERS = 250_000


class CompiledCache(dict[K, V]):
    """Bounded by the characters that were compiled, since one entry can be a thousand times the size of another."""

    _characters = 0

    def keep(self, key: K, compiled: V, characters: int) -> None:
        if characters > _MOST_CHARACTERS:
            return
        if self._characters + characters > _MOST_CHARACTERS:
            self.clear()
            self._characters = 0
        self._characters += characters
        self[key] = compiled
