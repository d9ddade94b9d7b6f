"""The front on transports that record, so that a test decides what happens within one turn of the loop."""

import asyncio
from contextlib import closing
from unittest.mock import Mock

import pytest

from mockdynamo.server.calls import Calls
from mockdynamo.server.connections import Connections
from mockdynamo.server.front import Front
from mockdynamo.service import Service
from mockdynamo.settings import Settings
from tests.server.sockets import message, target

CALL = message({}, target("ListTables"))


@pytest.fixture
def fronts():
    with closing(Service(Settings(in_memory=True))) as service:
        connections, calls = Connections(), Calls(service)
        fronts = [Front(connections, calls, None) for _ in range(6)]
        for front in fronts:
            front.connection_made(Mock(is_closing=lambda: False))
        yield fronts


def replies(fronts):
    return [front.transport.writelines.call_count for front in fronts]


def test_replies_wait_for_half_of_the_connections_or_for_the_end_of_the_turn(fronts):
    async def turn():
        for front in fronts[:2]:
            front.data_received(CALL)
        assert replies(fronts) == [0, 0, 0, 0, 0, 0]
        for front in fronts[2:4]:
            front.data_received(CALL)
        assert replies(fronts) == [1, 1, 1, 0, 0, 0]
        await asyncio.sleep(0)
        assert replies(fronts) == [1, 1, 1, 1, 0, 0]

    asyncio.run(turn())


def test_a_client_that_stops_sending_within_the_turn_gets_its_reply_first(fronts):
    async def turn():
        fronts[0].data_received(CALL)
        fronts[0].eof_received()
        assert replies(fronts)[0] == 1

    asyncio.run(turn())
