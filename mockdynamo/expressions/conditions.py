"""Compiles a condition. What is missing, or of another type, makes a comparison false and never an error."""

import operator
from binascii import a2b_base64
from bisect import bisect_left
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from msgspec import Struct

from mockdynamo.expressions.paths import Reader, compile_path
from mockdynamo.expressions.tree import ALIASES, Node, Operation, Path, Placeholder, Values, leaves
from mockdynamo.values import Item, Value
from mockdynamo.values.ordering import in_order

Test = Callable[[Values, Item], bool]
Relation = Callable[[Value, Value], bool]


_SMALL_SET = 100
_SET_ORDERS: dict[str, Callable[[str], Any]] = {"SS": str, "NS": Decimal, "BS": a2b_base64}  # as in `sort_members`


class Condition(Struct, gc=False):
    test: Callable[[Item], bool]
    attributes: frozenset[str]


class CompiledCondition(Struct):
    test: Test
    attributes: frozenset[str]

    def bind(self, values: Values) -> Condition:
        return Condition(partial(self.test, values), self.attributes)


def compile_condition(tree: Node) -> CompiledCondition:
    """It takes a stack frame for each level of the tree, so front ends limit the number of operators."""
    attributes = frozenset([leaf.attribute for leaf in leaves(tree) if isinstance(leaf, Path)])
    return CompiledCondition(_test(tree), attributes)


def _test(node: Node) -> Test:
    assert isinstance(node, Operation)
    name, operands = node.operator, node.operands
    if name in _RELATIONS:
        return _relate(_RELATIONS[name], *operands)
    if name in _CONNECTIVES:
        return _CONNECTIVES[name](*map(_test, sorted(operands, key=_cost)))
    if name == "<>":
        return _negate(_relate(operator.eq, *operands))
    if name in ("attribute_exists", "attribute_not_exists"):
        return _presence(operands[0], name == "attribute_exists")
    return _PREDICATES[name](*map(_operand, operands))


def _cost(node: Node) -> int:
    """No test fails or changes anything, so the terms of an AND or an OR may run in any order: the quickest first."""
    assert isinstance(node, Operation)
    return _COSTS.get(node.operator, len(_COSTS))


def _operand(node: Node) -> Reader:
    if isinstance(node, Path):
        return compile_path(node)
    if isinstance(node, Placeholder):
        name = node.name
        return lambda values, item: values[name]
    if node.operator == "size":
        return _size(*map(_operand, node.operands))
    test = _test(node)  # PartiQL compares conditions as booleans
    return lambda values, item: {"BOOL": test(values, item)}


def _size(read: Reader) -> Reader:
    def size(values: Values, item: Item) -> Value | None:
        if (value := read(values, item)) is None:
            return None
        ((kind, content),) = value.items()
        if kind in ("N", "BOOL", "NULL"):
            return None
        if kind == "S" and not content.isascii():  # AWS counts UTF-16 code units
            return {"N": str(len(content.encode("utf-16-le")) // 2)}
        return {"N": str(len(a2b_base64(content) if kind == "B" else content))}

    return size


def _relate(holds: Relation, left: Node, right: Node) -> Test:
    if isinstance(left, Path) and len(left.steps) == 1 and not left.is_aliased and isinstance(right, Placeholder):
        # Most terms of a filter have this form, and reading in place halves their cost.
        attribute, name = left.attribute, right.name
        return lambda values, item: attribute in item and holds(item[attribute], values[name])
    read_left, read_right = _operand(left), _operand(right)

    def test(values: Values, item: Item) -> bool:
        one, other = read_left(values, item), read_right(values, item)
        return one is not None and other is not None and holds(one, other)

    return test


def _presence(node: Node, wanted: bool) -> Test:
    if isinstance(node, Path) and len(node.steps) == 1:  # read in place, as in `_relate`
        attribute = node.attribute
        if node.is_aliased:
            return lambda values, item: (values[ALIASES][attribute] in item) is wanted
        return lambda values, item: (attribute in item) is wanted
    read = _operand(node)
    return lambda values, item: (read(values, item) is not None) is wanted


def _begins_with(value: Value, prefix: Value) -> bool:
    if "S" in value:
        return "S" in prefix and value["S"].startswith(prefix["S"])
    return "B" in value and "B" in prefix and a2b_base64(value["B"]).startswith(a2b_base64(prefix["B"]))


def _contains(whole: Value, part: Value) -> bool:
    (kind,) = whole
    if kind == "L":
        return part in whole["L"]
    if kind == "B":
        return "B" in part and a2b_base64(part["B"]) in a2b_base64(whole["B"])
    if kind not in ("S", "SS", "NS", "BS") or (wanted := part.get(kind[0])) is None:
        return False
    members = whole[kind]
    if kind == "S" or len(members) <= _SMALL_SET:
        return wanted in members
    order = _SET_ORDERS[kind]  # `contains(:set, path)` is how applications get round the limit on IN
    place = bisect_left(members, order(wanted), key=order)
    return wanted in members[place : place + 1]


def _all(*tests: Test) -> Test:
    if len(tests) == 2:
        first, second = tests
        return lambda values, item: first(values, item) and second(values, item)

    def test(values: Values, item: Item) -> bool:
        for each in tests:  # noqa: SIM110 - a generator would triple the cost
            if not each(values, item):
                return False
        return True

    return test


def _any(*tests: Test) -> Test:
    def test(values: Values, item: Item) -> bool:
        for each in tests:  # noqa: SIM110
            if each(values, item):
                return True
        return False

    return test


def _negate(test: Test) -> Test:
    return lambda values, item: not test(values, item)


def _between(read: Reader, read_low: Reader, read_high: Reader) -> Test:
    at_most = _RELATIONS["<="]

    def test(values: Values, item: Item) -> bool:
        value, low, high = read(values, item), read_low(values, item), read_high(values, item)
        if value is None or low is None or high is None:
            return False
        return at_most(low, value) and at_most(value, high)

    return test


def _among(read: Reader, *choices: Reader) -> Test:
    def test(values: Values, item: Item) -> bool:
        if (value := read(values, item)) is not None:
            for choice in choices:
                if choice(values, item) == value:
                    return True
        return False

    return test


_RELATIONS: dict[str, Relation] = {
    "=": operator.eq,
    "<": in_order(operator.lt),
    "<=": in_order(operator.le),
    ">": in_order(operator.gt),
    ">=": in_order(operator.ge),
    "begins_with": _begins_with,
    "contains": _contains,
    "attribute_type": lambda value, kind: kind.get("S") in value,
}
_COSTS = {"attribute_exists": 0, "attribute_not_exists": 0, "=": 1, "<>": 1}
_CONNECTIVES: dict[str, Callable[..., Test]] = {"AND": _all, "OR": _any, "NOT": _negate}
_PREDICATES: dict[str, Callable[..., Test]] = {"BETWEEN": _between, "IN": _among}
