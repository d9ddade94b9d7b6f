"""When a table or a global index was asked for capacity, finely enough to play it back through a bucket."""

from copy import copy

from msgspec import Struct

_FIRST_TICK = 1_000_000  # nanoseconds


class Step(Struct, gc=False):
    """One admission: charges that a bucket lets in together. Or a run of admissions, once they are merged."""

    at: int
    half_units: int
    overdraft: int  # how much of the last admission may be had on credit
    until: int = 0  # when the last of a run came; 0 for a single admission


class Demand:
    """Exact until it is told to `shrink`. From then on, admissions within one `tick` make one step."""

    __slots__ = ("_admission", "_in_second", "_open_until", "_second", "peak", "steps", "tick")

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.tick = 0
        self.peak = 0  # the half units of its busiest second; always exact
        self._second = self._in_second = self._open_until = 0
        self._admission: object = None

    def add(self, at: int, second: int, half_units: int, least_cost: int, admission: object) -> bool:
        """`admission` is any object that charges admitted together share. True if this took a new step."""
        self._in_second = in_second = self._in_second + half_units if second == self._second else half_units
        self._second = second
        if in_second > self.peak:
            self.peak = in_second
        if admission is self._admission:
            last = self.steps[-1]
            last.half_units += half_units
            last.overdraft += half_units
            return False
        self._admission = admission
        if at < self._open_until:
            last = self.steps[-1]
            last.half_units += half_units
            last.overdraft = half_units - least_cost
            latest = last.until or last.at
            last.until = at if at > latest else latest  # a reset puts the clock back
            return False
        self.steps.append(Step(at, half_units, half_units - least_cost))
        self._open_until = at + self.tick
        return True

    def copy(self) -> "Demand":
        twin = copy(self)
        twin.steps = [Step(step.at, step.half_units, step.overdraft, step.until) for step in self.steps]
        return twin

    def shrink(self) -> None:
        """Lengthen the tick until at most half of the steps are left."""
        most = max(len(self.steps) // 2, 1)
        while len(self.steps) > most:
            self.tick = self.tick * 4 or _FIRST_TICK
            last, *rest = self.steps
            self.steps = [last]
            for step in rest:
                if step.at < last.at + self.tick:
                    last.half_units += step.half_units
                    last.overdraft = step.overdraft
                    last.until = step.until or step.at
                else:
                    self.steps.append(last := step)
            self._open_until = last.at + self.tick
