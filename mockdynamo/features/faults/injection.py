"""Faults on request. A throttle, a conflict or an unprocessed entry strikes where the real one would."""

from collections import Counter
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from msgspec import Struct

from mockdynamo import errors
from mockdynamo.capacity.buckets import ACCOUNT_LIMIT, CAUSES, KEY_RANGE, PROVISIONED
from mockdynamo.capacity.charges import Charge, Receipt
from mockdynamo.capacity.refusals import reason, refusal
from mockdynamo.core.engine import Engine
from mockdynamo.core.interceptors import Interceptor
from mockdynamo.errors import ServiceError
from mockdynamo.protocol.requests import Request
from mockdynamo.schema.keys import HASH
from mockdynamo.settings import Settings
from mockdynamo.values import Item

CONFLICT = errors.TransactionConflict.code
THROTTLES = {
    errors.ProvisionedThroughputExceeded.code: PROVISIONED,
    errors.Throttling.code: KEY_RANGE,
    errors.RequestLimitExceeded.code: ACCOUNT_LIMIT,
}


class Reason(NamedTuple):
    """One of AWS's throttling reasons, in its parts."""

    resource: str
    kind: str
    cause: str


REASONS = {
    f"{resource}{kind}{cause}": Reason(resource, kind, cause)
    for resource in ("Table", "Index")
    for kind in ("Read", "Write")
    for cause in CAUSES
}
FAILURES: dict[str, Callable[[], ServiceError]] = {
    errors.InternalServerError.code: lambda: errors.InternalServerError("Internal server error"),
    errors.ServiceUnavailable.code: lambda: errors.ServiceUnavailable("Service unavailable"),
    errors.TransactionInProgress.code: errors.TransactionInProgress,
    errors.LimitExceeded.code: lambda: errors.LimitExceeded("Too many operations for a given subscriber."),
    errors.Throttling.code: lambda: errors.Throttling("Rate exceeded"),  # outside the data plane
}
_ITEM_ERRORS = {CONFLICT, *THROTTLES, *REASONS}


class Fault(Struct, kw_only=True, eq=False):
    operations: frozenset[str]
    table: str | None = None
    key: Item | None = None  # whole, or the partition key alone
    error: str | None = None  # a key of THROTTLES, REASONS or FAILURES, or CONFLICT
    unprocessed: int = 0
    latency: int = 0
    after_applying: bool = False
    times: int | None = 1  # requests left to strike; None for no end
    rate: float = 1.0

    def aims_at(self, charge: Charge, partition_key: Item | None) -> bool:
        lane = charge.lane
        if self.table not in (None, lane.name.table):
            return False
        if self.key is None:
            return True
        if partition_key is None or not partition_key.items() <= self.key.items():
            return False
        return self.key == partition_key or lane.keys.encode(self.key) == charge.key


class Faults:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.waiting: list[Fault] = []
        self._reseed()
        engine.events.settings_changed.listen(self._follow_seed)

    def add(self, fault: Fault) -> None:
        if not self.waiting:
            self._engine.interceptors.append(self._intercept)
        self.waiting.append(fault)

    def remove(self, fault: Fault) -> None:
        self.waiting.remove(fault)
        if not self.waiting:
            self._engine.interceptors.remove(self._intercept)

    def fires(self, fault: Fault) -> bool:
        if fault.rate < 1 and self._random.random() >= fault.rate:
            return False
        if fault.times is not None:
            fault.times -= 1
            if not fault.times:
                self.remove(fault)
        return True

    def _intercept(self, request: Request, receipt: Receipt) -> Interceptor | None:
        faults = [fault for fault in self.waiting if receipt.operation in fault.operations]
        return RequestFaults(self, faults, receipt) if faults else None

    def _follow_seed(self, before: Settings, now: int) -> None:
        if before.seed != self._engine.settings.seed:
            self._reseed()

    def _reseed(self) -> None:
        self._random = Random(f"faults {self._engine.settings.seed}")


class RequestFaults(Interceptor):
    """The faults that one request may meet. Each is tried once, and they take their turns in the order given."""

    def __init__(self, faults: Faults, candidates: list[Fault], receipt: Receipt) -> None:
        self._faults = faults
        self._candidates = candidates
        self._receipt = receipt
        self._reached: dict[Fault, None] = {}  # those whose aim the request has come within, in order
        self._fired: dict[Fault, bool] = {}
        self._struck_items: Counter[Fault] = Counter()

    def lost_reply(self) -> ServiceError | None:
        """A request that is refused does not get this far, and so does not use the fault up."""
        for fault in self._reached:
            if fault.after_applying and fault.error and self._fires(fault):
                self._receipt.injected = True
                return FAILURES[fault.error]()
        return None

    def latency(self) -> int:
        delays = [fault for fault in self._reached if not (fault.error or fault.unprocessed)]
        for fault in delays:
            self._fires(fault)
        return sum(fault.latency for fault, fired in self._fired.items() if fired)

    def meet_table(self, name: str | None) -> None:
        for fault in self._candidates:
            if fault.key is None and fault.table in (None, name):
                if self._strikes_items(fault):
                    return  # its turn comes in `error_for`, and so do the turns of those after it
                self._meet(fault)

    def error_for(self, charges: list[Charge]) -> ServiceError | None:
        first = charges[0]
        partition_key = first.lane.keys.partition_key(first.key) if len(first.key) > HASH.stop else None
        aimed = [fault for fault in self._candidates if fault.aims_at(first, partition_key)]
        self._reached |= dict.fromkeys(aimed)
        for fault in aimed:
            if not self._strikes_items(fault):
                self._meet(fault)
            elif fault.unprocessed or fault.error == CONFLICT:
                if self._fires(fault):
                    error = self._hold_back(fault)
                    first.injected = error is not None
                    return error
            elif error := self._throttle(fault, charges):
                return error
        return None

    def _strikes_items(self, fault: Fault) -> bool:
        """As they are charged, and not the request as a whole."""
        return self._receipt.traits.on_items and (fault.unprocessed > 0 or fault.error in _ITEM_ERRORS)

    def _meet(self, fault: Fault) -> None:
        self._reached[fault] = None
        if fault.error and not fault.after_applying and self._fires(fault):
            self._receipt.injected = True
            raise FAILURES[fault.error]()

    def _hold_back(self, fault: Fault) -> ServiceError | None:
        self._struck_items[fault] += 1
        if self._struck_items[fault] > (fault.unprocessed or 1):
            return None
        return errors.HandedBack() if fault.unprocessed else errors.TransactionConflict()

    def _throttle(self, fault: Fault, charges: list[Charge]) -> ServiceError | None:
        name = fault.error or ""
        cause = THROTTLES.get(name) or REASONS[name].cause
        for charge in charges:
            if (name in THROTTLES or reason(charge.lane, cause) == name) and self._fires(fault):
                charge.cause, charge.injected = cause, True
                return refusal(charge.lane, cause, as_on_demand=name in THROTTLES or None)
        return None

    def _fires(self, fault: Fault) -> bool:
        if fault not in self._fired:
            self._fired[fault] = self._faults.fires(fault)
        return self._fired[fault]
