"""Key values as bytes whose order is the values' order. Each encoding ends itself, so they concatenate."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from typing import Any

from mockdynamo.values import Value
from mockdynamo.values.numbers import LEAST_EXPONENT, canonical_number

_END = b"\x00\x01"
_NEGATIVE, _ZERO, _POSITIVE = b"\x01", b"\x02", b"\x03"
_INVERT = bytes(range(255, -1, -1))
_BYTES = [bytes([byte]) for byte in range(256)]


def _encode_string(text: str) -> bytes:
    return text.encode().replace(b"\x00", b"\x00\xff") + _END


def _encode_binary(text: str) -> bytes:
    return a2b_base64(text).replace(b"\x00", b"\x00\xff") + _END


def _encode_number(number: str) -> bytes:
    """A sign class, an exponent byte, the digits and a terminator; inverted for negatives."""
    if number == "0":
        return _ZERO
    significant, fraction = number, ""
    if not number.isdigit():
        whole, _, fraction = number.removeprefix("-").partition(".")
        significant = (whole + fraction).lstrip("0")
    exponent = len(significant) - len(fraction) - 1
    magnitude = _BYTES[exponent - LEAST_EXPONENT] + significant.rstrip("0").encode() + b"\x00"
    return _NEGATIVE + magnitude.translate(_INVERT) if number[0] == "-" else _POSITIVE + magnitude


ENCODERS: dict[str, Callable[[str], bytes]] = {"S": _encode_string, "N": _encode_number, "B": _encode_binary}


def in_order(holds: Callable[[Any, Any], bool]) -> Callable[[Value, Value], bool]:
    """Lift a comparison such as `operator.lt` to values. It is false unless both are of one ordered type."""

    def compare(left: Value, right: Value) -> bool:
        if "N" in left and "N" in right:
            # Rounding to floats keeps the order, so only a tie needs the exact digits.
            one, other = float(left["N"]), float(right["N"])
            if one != other or left == right:
                return holds(one, other)
            return holds(_encode_number(left["N"]), _encode_number(right["N"]))
        if "S" in left and "S" in right:  # the order of code points is that of UTF-8 bytes
            return holds(left["S"], right["S"])
        return "B" in left and "B" in right and holds(a2b_base64(left["B"]), a2b_base64(right["B"]))

    return compare


def encode_prefix(kind: str, content: str) -> bytes:
    """What the encodings of all strings or binaries that begin with `content` begin with."""
    return ENCODERS[kind](content)[: -len(_END)]


def successor(prefix: bytes) -> bytes:
    """The least byte string above all that begin with `prefix`."""
    stem = prefix.rstrip(b"\xff")
    return stem[:-1] + _BYTES[stem[-1] + 1]


def decode(kind: str, encoded: bytes) -> tuple[str, bytes]:
    """The content of the first value in `encoded`, and the bytes that follow it."""
    if kind != "N":
        escaped, _, rest = encoded.partition(_END)
        raw = escaped.replace(b"\x00\xff", b"\x00")
        return raw.decode() if kind == "S" else b2a_base64(raw, newline=False).decode(), rest
    if encoded[:1] == _ZERO:
        return "0", encoded[1:]
    sign, magnitude = ("-", encoded[1:].translate(_INVERT)) if encoded[:1] == _NEGATIVE else ("", encoded[1:])
    end = magnitude.index(0, 1)
    text = f"{sign}0.{magnitude[1:end].decode()}E{magnitude[0] + LEAST_EXPONENT + 1}"
    return canonical_number(text), encoded[end + 2 :]
