"""The one walk over values. It validates them, makes them canonical in place, and returns their size."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Collection, Iterable
from decimal import Decimal
from string import ascii_letters, digits
from typing import Any

from mockdynamo.errors import INVALID, SerializationError, ValidationError
from mockdynamo.limits import ITEM_BYTES, NESTING_LEVELS, NUMBER_DIGITS
from mockdynamo.values import Item, NotOneType, RewordedError, Value
from mockdynamo.values.numbers import canonical_number, canonical_size

CONTENT_TYPES: dict[str, type] = {
    "S": str,
    "N": str,
    "B": str,
    "BOOL": bool,
    "NULL": bool,
    "M": dict,
    "L": list,
    "SS": list,
    "NS": list,
    "BS": list,
}
SET_TYPES = frozenset(["SS", "NS", "BS"])
_EMPTY_SET = {
    "SS": "An string set  may not be empty",
    "NS": "An number set  may not be empty",
    "BS": "Binary sets should not be empty",
}
_BASE64_DIGITS = f"{ascii_letters}{digits}+/".encode()
_CONTAINER_BYTES = 3
_NAME_BYTES = 65_535


def canonicalise(item: Item) -> None:
    """Refuse values that are not valid, and rewrite the others in place."""
    measure_item(item)


def measure_item(item: Item) -> int:
    return measure_names(item) + measure_values(item.values())


def measure_names(names: Collection[str]) -> int:
    if "" in names:
        raise ValidationError("Empty attribute name")
    size = len("".join(names).encode())
    if size > _NAME_BYTES and any(len(name.encode()) > _NAME_BYTES for name in names):
        fault = f"Attribute name is too large, must be less than {_NAME_BYTES + 1} bytes"
        raise RewordedError(fault, INVALID + fault)
    return size


def measure_values(values: Iterable[Value], level: int = 1) -> int:
    size = 0
    for value in values:
        try:
            (kind,) = value
            content = value[kind]
            if type(content) is not CONTENT_TYPES[kind]:
                kind, content = _only_member(value)
        except (TypeError, ValueError, LookupError):
            kind, content = _only_member(value)
        if kind == "S":
            size += len(content) if content.isascii() else len(content.encode())
        elif kind == "N":
            if len(content) > NUMBER_DIGITS or not (number_size := canonical_size(content)):
                value["N"] = canonical_number(content)
                number_size = canonical_size(value["N"])
            size += number_size
        elif kind == "BOOL":
            size += 1
        elif kind == "M" or kind == "L":
            size += _CONTAINER_BYTES
            if not content:
                continue
            if level == NESTING_LEVELS:
                raise ValidationError(
                    "Nesting Levels have exceeded supported limits: "
                    "Attributes in the item have nested levels beyond supported limit"
                )
            if (members := len(content)) > ITEM_BYTES:  # too many is plain with no need to walk them
                check_size(members)
            if kind == "M":
                size += measure_names(content)
                content = content.values()
            size += members + measure_values(content, level + 1)
        elif kind == "B":
            value["B"], length = _canonical_binary(content)
            size += length
        elif kind == "NULL":
            if not content:
                raise ValidationError(INVALID + "Null attribute value types must have the value of true")
            size += 1
        else:
            size += _measure_set(value, kind, content)
    return size


def check_size(size: int, updating: bool = False) -> None:
    if size > ITEM_BYTES:
        subject = "Item size to update" if updating else "Item size"
        raise ValidationError(f"{subject} has exceeded the maximum allowed size")


def sort_members(kind: str, members: Iterable[str]) -> list[str]:
    """The canonical order of a set, which lets `==` compare sets."""
    if kind == "SS":
        return sorted(members)
    return sorted(members, key=Decimal) if kind == "NS" else sorted(members, key=a2b_base64)


def _only_member(value: Any) -> tuple[str, Any]:
    """Drop null and unknown members, as AWS does, and return the one that must be left."""
    if value is None:
        value = {}
    if type(value) is not dict:
        raise SerializationError("Unexpected value type in payload")
    members = {kind: value[kind] for kind in value if kind in CONTENT_TYPES and value[kind] is not None}
    for kind, content in members.items():
        if type(content) is not CONTENT_TYPES[kind]:
            raise SerializationError(f"Unexpected value type in payload for an AttributeValue of type {kind}")
    if len(members) != 1:
        fault = "has more than one datatypes set" if members else "is empty"
        raise NotOneType(f"Supplied AttributeValue {fault}, must contain exactly one of the supported datatypes")
    value.clear()
    value.update(members)
    return members.popitem()


def _canonical_binary(text: str) -> tuple[str, int]:
    if len(text) % 4:
        raise SerializationError(f"Base64 encoded length is expected a multiple of 4 bytes but found: {len(text)}")
    most, end = text[:-4], text[-4:]  # only the end can have padding or spare bits, so only that is decoded
    try:
        raw_end = a2b_base64(end, strict_mode=True)
    except ValueError:
        raw_end = None
    if raw_end is None or most.encode().translate(None, _BASE64_DIGITS):
        raise SerializationError("Invalid Base64 character in a binary value")
    return most + b2a_base64(raw_end, newline=False).decode(), len(most) // 4 * 3 + len(raw_end)


def _measure_set(value: Value, kind: str, given: list[Any]) -> int:
    if not given:
        raise ValidationError(INVALID + _EMPTY_SET[kind])
    check_size(len(given))
    try:
        joined = "".join(given)
    except TypeError:
        raise SerializationError(f"Unexpected value type in payload for a member of {kind}") from None
    if kind == "SS":
        members, size = given, len(joined.encode())
    elif kind == "NS":
        members, sizes = given, list(map(canonical_size, given))
        if not all(sizes) or max(map(len, given)) > NUMBER_DIGITS:
            members = list(map(canonical_number, given))
            sizes = list(map(canonical_size, members))
        size = sum(sizes)
    else:
        binaries = list(map(_canonical_binary, given))
        members, size = [text for text, _ in binaries], sum(length for _, length in binaries)
    if len(set(members)) < len(members):
        raise _duplicates(kind, members)
    value[kind] = sort_members(kind, members)
    return size


def _duplicates(kind: str, members: list[str]) -> RewordedError:
    """AWS lists the members before the first repeat in order, and the rest as they were sent."""
    if kind == "NS":
        older = "Input collection contains duplicates"
        return RewordedError(f"{INVALID}{older}.", older)
    seen: set[str] = set()
    for member in members:
        if member in seen:
            break
        seen.add(member)
    quoted = [f'"{member}"' for member in sort_members(kind, seen) + members[len(seen) :]]
    comma, of_type = (",", "of type BS") if kind == "BS" else (", ", "")
    current, older = (
        f"{INVALID}Input collection [{listed}]{of_type} contains duplicates."
        for listed in (comma.join(quoted), ", ".join(members))
    )
    return RewordedError(current, older)
