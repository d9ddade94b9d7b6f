"""The controls for faults. A fault that could never fire is refused: the test that asked would prove nothing."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import UNSET, UnsetType

from mockdynamo import errors
from mockdynamo.clock import SECOND
from mockdynamo.core.call import Call
from mockdynamo.core.operations import OPERATIONS, Control, control, item_operations
from mockdynamo.core.views import Table
from mockdynamo.errors import UserError
from mockdynamo.features.faults.injection import CONFLICT, FAILURES, REASONS, THROTTLES, Fault, Faults
from mockdynamo.files.plain import to_wire
from mockdynamo.protocol.arns import bare_name
from mockdynamo.protocol.members import TableNameOrArn
from mockdynamo.protocol.replies import Reply
from mockdynamo.protocol.traits import NO_TRAITS
from mockdynamo.settings import parse_duration, suggestion
from mockdynamo.values import Item
from mockdynamo.values.items import canonicalise

_NICKNAMES = {
    "throttle": errors.ProvisionedThroughputExceeded.code,
    "throttled": errors.ProvisionedThroughputExceeded.code,
    "conflict": CONFLICT,
    "500": errors.InternalServerError.code,
    "503": errors.ServiceUnavailable.code,
}


class Inject(Control):
    operation: str | list[str] = "*"  # every read and write of items
    table: Annotated[str, TableNameOrArn()] | None = None
    key: dict[str, Any] | None = None
    error: str | int | None = None
    unprocessed: int | None = None
    latency: float | str = 0
    after_applying: bool = False
    times: int | UnsetType | None = UNSET  # once, or with a rate for ever; null is for ever
    rate: float | None = None


class ListFaults(Control):
    clear: bool = False


@control
def inject(call: Call, request: Inject) -> Reply:
    fault = _fault(request)
    wanted = [request.operation] if isinstance(request.operation, str) else request.operation
    if wanted == ["*"]:
        fault.operations = frozenset(name for name in item_operations() if not _immunity(fault, name))
    else:
        fault.operations = frozenset(map(_operation_name, wanted))
    for name in sorted(fault.operations):
        if why := _immunity(fault, name):
            raise UserError(f"this fault could never fire: {name} {why}")
    if not fault.operations:
        raise UserError("this fault could never fire: no operation is open to it")
    _check_aim(fault, list(call.engine.catalogue.all()))
    call.engine.part(Faults).add(fault)
    return _shown(fault)


@control
def faults(call: Call, request: ListFaults) -> Reply:
    injected = call.engine.part(Faults)
    while request.clear and injected.waiting:
        injected.remove(injected.waiting[0])
    return {"faults": list(map(_shown, injected.waiting))}


def wire_key(key: Mapping[str, Any]) -> Item:
    """Each value may be plain or DynamoDB JSON: no key is a map, so the two cannot be confused."""
    plain = {name: value for name, value in key.items() if not isinstance(value, dict)}
    return {**key, **to_wire(plain)}


def _fault(request: Inject) -> Fault:
    error = None if request.error is None else _error_name(str(request.error))
    if request.after_applying:
        error = error or errors.InternalServerError.code
        if error not in (errors.InternalServerError.code, errors.ServiceUnavailable.code):
            raise UserError(f"after_applying goes with InternalServerError or ServiceUnavailable, not {error}")
    fault = Fault(
        operations=frozenset(),
        table=request.table and bare_name(request.table),
        key=None if request.key is None else wire_key(request.key),
        error=error,
        unprocessed=request.unprocessed or 0,
        latency=parse_duration("latency", request.latency),
        after_applying=request.after_applying,
        times=(1 if request.rate is None else None) if request.times is UNSET else request.times,
        rate=1 if request.rate is None else request.rate,
    )
    for name, count in (("times", fault.times), ("unprocessed", request.unprocessed)):
        if count is not None and count < 1:
            raise UserError(f"bad {name} {count}: expected a whole number from 1")
    if not 0 < fault.rate <= 1:
        raise UserError(f"bad rate {fault.rate}: expected a share above 0, up to 1")
    if not (fault.error or fault.unprocessed or fault.latency):
        raise UserError("a fault needs an error, a number of unprocessed entries, or a latency")
    if fault.error and fault.unprocessed:
        raise UserError("a fault has an error or unprocessed entries, not both")
    if fault.key is not None:
        canonicalise(fault.key)
    return fault


def _operation_name(spelling: str) -> str:
    known = [found.name for found in OPERATIONS.values() if found.api is not control]
    if name := {_stem(name): name for name in known}.get(_stem(spelling)):
        return name
    raise UserError(f"unknown operation {spelling[:100]!r}{suggestion(spelling[:100], known)}")


def _error_name(spelling: str) -> str:
    """Many of AWS's errors look alike, so only a typing slip gets a guess."""
    from difflib import get_close_matches

    codes = list(dict.fromkeys([*THROTTLES, *FAILURES, CONFLICT]))
    by_stem = {_stem(name): name for name in (*codes, *REASONS)}
    if name := (_NICKNAMES | by_stem).get(_stem(spelling)):
        return name
    if near := get_close_matches(_stem(spelling[:100]), by_stem, n=1, cutoff=0.9):
        raise UserError(f"unknown error {spelling[:100]!r}; did you mean {by_stem[near[0]]!r}?")
    raise UserError(f"{spelling[:100]!r} cannot be injected; choose {', '.join(codes)} or a throttling reason")


def _stem(name: str) -> str:
    return name.lower().replace("_", "").removesuffix("exception").removesuffix("error")


def _immunity(fault: Fault, name: str) -> str | None:
    """Why an operation could not meet this fault."""
    error, traits = fault.error or "", item_operations().get(name, NO_TRAITS)
    if fault.unprocessed and not traits.hands_back:
        return "has no unprocessed entries; only BatchGetItem and BatchWriteItem do"
    if error == CONFLICT and (traits.hands_back or not (traits.writes or traits.transactional)):
        return "does not conflict with transactions"
    if not traits.on_items:
        if fault.key is not None or (error and error not in FAILURES):
            return "does not read or write items"
        shapes = [found.shape for found in OPERATIONS.values() if found.name == name]
        return "names no table" if fault.table and not any(hasattr(s, "table_name") for s in shapes) else None
    if fault.key is not None and name == "Scan":
        return "has no key"
    if reason := REASONS.get(error):
        if reason.kind == "Write":
            return None if traits.writes else "does not write"
        if reason.resource == "Index" and not traits.pages:
            return "reads no index"
        return None if traits.reads else "does not read"
    return None


def _check_aim(fault: Fault, tables: list[Table]) -> None:
    """A table may be created later, so a name that none has is an error only if it is close to one that is."""
    from difflib import get_close_matches

    if fault.table is not None:
        names = {table.name for table in tables}
        is_new = fault.table not in names and "CreateTable" not in fault.operations
        if is_new and (near := get_close_matches(fault.table, names, n=1, cutoff=0.8)):
            raise UserError(f"there is no table {fault.table!r}; did you mean {near[0]!r}? If not, create it first")
        tables = [table for table in tables if table.name == fault.table]
    if not tables:
        return
    where = f"the table {fault.table!r}" if fault.table else "any table"
    indexes = [index for table in tables for index in table.indexes.values()]
    if (
        (reason := REASONS.get(fault.error or ""))
        and reason.resource == "Index"
        and all(index.definition.is_local for index in indexes)
    ):
        raise UserError(f"this fault could never fire: there is no global index on {where}")
    if fault.key is not None:
        schemas = [table.keys.schema for table in tables]
        keys = [schema.partition for schema in schemas]
        if fault.operations != {"Query"}:
            keys += [schema.attributes for schema in schemas]
        if fault.operations & {"Query", "ExecuteStatement"}:
            keys += [index.keys.schema.partition for index in indexes]
        given = {(name, *value) for name, value in fault.key.items()}
        if not any(given == {(attribute.name, attribute.type) for attribute in key} for key in keys):
            kind = "partition key" if fault.operations == {"Query"} else "key or partition key"
            raise UserError(f"this fault could never fire: its key is not the {kind} of {where}")


def _shown(fault: Fault) -> Reply:
    return {
        "operation": sorted(fault.operations),
        "table": fault.table,
        "key": fault.key,
        "error": fault.error,
        "unprocessed": fault.unprocessed or None,
        "latency": fault.latency / SECOND,
        "after_applying": fault.after_applying,
        "times": fault.times,
        "rate": fault.rate,
    }
