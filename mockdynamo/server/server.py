"""Listening, and the upkeep that goes on between requests."""

import asyncio
import os
import socket
import sqlite3
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib import import_module

from mockdynamo.errors import UserError
from mockdynamo.server.calls import Calls
from mockdynamo.server.connections import Connections
from mockdynamo.server.front import Front
from mockdynamo.service import JOB_TURN, Service
from mockdynamo.storage import background

_UPKEEP_SECONDS = 0.5
_SHUTDOWN_SECONDS = 0.2
_BACKLOG = 1024


def new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32" or sys.implementation.name != "cpython":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such address"
        raise UserError(f"cannot listen on {host}:{port}: {cause}") from None
    # Connections inherit these: a reply goes at once, and a peer that has vanished is noticed in the end.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(service: Service, listener: socket.socket) -> AsyncIterator[None]:
    calls, connections = Calls(service), Connections()

    routes = None

    async def handover() -> asyncio.Protocol:
        nonlocal routes
        # SDKs never need aiohttp, and it is too slow to import at start-up, or on the loop.
        if routes is None and "aiohttp.web" not in sys.modules:
            await asyncio.to_thread(import_module, "aiohttp.web")
        from mockdynamo.server.handover import Handover
        from mockdynamo.server.routes import Routes

        routes = routes or Routes(calls)
        return Handover(connections, routes.handle)

    server = await asyncio.get_running_loop().create_server(
        lambda: Front(connections, calls, handover), sock=listener, backlog=_BACKLOG
    )
    calls.has_work.set()  # the database may have come with some
    chores = [asyncio.create_task(_run_jobs(service, calls))]
    if service.engine.database.path:
        chores.append(asyncio.create_task(_save(service)))
    try:
        yield
    finally:
        server.close()
        await connections.close(_SHUTDOWN_SECONDS)
        for chore in chores:
            chore.cancel()
        await asyncio.gather(*chores, return_exceptions=True)


async def _run_jobs(service: Service, calls: Calls) -> None:
    """Timers and jobs go on when no request comes."""
    engine, work = service.engine, partial(service.work, JOB_TURN)
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(_UPKEEP_SECONDS):  # Python 3.11's `wait_for` can swallow a cancellation
                await calls.has_work.wait()
        while await calls.in_turn(work) is None and (engine.jobs.queue or engine.timers.paused_at):
            pass
        calls.has_work.clear()
        while engine.slow_imports:
            await asyncio.to_thread(import_module, engine.slow_imports.pop())


async def _save(service: Service) -> None:
    """Get commits onto the disk. A checkpoint holds up requests, so while writes go on the log is only flushed."""
    database = service.engine.database
    while True:
        changes = database.connection.total_changes
        await asyncio.sleep(_UPKEEP_SECONDS)
        with suppress(OSError):  # the log keeps the data, and a request that fails will say why
            if database.connection.total_changes != changes:
                await background.flush(database.log_path)
            else:
                with service.exclusive(), suppress(sqlite3.Error):
                    database.checkpoint()
