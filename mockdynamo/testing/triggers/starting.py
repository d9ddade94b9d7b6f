"""Joins a handler to a table, or to the triggers in the `tables` files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from mockdynamo.errors import UserError
from mockdynamo.features.triggers.definitions import Definition, define
from mockdynamo.features.triggers.registry import Triggers
from mockdynamo.settings import suggestion
from mockdynamo.testing.instance import Instance
from mockdynamo.testing.triggers.trigger import Handler, Trigger
from mockdynamo.testing.triggers.worker import Worker, workers_of

_UNDECLARED = "python/"  # starts the names of the triggers that are in no file


def add_trigger(
    instance: Instance, table: str | None, handler: Handler | None, function: str | None, options: Mapping[str, Any]
) -> Trigger:
    if not callable(handler) or not (table or function):
        raise UserError("give a table and a handler, as in trigger('orders', handler), or function= and handler=")
    instance.check_open()
    trigger, instance = Trigger(handler, instance), instance.current
    engine = instance.service.engine
    with instance.service.exclusive():
        by_arn = next((each.definition for each in engine.catalogue.all() if each.definition.arn == table), None)
    if by_arn:
        table, options = by_arn.name, {"region": by_arn.region, **options}
    if function:
        chosen = _declared(engine.part(Triggers), function, table)
    else:
        name = getattr(handler, "__name__", type(handler).__name__)
        number = sum(taken.startswith(_UNDECLARED) for taken in engine.part(Triggers).mappings)
        members = {"function": name, "function_name": name, "region": engine.settings.region, "table": table}
        chosen = {f"{_UNDECLARED}{number}": members}
    definitions = {name: define({**members, **options}) for name, members in chosen.items()}
    for name, definition in definitions.items():
        _start(instance, trigger, name, definition, resume=False)
    return trigger


def inherit_triggers(instance: Instance, shared: Instance) -> None:
    """The instance has a copy of the shared one's data, and so of its triggers' positions."""
    triggers = instance.service.engine.part(Triggers)
    triggers.declared = triggers.declared or shared.service.engine.part(Triggers).declared
    for worker in workers_of(shared.service):
        if not worker.mapping.is_stream_closed:
            _start(instance, worker.trigger, worker.mapping.name, worker.mapping.definition, resume=True)


@contextmanager
def triggers_paused(instance: Instance) -> Iterator[None]:
    """While other data takes the place of the instance's, since a running handler's calls would reach that."""
    workers = workers_of(instance.service)
    try:
        for worker in workers:
            worker.pause()
        yield
    finally:
        for worker in workers:
            worker.resume()


def _declared(triggers: Triggers, function: str, table: str | None) -> dict[str, dict[str, Any]]:
    on_table = {name: members for name, members in triggers.declared.items() if table in (None, members["table"])}
    chosen = {name: each for name, each in on_table.items() if function in (each["function"], each["function_name"])}
    if not chosen:
        place = f" on {table}" if table else ""
        hint = suggestion(function, [members["function"] for members in on_table.values()])
        raise UserError(f"the files in the `tables` setting have no trigger of {function!r}{place}{hint}")
    return chosen


def _start(instance: Instance, trigger: Trigger, name: str, definition: Definition, resume: bool) -> None:
    with instance.service.exclusive() as engine:
        worker = engine.part(Triggers).start(name, definition, partial(Worker, instance, trigger), resume).driver
    assert isinstance(worker, Worker)
    worker.start()
