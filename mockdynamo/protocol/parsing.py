"""From a request's bytes to its checked shape."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

import msgspec

from mockdynamo.errors import SerializationError
from mockdynamo.protocol.constraints import Shape, shape_check
from mockdynamo.protocol.wording import refusal

S = TypeVar("S", bound=Shape)

DECODING_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


@cache
def parser(shape: type[S]) -> Callable[[bytes], S]:
    decode, check = msgspec.json.Decoder(shape).decode, shape_check(shape)

    def parse(body: bytes) -> S:
        try:
            request = decode(body)
        except DECODING_ERRORS as error:
            raise undecodable(error) from None
        if violations := check(request):
            raise refusal(violations)
        return request

    return parse


def undecodable(error: Exception) -> SerializationError:
    return SerializationError("The request is nested too deeply" if isinstance(error, RecursionError) else str(error))
