"""From a request's parameters to what the engine runs, with every check that needs no table."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from itertools import chain
from operator import attrgetter
from types import MappingProxyType
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from mockdynamo.errors import Unsupported, ValidationError
from mockdynamo.expressions import legacy
from mockdynamo.expressions.cache import CompiledCache
from mockdynamo.expressions.conditions import CompiledCondition, Condition, compile_condition
from mockdynamo.expressions.keys import CompiledKeyCondition, KeyTerm, compile_key_condition
from mockdynamo.expressions.operands import contents_fault
from mockdynamo.expressions.parser import Parser
from mockdynamo.expressions.paths import Projection
from mockdynamo.expressions.renaming import rename
from mockdynamo.expressions.tree import ALIASES, Operation, Placeholder, Values
from mockdynamo.expressions.updates import CompiledUpdate, Update, compile_update
from mockdynamo.limits import EXPRESSION_BYTES, MB
from mockdynamo.values import RewordedError
from mockdynamo.values.items import measure_names, measure_values

# Both in the order that AWS lists them.
_TEXTS = (
    "projection_expression",
    "update_expression",
    "condition_expression",
    "filter_expression",
    "key_condition_expression",
    "search_condition_expression",
)
_LEGACY = (
    "attributes_to_get",
    "attribute_updates",
    "expected",
    "query_filter",
    "scan_filter",
    "conditional_operator",
    "key_conditions",
)
_PARSE_ORDER = (*_TEXTS[1:3], *_TEXTS[4:], "filter_expression", "projection_expression")
_NAMES, _VALUES = "ExpressionAttributeNames", "ExpressionAttributeValues"
_NONE: Mapping[str, str] = MappingProxyType({})
_PLACEHOLDER_BYTES = 255
_MOST_PLACEHOLDERS = 3 * EXPRESSION_BYTES  # far more than a request's texts can use
_SUBSTITUTION_BYTES = 2 * MB
_MOST_LEGACY_FILTERS = 1000  # each runs on every item of a page, and no length of text bounds them
_MOST_LEGACY_UPDATES = 150_000  # more attributes than an item has room for
_RENAMED_FROM = 100  # characters
_VALUE_LEVEL = 0  # AWS lets an expression's value nest one level deeper than an attribute
_is_placeholder = re.compile(r"[#:][A-Za-z0-9_]+").fullmatch


class Expressions(Struct, gc=False):
    condition: Condition | None = None  # or the filter of a Query or Scan
    update: Update | None = None
    projection: Projection | None = None
    key_terms: list[KeyTerm] | None = None
    nested_attributes: frozenset[str] = frozenset()  # those that a projection, a filter or an update goes inside
    values_size: int = 0
    assignments: Mapping[str, str] = _NONE  # the placeholder of each `SET attribute = :value`


class _Compiled(Struct):
    """A request's texts, compiled for its names and for the types of its values."""

    content_checks: list[tuple[str, Operation]]
    condition: CompiledCondition | None = None
    update: CompiledUpdate | None = None
    projection: Projection | None = None
    key_condition: CompiledKeyCondition | None = None
    nested_attributes: frozenset[str] = frozenset()
    assignments: Mapping[str, str] = _NONE


_cache: CompiledCache[tuple[Any, ...], _Compiled] = CompiledCache()
_renamed: CompiledCache[int, None] = CompiledCache()  # the hashes of what has been seen once
_NO_EXPRESSIONS = Expressions()


def bind(request: Any) -> Expressions:
    """`request` is a Struct with any of the expression and legacy parameters, under snake_case names."""
    read, text_fields, no_legacy, nothing = _reader(request.__class__)
    if (given := read(request)) == nothing:
        return _NO_EXPRESSIONS
    count = len(text_fields)
    has_legacy = given[count : count + len(no_legacy)] != no_legacy
    if has_legacy:
        _check_unmixed(request)
    values = getattr(request, "expression_attribute_values", None)
    bound = _bind_texts(text_fields, given[:count], request.expression_attribute_names, values)
    if has_legacy:
        _bind_legacy(request, bound)
    return bound


def has_expression(request: Any) -> bool:
    read, text_fields, _, nothing = _reader(request.__class__)
    return bool(read(request)[: len(text_fields)] != nothing[: len(text_fields)])


@cache
def _reader(shape: Any) -> tuple[Callable[[Any], Any], tuple[str, ...], tuple[None, ...], tuple[None, ...]]:
    """A function that fetches a shape's texts, legacy parameters and substitutions, in that order.

    With it come the texts' fields, and what the legacy parameters and the whole are when none is given.
    """
    texts, old, substitutions = (
        tuple(field for field in fields if field in shape.__struct_fields__)
        for fields in (_TEXTS, _LEGACY, ("expression_attribute_names", "expression_attribute_values"))
    )
    fields = texts + old + substitutions
    return attrgetter(*fields), texts, (None,) * len(old), (None,) * len(fields)


def _bind_texts(
    fields: tuple[str, ...],
    texts: tuple[str | None, ...],
    names: dict[str, str] | None,
    given: Values | None,
    attributes: dict[str, str] | None = None,
) -> Expressions:
    """`attributes` are by their aliases, if the texts are renamed."""
    is_renamed = attributes is not None
    values = given or {}
    if len(values) > _MOST_PLACEHOLDERS or (names and len(names) > _MOST_PLACEHOLDERS):
        raise ValidationError(f"{_VALUES if len(values) > _MOST_PLACEHOLDERS else _NAMES} exceeds max size")
    try:
        size = measure_values(values.values(), _VALUE_LEVEL)
    except ValidationError:
        _check_substitutions(fields, texts, names, given)
        _blame_value(values)
        raise
    if size > _SUBSTITUTION_BYTES:
        raise ValidationError(f"{_VALUES} exceeds max size")
    key = (
        is_renamed,
        texts,
        fields,
        None if names is None else (*names, *names.values()),
        None if given is None else (*chain(values, *values.values()),),  # placeholders, then their types
    )
    if (compiled := _cache.get(key)) is None:
        _check_substitutions(fields, texts, names, given)
        if not is_renamed and _is_worth_renaming(key) and (bound := _bind_renamed(fields, texts, names or {}, values)):
            return bound
        compiled = _compile(dict(zip(fields, texts, strict=True)), names or {}, values, is_renamed)
        _cache.keep(key, compiled, sum(map(len, filter(None, chain(*filter(None, key[1:]))))))
    for field, operation in compiled.content_checks:
        if fault := contents_fault(operation, values):
            raise _invalid(field, fault)
    if attributes is not None:
        values = values | {ALIASES: attributes}
    return Expressions(
        compiled.condition.bind(values) if compiled.condition else None,
        compiled.update.bind(values) if compiled.update else None,
        compiled.projection,
        compiled.key_condition.bind(values) if compiled.key_condition else None,
        compiled.nested_attributes,
        size,
        compiled.assignments,
    )


def _is_worth_renaming(key: tuple[Any, ...]) -> bool:
    """For a long text that is new. One that comes again is compiled as it stands, since that runs faster."""
    texts = "".join(filter(None, key[1]))
    if len(texts) < _RENAMED_FROM or len(texts.encode()) > EXPRESSION_BYTES or hash(key) in _renamed:
        return False
    _renamed.keep(hash(key), None, _RENAMED_FROM)
    return True


def _bind_renamed(
    fields: tuple[str, ...], texts: tuple[str | None, ...], names: dict[str, str], values: Values
) -> Expressions | None:
    """None if the texts have to be compiled as they stand, as to word a fault with their own names."""
    given = {field: text for field, text in zip(fields, texts, strict=True) if text is not None}
    if (renaming := rename(given, names, values)) is None:
        return None
    attributes, renamed = renaming.attributes, tuple(renaming.texts.values())
    try:
        bound = _bind_texts(tuple(given), renamed, renaming.names or None, renaming.values or None, attributes)
    except ValidationError:
        return None
    return Expressions(
        bound.condition and renaming.condition(bound.condition),
        bound.update and renaming.update(bound.update),
        bound.projection and renaming.projection(bound.projection),
        bound.key_terms and [replace(term, attribute=attributes[term.attribute]) for term in bound.key_terms],
        renaming.original(bound.nested_attributes),
        bound.values_size,
        {attributes[name]: placeholder for name, placeholder in bound.assignments.items()},
    )


def _compile(texts: dict[str, str | None], names: dict[str, str], values: Values, is_renamed: bool) -> _Compiled:
    types = {name: kind for name, value in values.items() for kind in value}
    compiled = _Compiled([])
    key_tree = None
    used: set[str] = set()
    try:
        for field in _PARSE_ORDER:
            if (text := texts.get(field)) is None:
                continue
            _check_length(field, text)
            parser = Parser(text, names, types, is_renamed)
            if field == "update_expression":
                actions = parser.update()
                compiled.update = compile_update(actions)
                compiled.assignments = {
                    action.path.attribute: action.operand.name
                    for action in actions
                    if action.verb == "SET" and len(action.path.steps) == 1 and isinstance(action.operand, Placeholder)
                }
            elif field == "projection_expression":
                compiled.projection = Projection.of(parser.projection())
            elif field == "key_condition_expression":
                key_tree = parser.condition()
            else:
                compiled.condition = compile_condition(parser.condition())
            compiled.content_checks += [(field, operation) for operation in parser.content_checks]
            used.update(parser.tokens)
            if field != "condition_expression":
                compiled.nested_attributes |= parser.nested_attributes
        if key_tree is not None:
            field = "key_condition_expression"
            compiled.key_condition = compile_key_condition(key_tree)
    except ValidationError as error:
        raise _invalid(field, error.message) from None
    for parameter, provided in (_NAMES, names), (_VALUES, values):
        if not used.issuperset(provided):
            unused = ", ".join(key for key in provided if key not in used)
            raise ValidationError(f"Value provided in {parameter} unused in expressions: keys: {{{unused}}}")
    return compiled


def _check_length(field: str, text: str) -> None:
    if not text:
        raise ValidationError("The expression can not be empty;")
    if (size := len(text.encode())) > EXPRESSION_BYTES:
        detail = f" expression size: {size}" if field in ("condition_expression", "filter_expression") else ""
        raise ValidationError(f"Expression size has exceeded the maximum allowed size;{detail}")


def _check_unmixed(request: Any) -> None:
    texts = [field for field in _TEXTS if getattr(request, field, None) is not None]
    old = [field for field in _LEGACY if getattr(request, field, None) is not None]
    # KeyConditionExpression came after the other expressions, so KeyConditions may stand beside those.
    if "key_conditions" in old and "key_condition_expression" not in texts:
        old.remove("key_conditions")
    if texts and old:
        raise mixed_styles(old, texts)


def mixed_styles(old: list[str], texts: list[str]) -> ValidationError:
    return ValidationError(
        "Can not use both expression and non-expression parameters in the same request: "
        f"Non-expression parameters: {{{', '.join(map(_wire_name, old))}}} "
        f"Expression parameters: {{{', '.join(map(_wire_name, texts))}}}"
    )


def _check_substitutions(
    fields: tuple[str, ...],
    texts: tuple[str | None, ...],
    names: dict[str, str] | None,
    values: Values | None,
) -> None:
    needless = "can only be specified when using expressions"
    if names is not None and texts.count(None) == len(texts):
        raise ValidationError(f"{_NAMES} {needless}")
    takers = (text for field, text in zip(fields, texts, strict=True) if field != "projection_expression")
    if values is not None and all(text is None for text in takers):
        raise ValidationError(f"{_VALUES} {needless}")
    if names is not None:
        _check_placeholders(_NAMES, "#", names)
        for key, name in names.items():
            if not name:
                raise ValidationError(f"{_NAMES} contains invalid value: Empty attribute name for key {key}")
        if measure_names(names.values()) > _SUBSTITUTION_BYTES:
            raise ValidationError(f"{_NAMES} exceeds max size")
    if values is not None:
        _check_placeholders(_VALUES, ":", values)


def _check_placeholders(parameter: str, sigil: str, keys: Collection[str]) -> None:
    if not keys:
        raise ValidationError(f"{parameter} must not be empty")
    for key in keys:
        if not key:
            fault = "The expression attribute map contains an empty key"
        elif len(key) > _PLACEHOLDER_BYTES:
            fault = f"The expression attribute map contains a key that is too long; size of key: {len(key)}"
        elif key[0] != sigil or not _is_placeholder(key):
            fault = f'Syntax error; key: "{key}"'
        else:
            continue
        raise ValidationError(f"{parameter} contains invalid key: {fault}")


def _blame_value(values: Values) -> None:
    """Raise the first invalid value's fault again, with the older wording that names its placeholder."""
    for key, value in values.items():
        try:
            measure_values([value], _VALUE_LEVEL)
        except ValidationError as error:
            older = error.older if isinstance(error, RewordedError) else error.message
            raise RewordedError(error.message, f"{_VALUES} contains invalid value: {older} for key {key}") from None


def _bind_legacy(request: Any, bound: Expressions) -> None:
    if (names := getattr(request, "attributes_to_get", None)) is not None:
        bound.projection = legacy.projection(names)
    if updates := getattr(request, "attribute_updates", None):
        if len(updates) > _MOST_LEGACY_UPDATES:
            raise Unsupported(f"AttributeUpdates of more than {_MOST_LEGACY_UPDATES} attributes")
        bound.update = legacy.update(updates)
    for field in ("expected", "query_filter", "scan_filter"):
        if hasattr(request, field) and bound.condition is None:
            entries = getattr(request, field) or {}
            if field != "expected" and len(entries) > _MOST_LEGACY_FILTERS:
                raise Unsupported(f"A {_wire_name(field)} of more than {_MOST_LEGACY_FILTERS} conditions")
            bound.condition = legacy.condition(entries, request.conditional_operator)
    if (conditions := getattr(request, "key_conditions", None)) is not None:
        bound.key_terms = legacy.key_terms(conditions)


def _invalid(field: str, fault: str) -> ValidationError:
    return ValidationError(f"Invalid {_wire_name(field)}: {fault}")


def _wire_name(field: str) -> str:
    return field.title().replace("_", "")
