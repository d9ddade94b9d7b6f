import asyncio
from contextlib import closing

import pytest

from mockdynamo.server.server import listen, new_event_loop, serving
from mockdynamo.service import Service
from mockdynamo.settings import Settings


@pytest.mark.parametrize("turns", range(6))
def test_a_server_stops_at_any_turn_of_its_loop(turns):
    async def start_and_stop(service, listener):
        async with asyncio.timeout(5), serving(service, listener):
            for _ in range(turns):
                await asyncio.sleep(0)
        return len(asyncio.all_tasks())

    with (
        listen("127.0.0.1", 0) as listener,
        closing(Service(Settings(in_memory=True))) as service,
        asyncio.Runner(loop_factory=new_event_loop) as runner,
    ):
        assert runner.run(start_and_stop(service, listener)) == 1
