"""The one door: a request's bytes in, a reply's bytes out, under one lock and in one transaction."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import RLock
from typing import Any

from msgspec.json import decode, encode

from mockdynamo import errors
from mockdynamo.advice.targets import NOT_TOLD_BY_A_CHARGE, targets_of
from mockdynamo.capacity.charges import Receipt
from mockdynamo.clock import NEVER, SECOND, real_time
from mockdynamo.core.call import Call
from mockdynamo.core.engine import Engine
from mockdynamo.core.jobs import Job, Unfinished
from mockdynamo.core.operations import OPERATIONS, Operation, control
from mockdynamo.declared import DeclaredTables
from mockdynamo.errors import ServiceError, StorageFailed, UserError
from mockdynamo.limits import DEFAULT_REGION
from mockdynamo.protocol import floods
from mockdynamo.protocol.arns import bare_name
from mockdynamo.protocol.identity import answer_untargeted
from mockdynamo.protocol.replies import Response, error_response
from mockdynamo.protocol.requests import Request
from mockdynamo.settings import Settings

log = logging.getLogger("mockdynamo")

FEATURES = (
    "autoscaling",
    "backups",
    "cloudwatch",
    "cloudwatch.insights",
    "faults",
    "s3",  # before global_tables, since a bulk put keeps its table from getting a replica
    "global_tables",
    "growth",
    "kinesis",
    "partiql",
    "streams",
    "tags_and_policies",
    "triggers",
    "ttl",
    "vectors",
)

_PACKAGES = ["dynamodb", *(f"features.{name}" for name in FEATURES), "controls"]
_PARTS = [part for name in _PACKAGES for part in getattr(import_module(f"mockdynamo.{name}"), "PARTS", ())]

_RETRY_STORAGE_AFTER = SECOND  # of real time. Each failure costs a reload.
_JUMP_SLICE = SECOND // 50  # of real time
JOB_TURN = SECOND // 100  # of real time, in a server. Slices that share a commit write the pages that they share once.


class Service:
    def __init__(self, settings: Settings) -> None:
        self._lock = RLock()
        self.trouble: str | None = None  # why the database cannot be written, while it cannot
        self._retry_at = 0
        self._shared_region = (settings.region or DEFAULT_REGION) if settings.shared_db else None
        self._declared = DeclaredTables(settings)
        self._is_closed = False
        self.engine = Engine(settings, _PARTS)
        self.engine.errands.reenter = self._reenter
        self.engine.exclusive = self.exclusive
        try:
            self.create_declared_tables()
        except UserError:
            self.close()
            raise

    def handle(self, request: Request) -> Response:
        """Answer a request, first finishing any job that it needs."""
        while (response := self.attempt(request)) is None:
            pass
        if self.engine.jobs.queue:
            self.work()  # no other thread does, when the core runs inside a test
        return self.complete(response) if response.later else response

    def complete(self, response: Response) -> Response:
        """Make the body that a control left for later. It takes no lock, so any thread may."""
        assert response.later
        try:
            return Response(200, encode(response.later()), response.content_type)
        except Exception as error:
            return error_response(_as_refusal(error), response.content_type)

    def attempt(self, request: Request, may_pause: bool = False) -> Response | None:
        """Answer a request. Or do one slice of a job that it needs, and give None: it is to be attempted again.

        With `may_pause`, a jump that the request makes may be left paused, for `work` to go on with.
        """
        found, metered = OPERATIONS.get(request.target), request.metered
        if metered and len(request.body) > floods.HARMLESS_BYTES:
            try:
                floods.check_body(request.body)
            except ServiceError as error:
                return error_response(error)
        if found is None or (metered and found.api is control):
            return answer_untargeted(request.target, request.body)

        engine, region = self.engine, self._shared_region or request.region
        with self._lock:
            now = engine.now()
            if now >= engine.timers.earliest and (failure := self._run_timers(now)):
                return failure
            receipt = Receipt(
                now,
                found.name,
                region,
                [],
                found.traits,
                request.id,
                request.caller,
                hash(request.sender),
                request.is_retry,
            )
            lag = engine.read_lag.duration if request.lag is None else request.lag
            call = Call(engine, request, region, now, receipt, metered, lag if metered else 0)
            if metered and engine.interceptors:
                offered = [intercept(request, receipt) for intercept in engine.interceptors.copy()]
                call.interceptors = [interceptor for interceptor in offered if interceptor]
            try:
                response = self._run(found, call)
            except Unfinished as unfinished:
                failure = self._work(unfinished.job, JOB_TURN if may_pause else 0)
                return None if self.trouble and unfinished.job.can_be_late else failure
            except Exception as error:
                if not (isinstance(error, ServiceError) and error.is_charged):
                    call.refund()
                response = error_response(self._recover(error), found.api.content_type)
            response.request_id = request.id

            if metered:
                self._finish(found, call, response)
            elif found.api is control:  # it may have moved the clock
                pause_by = real_time() + _JUMP_SLICE if may_pause else NEVER
                return self._run_timers(engine.clock.now(), pause_by) or response
            return response

    def work(self, duration: int = 0) -> Response | None:
        """Do what is due, and one slice of a job or as many as fill `duration`. Gives a reply only if that fails."""
        with self._lock:
            if trouble := self._fresh_trouble():
                return error_response(StorageFailed(trouble))
            return self._work(None, duration)

    def begin_catching_up(self) -> None:
        """What is due in a database that was just loaded is like a jump: it may pause, for `work` to go on with."""
        with self._lock:
            self._run_timers(self.engine.loaded_at - 1)  # a pause among these would put the requests' time back
            self._run_timers(self.engine.clock.now(), real_time() + _JUMP_SLICE)

    def finish_jobs(self) -> None:
        """Unless the database cannot be written."""
        while self.engine.jobs.queue and self.work() is None:
            pass

    def region_for(self, region: str) -> str:
        """The region whose tables a request to this one meets."""
        return self._shared_region or region

    def follow_real_time(self) -> None:
        """For a client whose waits the simulated clock cannot see."""
        if self.engine.settings.clock == "simulated":
            with self._lock:
                self.engine.clock.follow_real_time()

    def slept(self, duration: int, since: int) -> None:
        """A client's wait is over. In a test, each request ends with one."""
        with self._lock:
            self.engine.clock.slept(duration, since)

    def set_up(self, target: str, region: str, request: dict[str, Any]) -> Any:
        """An unmetered call with plain values, for Python callers. A refusal is a UserError."""
        response = self.handle(Request(target, region, encode(request), metered=False))
        reply = decode(response.body)
        if response.error:
            raise UserError(reply.get("message") or reply.get("Message"))
        return reply

    @contextmanager
    def exclusive(self) -> Iterator[Engine]:
        """The engine, with no request running."""
        with self._lock:
            try:
                yield self.engine
                self._commit_if_written()
            except sqlite3.Error as error:
                raise UserError(self._recover(error).message) from None

    @contextmanager
    def up_to_date(self) -> Iterator[Engine]:
        """The same, once what is due has happened."""
        with self.exclusive() as engine:
            if (now := engine.clock.now()) >= engine.timers.earliest:
                self._run_timers(now)
            yield engine

    def reset(self) -> None:
        with self.exclusive() as engine:
            engine.reset()
            self.create_declared_tables()

    def close(self) -> None:
        with self._lock, suppress(sqlite3.Error):
            self._is_closed = True
            self.engine.close()

    def _reenter(self, action: Callable[[int], object]) -> None:
        """For an errand's thread, when its work is done."""
        with self._lock:
            if self._is_closed:
                return
            try:
                action(self.engine.now())
                self.engine.commit()
            except Exception as error:
                self._recover(error)
            self.work()

    def _run(self, found: Operation, call: Call) -> Response:
        call.members = members = found.parse(call.request.body)
        if call.interceptors:
            named = getattr(members, "table_name", None)
            call.meet_table(named and bare_name(named))
        if callable(result := found.handler(call, members)):
            self.engine.commit()
            return Response(200, b"", found.api.content_type, later=result)
        reply = encode(result)
        self.engine.commit()
        for interceptor in call.interceptors:
            if error := interceptor.lost_reply():
                return error_response(error, found.api.content_type)
        partial = call.receipt.unprocessed > 0
        return Response(200, reply, found.api.content_type, partial=partial, request_id=call.request.id)

    def _finish(self, found: Operation, call: Call, response: Response) -> None:
        """Hand in the receipt of a metered request, and let its time pass."""
        engine, receipt = self.engine, call.receipt
        receipt.error = response.error
        if call.interceptors:
            receipt.added_latency = sum(interceptor.latency() for interceptor in call.interceptors)
        if found.api.counts_as_usage:
            if (not receipt.charges or found.name in NOT_TOLD_BY_A_CHARGE) and call.members is not None:
                receipt.targets = targets_of(found.name, call.region, call.members)
            engine.meter.record(receipt)
        usual_latency = 0 if call.request.is_one_of_many else engine.clock.finish_request()
        if latency := usual_latency + receipt.added_latency:
            if engine.settings.clock != "simulated":
                response.delay = latency / SECOND / engine.settings.clock_speed
            elif call.request.sender_waits:
                response.latency = latency
            else:
                engine.clock.advance(latency)

    def _run_timers(self, now: int, pause_by: int = NEVER) -> Response | None:
        """Gives a reply only if they met a bug. On a full disk they wait, and requests go on without them."""
        if self._fresh_trouble():
            return None
        try:
            self.engine.timers.run(now, pause_by)
            self.engine.commit()
        except Exception as error:
            if not isinstance(failure := self._recover(error), StorageFailed):
                return error_response(failure)
        return None

    def _work(self, towards: Job | None, duration: int) -> Response | None:
        engine = self.engine
        try:
            engine.timers.run(engine.clock.now(), real_time() + _JUMP_SLICE if engine.timers.paused_at else NEVER)
            stop_by = real_time() + duration
            while engine.jobs.step(towards) and duration and real_time() < stop_by:
                pass
            engine.database.keep_checkpoints_short(bool(engine.jobs.queue or engine.timers.paused_at))
            if self.trouble:
                engine.save_time()
            self._commit_if_written()
        except Exception as error:
            return error_response(self._recover(error))
        self._set_trouble(None)
        return None

    def _commit_if_written(self) -> None:
        """Any commit may save the time, and an idle server is to leave the disk alone."""
        if self.engine.has_to_commit:
            self.engine.commit()

    def _recover(self, error: Exception) -> ServiceError:
        """Undo what the request had changed, and say what went wrong."""
        if self.engine.database.connection.in_transaction or isinstance(error, sqlite3.Error):
            with suppress(sqlite3.Error):
                self.engine.roll_back()
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.IntegrityError):
            trouble = f"The database {self.engine.database.path or 'in memory'} failed: {error}."
            self._set_trouble(trouble)
            return StorageFailed(f"{trouble} Nothing was changed.")
        return _as_refusal(error)

    def _fresh_trouble(self) -> str | None:
        """The trouble, while it is too soon to try the database again."""
        return self.trouble if real_time() < self._retry_at else None

    def _set_trouble(self, trouble: str | None) -> None:
        if trouble and trouble != self.trouble:
            log.error("%s Writes, expiry and jobs wait until it can be written again.", trouble)
        self.trouble = trouble
        self.engine.jobs.are_stuck = trouble is not None
        self._retry_at = real_time() + _RETRY_STORAGE_AFTER

    def create_declared_tables(self) -> None:
        """Those of the `tables` setting that are missing."""

        def exists(region: str, name: str) -> bool:
            return self.engine.catalogue.find(self.region_for(region), name) is not None

        self._declared.create(self.set_up, exists)
        with self.exclusive() as engine:
            self._declared.start_triggers(engine, self._shared_region)


def _as_refusal(error: Exception) -> ServiceError:
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, UserError):
        return errors.ValidationError(str(error))
    log.error("A request met a bug in mockdynamo, and changed nothing", exc_info=error)
    return errors.InternalServerError("Internal server error")
