"""Calls to the service from an event loop, which must not block on a job, a jump, a report or injected latency."""

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from mockdynamo.limits import DEFAULT_REGION
from mockdynamo.protocol.replies import Response
from mockdynamo.protocol.requests import Request, says_retry
from mockdynamo.regions import known_region
from mockdynamo.server.crowd import Crowd
from mockdynamo.service import Service

_TIMER_SLACK = 0.002  # a loop may wake this early, and a client's next call would then meet its own open transaction
_TURNS_BETWEEN_SLICES = 12  # of the loop: enough to accept a connection, and to read and answer its request


class Head(Struct, frozen=True, gc=False):
    """What an API call's headers say."""

    target: str
    region: str
    endpoint: str
    is_retry: bool

    @classmethod
    def of(cls, target: str, authorization: str, host: str, attempt: str) -> "Head":
        return cls(target, signed_region(authorization), host if host.isascii() else "", says_retry(attempt))


class Calls:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.has_work = asyncio.Event()  # a call left a job behind
        self._next_slice = asyncio.Lock()
        self._crowd = Crowd()

    def api_request(self, head: Head, body: bytes, connection: asyncio.BaseTransport | None) -> Request:
        request = Request(head.target, head.region, body, head.endpoint, is_retry=head.is_retry)
        if self.service.engine.settings.clock == "simulated":
            self.service.follow_real_time()
            request.is_one_of_many = self._crowd.is_around(connection)
        return request

    async def answer(self, request: Request) -> Response:
        return await self.finish(request, self.attempt(request))

    async def control(self, request: Request) -> Response:
        """Its reply waits for the end of a jump."""
        response = await self.answer(request)
        await self.end_of_jump()
        return await asyncio.to_thread(self.service.complete, response) if response.later else response

    async def end_of_jump(self) -> None:
        while self.service.engine.timers.paused_at:
            self.has_work.set()
            await asyncio.sleep(_TIMER_SLACK)

    def attempt(self, request: Request) -> Response | None:
        """The reply is ready to send unless it is None or has a delay. Those go on to `finish`."""
        response = self.service.attempt(request, may_pause=True)
        if self.service.engine.jobs.queue:
            self.has_work.set()
        return response

    async def finish(self, request: Request, response: Response | None) -> Response:
        while response is None:
            response = await self.in_turn(partial(self.attempt, request))
        if response.delay:
            await asyncio.sleep(response.delay + _TIMER_SLACK)
        return response

    async def in_turn(self, one_slice: Callable[[], Response | None]) -> Response | None:
        """However many requests wait for jobs, any other is held up by one slice."""
        async with self._next_slice:
            for _ in range(_TURNS_BETWEEN_SLICES):
                await asyncio.sleep(0)
            return one_slice()


def signed_region(authorization: str) -> str:
    """The region in `Credential=key/date/region/service/aws4_request`."""
    scope = authorization[: authorization.find("/aws4_request") + 1].split("/")
    return known_region(scope[-3]) if len(scope) > 3 else DEFAULT_REGION
