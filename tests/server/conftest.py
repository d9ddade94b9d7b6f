import pytest

from tests.server.sockets import Socket
from tests.support import Server, create_table


@pytest.fixture(scope="module")
def server():
    with Server("--in-memory", "--throttle", "observe", "--allowed-origins", "loopback,https://app.example") as server:
        create_table(server.client())
        yield server
        assert "Traceback" not in server.stop()


@pytest.fixture(params=["front", "front among others", "aiohttp"])
def way_in(request):
    return request.param


@pytest.fixture
def connect(server, way_in):
    """Opens a connection that the front has, or one that it has already handed to aiohttp."""
    # Among others, a reply waits for those to the requests that came with its own.
    opened = [Socket(server.url) for _ in range(8 if way_in == "front among others" else 0)]

    def connect(url=server.url):
        opened.append(connection := Socket(url))
        if way_in == "aiohttp":
            assert connection.call(method="GET").status == 200
        return connection

    yield connect
    for connection in opened:
        connection.close()


@pytest.fixture
def call(connect):
    """One request, on a connection of its own."""
    return lambda *arguments, **keywords: connect().call(*arguments, **keywords)
