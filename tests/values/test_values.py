"""Numbers, sizes and the order of keys. FUZZ_EXAMPLES raises the number of texts that the number parser is given."""

import os
import re
from base64 import b64encode
from decimal import Decimal
from fractions import Fraction
from operator import lt
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mockdynamo.errors import SerializationError, ValidationError
from mockdynamo.values import RewordedError
from mockdynamo.values.items import measure_item, measure_values
from mockdynamo.values.numbers import add, canonical_number, subtract
from mockdynamo.values.ordering import ENCODERS, decode, in_order

FUZZ_EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5000"))
seeded = settings(derandomize=True, deadline=None, database=None)


def numbers(digits, exponent):
    texts = st.builds("{}E{}".format, st.integers(1 - 10**digits, 10**digits - 1), st.integers(-exponent, exponent))
    return texts.map(canonical_number)


KEYS = {
    "N": numbers(38, 80).map(lambda text: (text, Decimal(text))),
    "S": st.text("\x00\x01aé\uffff😀").map(lambda text: (text, text.encode())),
    "B": st.binary().map(lambda raw: (b64encode(raw).decode(), raw)),
}


@pytest.mark.parametrize("kind", KEYS)
@seeded
@given(st.data())
def test_byte_order_is_value_order(kind, data):
    (one, one_plain), (other, other_plain) = data.draw(KEYS[kind]), data.draw(KEYS[kind])
    encode = ENCODERS[kind]
    assert (encode(one) < encode(other)) == in_order(lt)({kind: one}, {kind: other}) == (one_plain < other_plain)
    assert decode(kind, encode(one) + encode(other)) == (one, encode(other))


@seeded
@given(numbers(20, 8), numbers(20, 8))
def test_arithmetic_is_exact(one, other):
    assert Fraction(add(one, other)) == Fraction(one) + Fraction(other)
    assert subtract(add(one, other), other) == one


@pytest.mark.parametrize(
    ("text", "fault"),
    [("0e126", "overflow"), ("1e99999999999", "overflow"), ("1e-131", "underflow"), ("1" * 39, "38 significant")]
    + [(text, "cannot be converted") for text in ("", " 1", "1_0", "1.5.0", "1٣", "NaN", "1e9223372036854775808")],
)
def test_bad_numbers_are_refused(text, fault):
    with pytest.raises(ValidationError, match=fault):
        canonical_number(text)


PIECES = [*"0001159..--+eE \n_٣", "0" * 37, "9" * 19, "e125", "E-130", "e-", "0" * 130, "9" * 5000, "NaN"]


def exact_number(text):
    """What Python's own parser makes of a text, or None if it is no DynamoDB number."""
    if not re.fullmatch(r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]+)([eE][-+]?0*[0-9]{1,9})?", text):
        return None
    number = Decimal(text)
    digits = "".join(map(str, number.as_tuple().digits)).strip("0")
    power = number.adjusted() if digits else int(text.lower().partition("e")[2] or 0)  # even zero has a range
    return number if len(digits) <= 38 and -130 <= power <= 125 else None


def size_by_definition(number):
    whole, _, fraction = number.removeprefix("-").partition(".")
    aligned = "0" * (len(whole) % 2) + whole + fraction + "0" * (len(fraction) % 2)
    pairs = bytes.fromhex(aligned).strip(b"\x00")
    return 1 + len(pairs) + number.startswith("-")


def test_any_text_is_the_number_that_it_says_or_is_refused():
    random, accepted = Random(0), 0
    for _ in range(FUZZ_EXAMPLES):
        text = "".join(random.choices(PIECES, k=random.randint(0, 6)))
        try:
            number = canonical_number(text)
        except ValidationError:
            assert exact_number(text) is None, text
            for value in {"N": text}, {"NS": [text]}:
                with pytest.raises(ValidationError):
                    measure_values([value])
        else:
            accepted += 1
            assert Decimal(number) == exact_number(text), text
            assert re.fullmatch(r"(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", number), text
            assert decode("N", ENCODERS["N"](number)) == (number, b""), text
            given_alone, given_in_a_set = {"N": text}, {"NS": [text]}
            assert measure_values([given_alone]) == measure_values([given_in_a_set]) == size_by_definition(number)
            assert (given_alone, given_in_a_set) == ({"N": number}, {"NS": [number]})
    assert accepted > FUZZ_EXAMPLES // 20


def test_sizes():
    numbers = ["0", "1E125", "0.15", "1.5", "-42", "100.5", "3.14159"]
    assert [measure_values([{"N": text}]) for text in numbers] == [1, 2, 2, 3, 3, 4, 5]
    assert measure_item({"é": {"M": {"x": {"L": [{"N": "1"}, {"S": "hi"}]}}}}) == 16


@pytest.mark.parametrize("length", range(9))
def test_a_binary_has_the_size_of_its_bytes(length):
    text = b64encode(Random(length).randbytes(length)).decode()
    assert (measure_values([value := {"B": text}]), value) == (length, {"B": text})


def test_a_binary_loses_its_spare_bits():
    assert (measure_values([value := {"B": "AAAAAB=="}]), value) == (4, {"B": "AAAAAA=="})


@pytest.mark.parametrize("text", ["AA==AAAA", "AA AAAAA", "AAAAAA A", "AAéAAAAA", "AAAAAAAé", "AAAAA===", "-_-_AAAA"])
def test_a_binary_that_is_not_base64_is_refused(text):
    with pytest.raises(SerializationError, match="Invalid Base64 character"):
        measure_values([{"B": text}])


def test_duplicates_have_both_wordings():
    with pytest.raises(RewordedError) as caught:
        measure_values([{"SS": ["b", "a", "b"]}])
    assert '["a", "b", "b"]' in caught.value.message
    assert "[b, a, b]" in caught.value.older


@pytest.mark.parametrize(
    ("text", "canonical"),
    [("10.50", "10.5"), ("100.00", "100"), ("10.", "10"), ("-0.0", "0"), ("1.0e10", "1" + "0" * 10)],
)
def test_only_a_fraction_loses_its_last_zeros(text, canonical):
    assert canonical_number(text) == canonical


def test_whole_numbers_add_within_the_limit_on_digits():
    assert add("9" * 38, "1") == "1" + "0" * 38
    with pytest.raises(ValidationError, match="38 significant"):
        add("9" * 38, "2")
