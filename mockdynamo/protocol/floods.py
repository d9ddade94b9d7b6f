"""Refuses a body that is too large, or that is flooded with values, before it is decoded whole.

Decoded, each tiny value takes some 200 bytes, so 16 MB of them would take most of a gigabyte. But brackets and commas
can be counted at once, and each value or member adds at least a byte to an item. A request with more of them than an
item has bytes may still be a valid batch or transaction. So it is taken apart, and its items are decoded and checked
one at a time.
"""

from functools import cache
from itertools import count
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.json import decode
from msgspec.structs import astuple

from mockdynamo import limits
from mockdynamo.errors import RequestTooLarge, ValidationError
from mockdynamo.protocol.members import AttributeMap
from mockdynamo.protocol.parsing import DECODING_ERRORS, undecodable
from mockdynamo.protocol.wording import counted
from mockdynamo.values.items import check_size, measure_item, measure_values

HARMLESS_BYTES = 2 * limits.ITEM_BYTES  # a body of up to this size needs no check

_FLOOD = limits.ITEM_BYTES  # of values
_MOST_VALUES = 2 * _FLOOD  # outside items
_MOST_ENTRIES = 100  # of any batch or transaction
_MOST_PARTS = 20 * _MOST_ENTRIES
_MARKS = b"{[,"
_NEITHER_MARK_NOR_QUOTE = bytes(set(range(256)) - {*_MARKS, *b'"'})

# The way down to the items. The members of RequestItems, and the elements of lists, are given names of their own.
_ELEMENTS = {"Keys": "Key"} | dict.fromkeys(["table", "TransactItems", "TransactStatements", "Statements"], "entry")
_ACTIONS = ("PutRequest", "DeleteRequest", "Put", "Delete", "Update", "ConditionCheck", "Get")
_ON_THE_WAY = {"request", "RequestItems", "entry", *_ELEMENTS, *_ACTIONS}
_DEEPEST_ITEM = 5  # RequestItems, a table, an entry, PutRequest, Item


def check_body(body: bytes) -> None:
    if len(body) > limits.REQUEST_BYTES:
        raise RequestTooLarge(limits.REQUEST_BYTES)
    if sum(map(body.count, _MARKS)) > _FLOOD and max(_count(body)) > _FLOOD:
        try:
            _check_parts(_take_apart(body.lstrip()))
        except DECODING_ERRORS as error:
            raise undecodable(error) from None


def _count(text: bytes) -> tuple[int, int]:
    """The opening brackets, and the commas, that are outside strings."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks_and_quotes = unescaped.translate(None, _NEITHER_MARK_NOR_QUOTE).replace(b'""', b"").decode()
    marks = "".join(marks_and_quotes.split('"')[::2])
    commas = marks.count(",")
    return len(marks) - commas, commas


def _take_apart(body: bytes) -> list[tuple[str, bytes]]:
    """The request's items and its other members, each with its name."""
    parts = [("request", body)]
    for _ in range(_DEEPEST_ITEM):
        outer, parts = parts, []
        for name, part in outer:
            parts += _inside(name, part) if name in _ON_THE_WAY else [(name, part)]
            if len(parts) > _MOST_PARTS:
                raise _too_many(name)
    return parts


def _inside(name: str, part: bytes) -> list[tuple[str, bytes]]:
    if part.startswith(b"["):
        *elements, one_too_many = astuple(_first_elements().decode(part))
        if one_too_many:
            raise _too_many(name)
        return [(_ELEMENTS.get(name, "element"), bytes(element)) for element in elements if element]
    if not part.startswith(b"{"):
        return []
    seen = count(1)

    def counted_name(_kind: type, text: str) -> _Name:
        if next(seen) > _MOST_ENTRIES:
            raise _too_many(name)
        return _Name(text)

    members = decode(part, type=dict[_Name, Raw], dec_hook=counted_name)
    return [("table" if name == "RequestItems" else key, bytes(member)) for key, member in members.items()]


def _check_parts(parts: list[tuple[str, bytes]]) -> None:
    other_values = 0
    for name, part in parts:
        brackets, commas = _count(part)
        if not (values := max(brackets, commas)):
            continue
        if name in ("Item", "Key", "ExclusiveStartKey"):
            check_size(max(brackets // 2, commas))  # a value may have two brackets
            check_size(measure_item(decode(part, type=AttributeMap)))
        elif name in ("ExpressionAttributeValues", "ExpressionAttributeNames") and values > _MOST_VALUES:
            raise ValidationError(f"{name} exceeds max size")
        elif name == "ExpressionAttributeValues":
            measure_values(decode(part, type=AttributeMap).values(), level=0)
        elif name == "Parameters" and values <= _MOST_VALUES:
            measure_values(decode(part, type=list[Any]), level=0)
        elif (other_values := other_values + values) > _MOST_VALUES:
            raise _too_many(name)


def _too_many(name: str) -> ValidationError:
    return counted(f"Value at '{name}' failed to satisfy constraint: Member has too many elements")


class _Name(str):
    """msgspec asks a hook to make each one, so a map's members can be counted as they come."""


@cache
def _first_elements() -> msgspec.json.Decoder[msgspec.Struct]:
    """Takes one element more than any list may have, and skips the rest without building them."""
    fields = [(f"element{number}", Raw, Raw()) for number in range(_MOST_ENTRIES + 1)]
    return msgspec.json.Decoder(msgspec.defstruct("FirstElements", fields, array_like=True))
