"""The open connections of one server, whichever protocol has them, so that it can stop in good order.

None is closed for being idle: a pooled client could be sending at that very moment, and would see an error.
"""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from http import HTTPStatus
from typing import cast

from mockdynamo.protocol.replies import Response

_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n" for status in HTTPStatus}


class Connection(asyncio.Protocol, ABC):
    transport: asyncio.Transport

    def __init__(self, connections: "Connections") -> None:
        self._connections = connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._connections.open.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.open.discard(self)

    def send(self, response: Response) -> None:
        head = f"{_STATUS_LINES[response.status]}{response.header_lines()}\r\n"
        self.transport.writelines((head.encode(), response.body))

    @abstractmethod
    def close_when_answered(self) -> None:
        """Close as soon as each request that has arrived whole has its reply."""


class Connections:
    def __init__(self) -> None:
        self.open: set[Connection] = set()
        self._ready: list[tuple[Connection, Response]] = []

    def send_with_the_rest(self, connection: Connection, response: Response) -> None:
        """Replies to requests that came together go out together, at the latest before the loop looks for more.

        To wake a waiting client takes the kernel about as long as a GetItem takes us, and this way it is done once for
        several. No more than half of the connections wait, so the others have requests on their way meanwhile.
        """
        self._ready.append((connection, response))
        if 2 * len(self._ready) >= len(self.open):
            self.send_ready()
        elif len(self._ready) == 1:
            asyncio.get_running_loop().call_soon(self.send_ready)

    def send_ready(self) -> None:
        ready, self._ready = self._ready, []
        for connection, response in ready:
            if not connection.transport.is_closing():
                connection.send(response)

    async def close(self, patience: float) -> None:
        """Replies that are under way get `patience` seconds, and are then cut off."""
        await asyncio.sleep(0)  # for a connection that was accepted just now to be listed
        self.send_ready()
        for connection in list(self.open):
            connection.close_when_answered()
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while self.open:
                    await asyncio.sleep(0.001)
        for connection in list(self.open):
            connection.transport.abort()
