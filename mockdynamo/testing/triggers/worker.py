"""Drives one mapping with a Python function, on a thread of its own.

Timers run only when a request comes, and a test that sleeps or waits sends none. So the thread also wakes for the
timers that may give it records.
"""

import asyncio
import json
from collections.abc import Awaitable
from contextlib import closing
from decimal import Decimal
from inspect import isawaitable
from threading import Event, Thread, current_thread
from typing import Any, NoReturn

from msgspec.json import decode

from mockdynamo.capacity.charges import Receipt
from mockdynamo.clock import NEVER, SECOND
from mockdynamo.errors import THROTTLE_CODES, UserError
from mockdynamo.features.global_tables.replication import Replicator
from mockdynamo.features.triggers.documents import Outcome
from mockdynamo.features.triggers.mappings import Batch, SourceMapping
from mockdynamo.features.triggers.registry import Triggers
from mockdynamo.service import Service
from mockdynamo.testing.capture import Capture, Strength, capturing
from mockdynamo.testing.instance import Instance
from mockdynamo.testing.refusal import Refusal
from mockdynamo.testing.triggers.alarm import Alarm
from mockdynamo.testing.triggers.trigger import Invocation, LambdaContext, Trigger

_SECONDS_TO_FINISH = 5  # for a handler that is running when its MockDynamo closes
LATENESS = 30 * SECOND  # of a late delivery. It is under the least max_age, so it discards nothing by itself


class Worker:
    def __init__(self, instance: Instance, trigger: Trigger, mapping: SourceMapping) -> None:
        self.trigger = trigger
        self.mapping = mapping
        self.thread = Thread(target=self._run, name=f"the trigger of {mapping.definition}", daemon=True)
        self.has_stepped = Event()  # set after each delivery, and each look at the stream
        self.last_error: BaseException | None = None
        self.throttled_failures = 0  # among the mapping's failures in a row
        self._instance = instance
        self._service = instance.service
        self._history = trigger.history_in(instance)
        self._alarm = Alarm(instance.transport.waits, self.thread)
        self._loop = asyncio.Runner()  # one for all invocations, so that a handler can keep its clients
        self._has_met_throttle = False
        self._is_stopped = False
        self._is_paused = False
        self._wakes_at = NEVER
        self._horizon = 0  # the clock is sure to get this far

    def start(self) -> None:
        self._service.engine.meter.ledgers.append(self._look_for_throttles)
        self._service.engine.part(Replicator).expecting.listen(self._wake_sooner)
        self._instance.transport.waits.skipping_to.listen(self._look_ahead)
        self._instance.before_closing.callback(self._stop)
        self.thread.start()

    def reschedule(self) -> None:
        self._wakes_at = self._next_look()
        self._alarm.set(self._wakes_at)

    def discarded(self, failure_record: dict[str, Any]) -> None:
        self._history.discarded.append(failure_record)

    def pause(self) -> None:
        """It takes no more batches. If the handler is running, this waits for its end."""
        while True:
            with self._service.exclusive():
                self._is_paused = True
                self.reschedule()
                if not self.mapping.out or self.thread is current_thread():
                    return
                self.has_stepped.clear()
            self.has_stepped.wait()

    def resume(self) -> None:
        with self._service.exclusive():
            self._is_paused = False
            self.reschedule()

    def _next_look(self) -> int:
        if self._is_stopped or self._is_paused:
            return NEVER
        engine, mapping = self._service.engine, self.mapping
        if mapping.due != NEVER or mapping.out or self._service.trouble:
            return mapping.due
        # An expiry may be years off, so a simulated clock is not moved for its sake.
        change = engine.timers.next_change_to_items()
        if change > self._horizon and self._instance.transport.waits.are_simulated:
            arrival = engine.part(Replicator).next_arrivals().get((mapping.definition.region, mapping.definition.table))
            change = arrival.at if arrival else NEVER
        return min(change + mapping.poller.interval, NEVER)

    def _look_ahead(self, moment: int) -> None:
        if self._instance.current is self._instance:  # or else its handler's calls would reach a copy
            with self._service.exclusive():
                self._horizon = max(self._horizon, moment)
                self._wake_sooner()

    def _wake_sooner(self) -> None:
        if self._next_look() < self._wakes_at:
            self.reschedule()

    def _stop(self) -> None:
        with self._service.exclusive():
            self._is_stopped = True
            self.reschedule()
            self._alarm.ring()
        if self.thread is not current_thread():
            self.thread.join(_SECONDS_TO_FINISH)

    def _run(self) -> None:
        # A handler can fall due after the test's capture has ended, or with none, and must not reach AWS then.
        capture = Capture(
            find=lambda: Refusal(_refuse) if self._is_stopped else self._instance,
            find_region=lambda: self.mapping.definition.region,
            strength=Strength.STANDBY,
            takes_this_thread=lambda: current_thread() is self.thread,
        )
        with capturing(capture), closing(self._loop):
            if self._instance.befalls_delivery("slow_polling"):
                self.mapping.poller.interval *= 2
            while not self._is_stopped:
                self._alarm.sleep()
                try:
                    self._catch_up()
                    if batch := self._take():
                        self._deliver(batch)
                finally:
                    self.has_stepped.set()

    def _catch_up(self) -> None:
        engine = self._service.engine
        with self._service.exclusive():
            is_behind = engine.timers.next_change_to_items() <= engine.clock.now()
        if is_behind and not (self._is_stopped or self._is_paused):
            self._service.work()
            self._service.finish_jobs()

    def _take(self) -> Batch | None:
        with self._service.exclusive() as engine:
            self._is_stopped |= self not in workers_of(self._service)  # as after a reset
            if self._is_stopped or self._is_paused or (now := engine.clock.now()) < self.mapping.due:
                self.reschedule()
                return None
            engine.meter.settle()
            self._has_met_throttle = False
            if (batch := self.mapping.take(now)) and self._instance.befalls_delivery("late_delivery"):
                self.mapping.postpone(now + LATENESS)
                return None
            return batch

    def _deliver(self, batch: Batch) -> None:
        invocation, outcome = self._invoke(batch)
        if self._is_stopped:
            return
        with self._service.exclusive() as engine:
            self._history.invocations.append(invocation)
            self.last_error = invocation.error
            engine.meter.settle()
            if not self.mapping.poller.failures_in_a_row:
                self.throttled_failures = 0
            if self not in workers_of(self._service):
                return
            if not outcome.error and self._instance.befalls_delivery("repeated_delivery"):
                self.mapping.postpone(engine.clock.now())
            elif self.mapping.finish(batch, outcome, engine.clock.now()):
                self.throttled_failures += self._has_met_throttle

    def _invoke(self, batch: Batch) -> tuple[Invocation, Outcome]:
        definition, clock = self.mapping.definition, self._service.engine.clock
        invocation = Invocation(batch, (batch.taken_at - clock.started) / SECOND)
        try:
            result = self.trigger.handler(decode(batch.event), LambdaContext(definition, batch, clock))
            invocation.result = self._loop.run(_awaited(result)) if isawaitable(result) else result
            if clock.now() - batch.taken_at > definition.timeout * SECOND:
                raise TimeoutError(f"Task timed out after {definition.timeout:.2f} seconds")
            result = json.loads(json.dumps(invocation.result, default=_marshal))
        except BaseException as error:  # such as pytest.fail's, which must reach the test and not end this thread
            invocation.error = error
            return invocation, Outcome(request_id=batch.request_id, error=f"{type(error).__name__}: {error}")
        return invocation, Outcome(request_id=batch.request_id, result=result)

    def _look_for_throttles(self, receipts: list[Receipt]) -> None:
        """The handler's error cannot tell of them, since it may report a failure without raising."""
        if self.mapping.out:
            self._has_met_throttle |= any(each.error in THROTTLE_CODES or each.unprocessed for each in receipts)


def workers_of(service: Service) -> list[Worker]:
    drivers = [mapping.driver for mapping in list(service.engine.part(Triggers).mappings.values())]
    return [driver for driver in drivers if isinstance(driver, Worker)]


def is_in_a_handler(service: Service) -> bool:
    return any(worker.thread is current_thread() for worker in workers_of(service))


def _refuse() -> NoReturn:
    raise UserError("this handler's MockDynamo has closed, so its call was not sent")


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result


def _marshal(value: object) -> float:
    """As Lambda's Python runtime does."""
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(f"Unable to marshal response: Object of type {type(value).__name__} is not JSON serializable")
