"""Exact numbers of up to 38 digits. The canonical text is plain notation with no spare zeros."""

import re
from decimal import Context, Decimal

from mockdynamo.errors import ValidationError
from mockdynamo.limits import NUMBER_DIGITS
from mockdynamo.values import RewordedError

LEAST_EXPONENT = -130
GREATEST_EXPONENT = 125

_parts = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*+)(?:\.([0-9]*+))?(?:[eE]([-+]?)0*([0-9]{1,19}))?").fullmatch
_OVERFLOW = "Number overflow. Attempting to store a number with magnitude larger than supported range"
_UNDERFLOW = "Number underflow. Attempting to store a number with magnitude smaller than supported range"
_EXACT = Context(prec=GREATEST_EXPONENT - LEAST_EXPONENT + NUMBER_DIGITS + 2)


def canonical_number(text: str) -> str:
    if len(text) <= NUMBER_DIGITS:  # most numbers are canonical, or need only to lose their fraction's last zeros
        trimmed = text.rstrip("0").removesuffix(".") if text.count(".") == 1 else text
        if canonical_size(trimmed):
            return trimmed
    if not (match := _parts(text)) or int(match[5] or 0) >= 2**63:
        message = f"The parameter cannot be converted to a numeric value: {text}"
        raise RewordedError(message, message if text else message.removesuffix(": "))
    sign, whole, fraction, exponent_sign, exponent = match.groups("")
    significant = (whole + fraction).lstrip("0")
    digits = significant.rstrip("0")
    power = int(exponent_sign + exponent or 0)
    point = len(significant) - len(fraction) + power if digits else power + 1  # even zero has a range
    if point - 1 > GREATEST_EXPONENT:
        raise RewordedError(_OVERFLOW, _OVERFLOW if point < 2**31 else _UNDERFLOW)  # a 32-bit sum wraps
    if point - 1 < LEAST_EXPONENT:
        raise ValidationError(_UNDERFLOW)
    if len(digits) > NUMBER_DIGITS:
        raise ValidationError("Attempting to store more than 38 significant digits in a Number")
    if not digits:
        return "0"
    if point <= 0:
        plain = f"0.{'0' * -point}{digits}"
    elif point >= len(digits):
        plain = digits.ljust(point, "0")
    else:
        plain = f"{digits[:point]}.{digits[point:]}"
    return f"-{plain}" if sign == "-" else plain


def canonical_size(text: str) -> int:
    """One byte, one for each pair of digits as aligned on the decimal point, and one for a minus sign.

    It is 0 for a text that is not in the canonical form. Range and precision are not looked at.
    """
    if not text.isascii():
        return 0
    if text.isdigit():
        if text[0] == "0":
            return 1 if text == "0" else 0
        zeros = len(text) - len(text.rstrip("0")) if text[-1] == "0" else 0
        return 1 + (len(text) + 1) // 2 - zeros // 2
    unsigned = text.removeprefix("-")
    whole, _, fraction = unsigned.partition(".")
    if not (whole.isdigit() and fraction.isdigit()):
        size = canonical_size(unsigned) if unsigned.isdigit() else 0
        return size + 1 if size > 1 else 0  # zero has no sign
    if fraction[-1] == "0":
        return 0
    size = 1 + len(text) - len(unsigned) + (len(fraction) + 1) // 2
    if whole[0] != "0":
        return size + (len(whole) + 1) // 2
    zeros = len(fraction) - len(fraction.lstrip("0"))
    return size - zeros // 2 if whole == "0" else 0


def add(left: str, right: str) -> str:
    if left.isdigit() and right.isdigit() and len(total := str(int(left) + int(right))) <= NUMBER_DIGITS:
        return total  # a counter, for which integers are quicker
    return canonical_number(str(_EXACT.add(Decimal(left), Decimal(right))))


def subtract(left: str, right: str) -> str:
    return canonical_number(str(_EXACT.subtract(Decimal(left), Decimal(right))))
