"""`mockdynamo serve`."""

import argparse
import gc
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from mockdynamo.cli import local_flags
from mockdynamo.cli.arguments import Parser, UsageError
from mockdynamo.cli.terminal import say
from mockdynamo.settings import SETTINGS, Settings

if TYPE_CHECKING:
    from socket import socket

    from mockdynamo.service import Service


def declare(parser: Parser) -> None:
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings")
    defaults = Settings()
    for name in SETTINGS:
        if isinstance(getattr(defaults, name), bool):
            parser.add_switch(name)
        else:
            parser.add_setting(name, *(["-port"] if name == "port" else []))
    local_flags.declare(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.in_memory and arguments.db not in (None, ":memory:"):
        raise UsageError("the database is either in memory or in a file: give one of the two flags")
    settings = Settings().layered(arguments.config, {name: getattr(arguments, name) for name in SETTINGS}, serve=True)

    gc.disable()  # what imports make stays for good

    import asyncio
    import logging

    from mockdynamo.server.server import listen, new_event_loop
    from mockdynamo.service import Service

    gc.freeze()
    gc.set_threshold(50_000)  # requests make many objects and few cycles
    gc.enable()
    # A request lets go of the interpreter at each SQL statement, and waits this long for it while a plan is made.
    sys.setswitchinterval(0.0002)

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    with (
        listen(settings.host, settings.port) as listener,
        closing(Service(settings)) as service,
        asyncio.Runner(loop_factory=new_event_loop) as runner,
    ):
        runner.run(_serve(service, listener))


async def _serve(service: "Service", listener: "socket") -> None:
    import asyncio
    import signal

    from mockdynamo.server.guards import is_loopback
    from mockdynamo.server.server import serving, url_of

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # on Windows, Ctrl-C interrupts the loop instead
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    service.begin_catching_up()
    async with serving(service, listener):
        url, (host, port, *_) = url_of(listener), listener.getsockname()
        lines = [
            f"mockdynamo is listening on {url}",
            f"Console:  {url}/_mockdynamo/",
            f"Database: {service.engine.database.path or 'in memory'}",
        ]
        if not is_loopback(host):
            lines.append(f"Warning:  anyone who can reach {host} on port {port} can read and change all the data")
        if "*" in service.engine.settings.allowed_origins:
            lines.append("Warning:  any web page that is open on this machine can read and change all the data")
        say(*lines)
        await stop.wait()
