"""Calls straight to a service on a clock that stands still, and a count of its work."""

import json
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

from mockdynamo.protocol.requests import Request
from mockdynamo.service import Service
from mockdynamo.settings import Settings
from tests.support import key_schema, units

TABLE = {"TableName": "things"}


class Driver:
    """A service with no client, whose own work would hide the service's."""

    def __init__(self, service):
        self.service = service

    def __call__(self, operation, /, api="DynamoDB_20120810", **request):
        body = json.dumps(request).encode()
        response = self.service.handle(Request(f"{api}.{operation}", "us-east-1", body, metered=api != "mockdynamo"))
        return json.loads(response.body) | ({"error": response.error} if response.error else {})

    def control(self, name, **request):
        reply = self(name, "mockdynamo", **request)
        assert "__type" not in reply, reply
        return reply

    def create(self, name="things"):
        attributes = [{"AttributeName": "pk", "AttributeType": "S"}]
        table = {"KeySchema": key_schema("pk"), "AttributeDefinitions": attributes}
        assert "error" not in self("CreateTable", TableName=name, ProvisionedThroughput=units(5, 5), **table)

    def load(self, count, **attributes):
        self.control("load", table="things", items=[key(n) | attributes for n in range(count)])

    @contextmanager
    def counting(self):
        with counting(self.service.engine.database.connection) as work:
            yield work


@contextmanager
def counting(*connections):
    """The calls that this thread makes in Python, and the steps that SQLite takes on these connections."""
    work, profiler = SimpleNamespace(steps=0, calls=0), sys.getprofile()

    def step():
        work.steps += 1

    def call(frame, event, _):
        work.calls += event in ("call", "c_call") and frame.f_code is not step.__code__

    for connection in connections:
        connection.set_progress_handler(step, 1)
    sys.setprofile(call)
    try:
        yield work
    finally:
        sys.setprofile(profiler)
        for connection in connections:
            connection.set_progress_handler(None, 1)


@contextmanager
def driving(**settings):
    settings |= {"in_memory": True, "clock": "simulated", "throttle": "observe", "request_latency": 0}
    with closing(Service(Settings().updated(settings))) as service:
        yield Driver(service)


def key(name):
    return {"pk": {"S": str(name)}}
