"""The parameters that came before expressions, checked and turned into the same tree."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from mockdynamo.errors import INVALID, ValidationError
from mockdynamo.expressions.cache import CompiledCache
from mockdynamo.expressions.conditions import CompiledCondition, Condition, compile_condition
from mockdynamo.expressions.keys import KEY_OPERATORS, KeyTerm
from mockdynamo.expressions.operands import descends
from mockdynamo.expressions.paths import Projection
from mockdynamo.expressions.tree import Action, Node, Operation, Path, Placeholder, Values, Verb, joined
from mockdynamo.expressions.updates import CompiledUpdate, Update, compile_update
from mockdynamo.values import Value
from mockdynamo.values.items import CONTENT_TYPES, SET_TYPES, measure_names, measure_values, sort_members

Entries = dict[str, Any]
"""One of the parameters: for each attribute, one of the shapes in `protocol.legacy`."""

_ORDERED = ("S", "N", "B")
_SCALARS = (*_ORDERED, "BOOL", "NULL")
# The tree's operator, the number of values (None: one or more) and their types; in the order that AWS lists.
COMPARISONS: dict[str, tuple[str, int | None, Collection[str]]] = {
    "IN": ("IN", None, _ORDERED),
    "NULL": ("attribute_not_exists", 0, ()),
    "BETWEEN": ("BETWEEN", 2, _ORDERED),
    "LT": ("<", 1, _ORDERED),
    "NOT_CONTAINS": ("contains", 1, _SCALARS),
    "EQ": ("=", 1, CONTENT_TYPES),
    "GT": (">", 1, _ORDERED),
    "NOT_NULL": ("attribute_exists", 0, ()),
    "NE": ("<>", 1, CONTENT_TYPES),
    "LE": ("<=", 1, _ORDERED),
    "BEGINS_WITH": ("begins_with", 1, ("S", "B")),
    "GE": (">=", 1, _ORDERED),
    "CONTAINS": ("contains", 1, _SCALARS),
}
VERBS: dict[str, Verb] = {"ADD": "ADD", "DELETE": "DELETE", "PUT": "SET"}
_WRONG_TYPE = "Type mismatch for attribute to update"
_ENTRY_CHARACTERS = 20  # about what a term of an expression takes, besides its attribute's name

_conditions: CompiledCache[Node, CompiledCondition] = CompiledCache()
_updates: CompiledCache[tuple[Action, ...], CompiledUpdate] = CompiledCache()


def condition(entries: Entries, conditional_operator: str | None) -> Condition | None:
    """From Expected, QueryFilter or ScanFilter."""
    measure_names(entries)
    values: Values = {}
    terms = [
        _term(name, *(_expectation(name, entry) if hasattr(entry, "exists") else _comparison(entry)), values)
        for name, entry in entries.items()
    ]
    if conditional_operator and not terms:
        raise ValidationError("ConditionalOperator cannot be used without Filter or Expected")
    if conditional_operator and len(terms) < 2:
        raise ValidationError("ConditionalOperator can only be used when Filter or Expected has two or more elements")
    if not terms:
        return None
    tree = joined(conditional_operator or "AND", terms)
    if (compiled := _conditions.get(tree)) is None:
        _conditions.keep(tree, compiled := compile_condition(tree), _length(entries))
    return compiled.bind(values)


def key_terms(entries: Entries) -> list[KeyTerm]:
    if not entries:
        raise ValidationError("Conditions can be of length 1 or 2 only")
    terms = []
    for name, entry in entries.items():
        comparison, given = _comparison(entry)
        operator = COMPARISONS[comparison][0]
        if operator not in KEY_OPERATORS:
            raise ValidationError(f"{INVALID}Attempted conditional constraint is not an indexable operation")
        terms.append(KeyTerm(name, operator.lower(), tuple(given)))
    return terms


def update(entries: Entries) -> Update:
    measure_names(entries)
    values: Values = {}
    actions = tuple([_action(name, entry, values) for name, entry in entries.items()])
    if (compiled := _updates.get(actions)) is None:
        _updates.keep(actions, compiled := compile_update(actions, _WRONG_TYPE), _length(entries))
    return compiled.bind(values)


def projection(names: list[str]) -> Projection:
    measure_names(names)
    for name, count in Counter(names).items():
        if count > 1:
            raise ValidationError(f"{INVALID}Duplicate value in attribute name: {name}")
    return Projection.of([Path((name,)) for name in names])


def _length(entries: Entries) -> int:
    return sum(map(len, entries)) + _ENTRY_CHARACTERS * len(entries)


def _term(name: str, comparison: str, given: list[Value], values: Values) -> Node:
    path = Path((name,))
    if comparison == "IN":  # its list has no limit, so each item is looked up in a set
        (kind,) = given[0]
        members = sort_members(f"{kind}S", {value[kind] for value in given})
        return Operation("contains", (_hold({f"{kind}S": members}, values), path))
    term = Operation(COMPARISONS[comparison][0], (path, *(_hold(value, values) for value in given)))
    if comparison == "NOT_CONTAINS":  # unlike NOT contains(), it needs the attribute to exist
        return Operation("AND", (Operation("attribute_exists", (path,)), Operation("NOT", (term,))))
    return term


def _hold(value: Value, values: Values) -> Placeholder:
    name = str(len(values))
    values[name] = value
    return Placeholder(name)


def _comparison(entry: Any) -> tuple[str, list[Value]]:
    given = entry.attribute_value_list or []
    measure_values(given)
    _check_arguments(entry.comparison_operator, given)
    return entry.comparison_operator, given


def _expectation(name: str, entry: Any) -> tuple[str, list[Value]]:
    """An entry of Expected has a comparison, as a filter does, or the still older Value and Exists."""

    def fault(text: str) -> ValidationError:
        return ValidationError(f"{INVALID}{text} for Attribute: {name}")

    comparison, listed, value, exists = entry.comparison_operator, entry.attribute_value_list, entry.value, entry.exists
    given = listed or [] if value is None else [value]
    measure_values(given)
    if value is not None and listed is not None:
        raise fault("Value and AttributeValueList cannot be used together")
    if comparison is not None:
        if exists is not None:
            raise fault("Exists and ComparisonOperator cannot be used together")
        if value is None and listed is None and COMPARISONS[comparison][1] != 0:
            raise fault(f"Value or AttributeValueList must be used with ComparisonOperator: {comparison}")
        _check_arguments(comparison, given)
        return comparison, given
    if listed is not None:
        raise fault("AttributeValueList can only be used with a ComparisonOperator")
    if exists is False and given:
        raise fault("Value cannot be used when Exists is false")
    if exists is not False and not given:
        raise fault(f"Value must be provided when Exists is {'true' if exists else 'null'}")
    return "EQ" if given else "NULL", given


def _check_arguments(comparison: str, given: list[Value]) -> None:
    _, count, accepted = COMPARISONS[comparison]
    if len(given) != count and not (count is None and given):
        raise ValidationError(f"{INVALID}Invalid number of argument(s) for the {comparison} ComparisonOperator")
    kinds = [kind for value in given for kind in value]
    if len(set(kinds)) > 1:
        raise ValidationError(INVALID + "AttributeValues inside AttributeValueList must be of same type")
    for kind in kinds:
        if kind not in accepted:
            raise ValidationError(
                f"{INVALID}ComparisonOperator {comparison} is not valid for {kind} AttributeValue type"
            )
    if comparison == "BETWEEN" and descends(*given):
        raise ValidationError(
            "The BETWEEN condition was provided a range where the lower bound is greater than the upper bound"
        )


def _action(name: str, entry: Any, values: Values) -> Action:
    verb, value = VERBS[entry.action or "PUT"], entry.value
    if value is None:
        if verb != "DELETE":
            raise ValidationError(INVALID + "Only DELETE action is allowed when no attribute value is specified")
        return Action("REMOVE", Path((name,)))
    measure_values([value])
    (kind,) = value
    if verb == "DELETE" and kind not in SET_TYPES:
        raise ValidationError(f"{INVALID}DELETE action with value is not supported for the type {kind}")
    if verb == "ADD" and kind not in ("N", "L", *SET_TYPES):
        raise ValidationError(f"{INVALID}ADD action is not supported for the type {kind}")
    return Action(verb, Path((name,)), _hold(value, values))
