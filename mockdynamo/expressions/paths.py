"""Document paths: reading one, merging several into an outline, and projecting an item onto them."""

from collections.abc import Callable, Sequence
from typing import Any

from mockdynamo.errors import ValidationError
from mockdynamo.expressions.tree import ALIASES, Path, Values
from mockdynamo.values import Item, Value

Reader = Callable[[Values, Item], Value | None]
Outline = dict[Any, Any]
"""Paths merged by their common steps. A step leads to an outline, or to the number of the path it ends."""


def compile_path(path: Path) -> Reader:
    attribute, is_aliased = path.attribute, path.is_aliased
    if len(path.steps) == 1:
        if is_aliased:
            return lambda values, item: item.get(values[ALIASES][attribute])
        return lambda values, item: item.get(attribute)
    descent = [("M" if isinstance(step, str) else "L", step) for step in path.steps[1:]]

    def read(values: Values, item: Item) -> Value | None:
        try:
            value = item[values[ALIASES][attribute] if is_aliased else attribute]
            for kind, step in descent:
                value = value[kind][step]
        except LookupError:
            return None
        return value

    return read


def outline_of(paths: Sequence[Path]) -> Outline:
    """Refuses a path that lies within another, and two that take one value for both a map and a list."""
    root: Outline = {}
    for number, path in enumerate(paths):
        branch: Any = root
        for step in path.steps:
            if type(branch) is int:
                raise _clash("overlap", paths, branch, path)
            if branch is not root and branch and type(next(iter(branch))) is not type(step):
                raise _clash("conflict", paths, branch, path)
            parent, branch = branch, branch.setdefault(step, {})
        if branch != {}:
            raise _clash("overlap", paths, branch, path)
        parent[step] = number
    return root


def _clash(how: str, paths: Sequence[Path], earlier: Outline | int, path: Path) -> ValidationError:
    while not isinstance(earlier, int):
        earlier = next(iter(earlier.values()))
    return ValidationError(
        f"Two document paths {how} with each other; must remove or rewrite one of these paths; "
        f"path one: {paths[earlier]}, path two: {path}"
    )


class Projection:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.attributes: frozenset[str] = frozenset(outline)

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "Projection":
        return cls(outline_of(paths))

    def apply(self, item: Item) -> Item:
        return _pick_members(self.outline, item)


def _pick_members(outline: Outline, members: Item) -> Item:
    picked = {}
    for name, member in members.items():  # not the outline: AttributesToGet can name a million
        if name in outline and (value := member if type(below := outline[name]) is int else _pick(below, member)):
            picked[name] = value
    return picked


def _pick(outline: Outline, value: Value) -> Value | None:
    """A list closes up around the elements picked, and a container with none is left out."""
    if isinstance(next(iter(outline)), str):
        members = _pick_members(outline, value.get("M", {}))
        return {"M": members} if members else None
    elements = value.get("L", ())
    present: dict[Any, Value] = {index: elements[index] for index in outline if index < len(elements)}
    picked = _pick_members(outline, present)
    return {"L": [picked[index] for index in sorted(picked)]} if picked else None
