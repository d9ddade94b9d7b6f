"""The first protocol of every connection: it answers plain API calls, and hands over at anything else.

For each request aiohttp makes a task, a request and a response, which cost more than a GetItem does. The core is
synchronous, so a plain call needs none of them. A plain call is what an SDK sends: `POST / HTTP/1.1` on a kept
connection, with a short head and a body of a stated length, one call at a time.

The front never refuses a request. It keeps the bytes of the current one, and if that proves to be anything but plain,
be it chunked, pipelined, too large, malformed or from a web page, aiohttp gets those bytes and the connection. So the
guards and the refusals stand in one place.

Nothing is read while a reply is awaited or the client is slow to take one. That keeps replies in order and memory
bounded, and the end of a client's sending is seen only when all that it sent has been answered.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from msgspec import Struct

from mockdynamo.limits import REQUEST_BYTES
from mockdynamo.protocol.replies import Response
from mockdynamo.server.calls import Calls, Head
from mockdynamo.server.connections import Connection, Connections
from mockdynamo.server.signatures import missing_parameters

_REQUEST_LINE = b"POST / HTTP/1.1\r\n"
_END_OF_HEAD = b"\r\n\r\n"
_HEX_DIGITS = b"0123456789abcdef"
_HEAD_BYTES = 4096  # below aiohttp's limit on one line
_SPECIAL_HEADERS = frozenset([b"origin", b"expect", b"content-encoding", b"transfer-encoding", b"upgrade"])


class _Spellings(Struct, gc=False):
    """The headers that a plain call is read by, as its client spells their names."""

    host: bytes
    content_length: bytes
    x_amz_target: bytes
    authorization: bytes
    amz_sdk_request: bytes


@lru_cache(maxsize=64)
def _spellings(names: tuple[bytes, ...]) -> _Spellings | None:
    """None if a plain call has no such headers. A client sends the same names each time, so this is seldom run."""
    spelt = {name.lower(): name for name in reversed(names)}  # the first of a name counts
    if b"host" not in spelt or not _SPECIAL_HEADERS.isdisjoint(spelt):
        return None
    return _Spellings(*(spelt.get(field.replace("_", "-").encode(), b"") for field in _Spellings.__struct_fields__))


@lru_cache(maxsize=256)
def _head(target: bytes, authorization: bytes, host: bytes, attempt: bytes) -> Head | None:
    """None if the call is to be refused. These values repeat too, once the signature's digits are taken off."""
    if missing_parameters(authorization):
        return None
    return Head.of(*(value.decode("latin-1") for value in (target, authorization, host, attempt)))


class Front(Connection):
    def __init__(
        self, connections: Connections, calls: Calls, successor: Callable[[], Awaitable[asyncio.Protocol]]
    ) -> None:
        super().__init__(connections)
        self._calls = calls
        self._successor = successor
        self._received = bytearray()
        self._headers: dict[bytes, bytes] = {}
        self._head: Head | None = None
        self.on_header = self._headers.setdefault  # so the parser runs no Python for each header
        self._parser = HttpRequestParser(self)
        self._body_start = self._body_end = 0  # in `_received`, once the head is whole
        self._is_plain = True
        self._late_reply: asyncio.Task[None] | None = None

    def data_received(self, data: bytes) -> None:
        self._received += data
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self._is_plain = False
        size = len(self._received)
        if not self._is_plain or size > (self._body_end or _HEAD_BYTES):
            self.transport.pause_reading()
            self._late_reply = asyncio.create_task(self._hand_over())
        elif size == self._body_end:
            self._answer()

    def on_headers_complete(self) -> None:
        headers, head_end = self._headers, self._received.find(_END_OF_HEAD, 0, _HEAD_BYTES)
        if (
            not self._body_start  # or else this is the head of a second request
            and head_end > 0
            and self._received.startswith(_REQUEST_LINE)
            and self._parser.should_keep_alive()
            and (names := _spellings(tuple(headers)))
            and (length := int(headers.get(names.content_length, 0))) <= REQUEST_BYTES
        ):
            self._head = _head(
                headers.get(names.x_amz_target, b""),
                headers.get(names.authorization, b"").rstrip(_HEX_DIGITS),
                headers[names.host],
                headers.get(names.amz_sdk_request, b""),
            )
            self._body_start = head_end + len(_END_OF_HEAD)
            self._body_end = self._body_start + length
        else:
            self._head = None
        self._is_plain &= self._head is not None
        headers.clear()

    def pause_writing(self) -> None:
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self.transport.resume_reading()

    def eof_received(self) -> None:
        self._connections.send_ready()  # since the transport is about to close

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._received.clear()  # now, since the parser's cycle keeps this object until a collection
        if self._late_reply:
            self._late_reply.cancel()

    def close_when_answered(self) -> None:
        if self._late_reply:
            self._late_reply.add_done_callback(lambda _: self.transport.close())
        else:
            self.transport.close()

    def _answer(self) -> None:
        assert self._head
        body = memoryview(self._received)[self._body_start :].tobytes()
        request = self._calls.api_request(self._head, body, self.transport)
        self._received.clear()
        self._body_start = self._body_end = 0
        response = self._calls.attempt(request)
        if response is None or response.delay:
            self.transport.pause_reading()
            self._late_reply = asyncio.create_task(self._send_later(self._calls.finish(request, response)))
        else:
            self._connections.send_with_the_rest(self, response)

    async def _send_later(self, outcome: Awaitable[Response]) -> None:
        response = await outcome
        self._late_reply = None
        if not self.transport.is_closing():
            self.transport.resume_reading()  # first, since a large reply pauses it again
            self.send(response)

    async def _hand_over(self) -> None:
        successor, received = await self._successor(), bytes(self._received)
        self._late_reply = None
        if not self.transport.is_closing():
            self.connection_lost(None)
            self.transport.set_protocol(successor)
            self.transport.resume_reading()
            successor.connection_made(self.transport)
            successor.data_received(received)
