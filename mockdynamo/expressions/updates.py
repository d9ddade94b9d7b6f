"""Compiles an update. Every action reads the old item; the results are then written to a copy of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from mockdynamo.errors import ValidationError
from mockdynamo.expressions.paths import Outline, Projection, Reader, compile_path
from mockdynamo.expressions.tree import Action, Node, Operation, Path, Placeholder, Values, leaves
from mockdynamo.values import Item, Value
from mockdynamo.values.items import SET_TYPES, check_size, measure_values, sort_members
from mockdynamo.values.numbers import add, subtract

_WRONG_TYPE = "An operand in the update expression has an incorrect data type"
_MISSING = "The provided expression refers to an attribute that does not exist in the item"
_INVALID_PATH = "The document path provided in the update expression is invalid for update"

# An update can name one large attribute hundreds of times. Beyond this many, it is sized as it goes.
_UNWATCHED_COPIES = 4

_Evaluate = Callable[[Values, Item], Value]


class CompiledUpdate(Struct):
    targets: Projection
    results: list[Reader]  # by path number: the new value, or None to remove
    assigned_attributes: list[str]  # one for each SET
    assigned_placeholders: list[str]
    repeats: dict[str, int]  # how many more times each of those is assigned, if any
    is_watched: bool
    creates: bool  # an update that only takes away makes no item where there is none

    def bind(self, values: Values) -> "Update":
        return Update(self, values, self.targets.attributes)


class Update(Struct, gc=False):
    compiled: CompiledUpdate
    values: Values
    attributes: frozenset[str]

    def apply(self, old: Item) -> Item:
        values = self.values
        if self.compiled.is_watched:
            results = _within_item_size(result(values, old) for result in self.compiled.results)
        else:
            results = [result(values, old) for result in self.compiled.results]
        return _write_members(self.compiled.targets.outline, old, results)

    def updated(self, item: Item) -> Item:
        """The parts of `item` that the update names."""
        return self.compiled.targets.apply(item)

    @property
    def assigned_size(self) -> int:
        """The names and values that SET is given, used or not. AWS holds this to the size of an item."""
        compiled, values = self.compiled, self.values
        size = len("".join(compiled.assigned_attributes).encode())
        size += measure_values(map(values.__getitem__, compiled.assigned_placeholders))
        for name, times in compiled.repeats.items():
            size += times * measure_values([values[name]])
        return size


def compile_update(actions: Sequence[Action], wrong_type: str = _WRONG_TYPE) -> CompiledUpdate:
    """`wrong_type` is the message for an ADD or DELETE that meets a value of another type."""
    sets = [(action.path, action.operand) for action in actions if action.verb == "SET" and action.operand]
    uses = Counter(leaf.name for _, operand in sets for leaf in leaves(operand) if isinstance(leaf, Placeholder))
    copies = Counter(
        leaf.attribute if isinstance(leaf, Path) else leaf
        for _, operand in sets
        if not (isinstance(operand, Operation) and operand.operator in ("+", "-"))  # a number is small
        for leaf in leaves(operand)
    )
    return CompiledUpdate(
        Projection.of([action.path for action in actions]),
        [_result(action, wrong_type) for action in actions],
        [path.attribute for path, _ in sets],
        list(uses),
        {name: times - 1 for name, times in uses.items() if times > 1},
        max(copies.values(), default=0) > _UNWATCHED_COPIES,
        any(action.verb in ("SET", "ADD") for action in actions),
    )


def _within_item_size(results: Iterable[Value | None]) -> list[Value | None]:
    taken, size = [], 0
    for result in results:
        taken.append(result)
        if result:
            size += measure_values([result])
            check_size(size, updating=True)
    return taken


def _result(action: Action, wrong_type: str) -> Reader:
    if action.operand is None:
        return lambda values, old: None
    evaluate = _operand(action.operand)
    if action.verb == "SET":
        return evaluate
    read, adding = compile_path(action.path), action.verb == "ADD"

    def merge(values: Values, old: Item) -> Value | None:
        given = evaluate(values, old)
        if (current := read(values, old)) is None:
            return given if adding else None
        (kind,) = given
        if kind not in current:
            raise ValidationError(wrong_type)
        if kind in SET_TYPES:
            members = (set.union if adding else set.difference)(set(current[kind]), given[kind])
            return {kind: sort_members(kind, members)} if members else None
        if not adding or kind not in ("N", "L"):  # only the legacy ADD takes a list
            raise ValidationError(wrong_type)
        return {"N": add(current["N"], given["N"])} if kind == "N" else {"L": current["L"] + given["L"]}

    return merge


def _operand(node: Node) -> _Evaluate:
    if isinstance(node, Placeholder):
        name = node.name
        return lambda values, old: values[name]
    if isinstance(node, Path):
        return _or_else(node, _refuse_missing)
    first, second = node.operands
    if node.operator == "if_not_exists":
        assert isinstance(first, Path)
        return _or_else(first, _operand(second))
    kind, combine = _COMBINATIONS[node.operator]
    evaluate_left, evaluate_right = _operand(first), _operand(second)

    def evaluate(values: Values, old: Item) -> Value:
        left, right = evaluate_left(values, old), evaluate_right(values, old)
        if kind not in left or kind not in right:
            raise ValidationError(_WRONG_TYPE)
        return {kind: combine(left[kind], right[kind])}

    return evaluate


def _or_else(path: Path, fallback: _Evaluate) -> _Evaluate:
    read = compile_path(path)
    return lambda values, old: read(values, old) or fallback(values, old)


def _refuse_missing(values: Values, old: Item) -> Value:
    raise ValidationError(_MISSING)


def _append(first: list[Value], second: list[Value]) -> list[Value]:
    check_size(len(first) + len(second), updating=True)  # nested calls would go on to gigabytes
    return first + second


_COMBINATIONS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "+": ("N", add),
    "-": ("N", subtract),
    "list_append": ("L", _append),
}


def _write_members(outline: Outline, old: dict[Any, Value], results: list[Value | None]) -> dict[Any, Value]:
    members = old.copy()
    for step, below in outline.items():
        value = results[below] if type(below) is int else _write(below, old.get(step, {}), results)
        if value is None:
            members.pop(step, None)
        else:
            members[step] = value
    return members


def _write(outline: Outline, old: Value, results: list[Value | None]) -> Value:
    """Indexes mean places in the old list. Those past its end are appended, in the order of the indexes."""
    kind = "M" if isinstance(next(iter(outline)), str) else "L"
    if kind not in old:
        raise ValidationError(_INVALID_PATH)
    if kind == "M":
        return {"M": _write_members(outline, old["M"], results)}
    elements = _write_members(outline, dict(enumerate(old["L"])), results)
    return {"L": [elements[index] for index in sorted(elements)]}
