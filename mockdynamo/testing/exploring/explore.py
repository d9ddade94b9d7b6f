"""The entry: a fresh copy of the data for each run, and the verdict."""

import asyncio
import random
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from mockdynamo.clock import SECOND, nanoseconds, to_datetime
from mockdynamo.errors import UserError
from mockdynamo.features.faults.injection import Faults
from mockdynamo.features.global_tables.replication import Replicator
from mockdynamo.features.s3.buckets import inherit_buckets
from mockdynamo.features.triggers.registry import Triggers
from mockdynamo.settings import Settings
from mockdynamo.testing.capture import refresh_gateway
from mockdynamo.testing.exploring.deliveries import Deliveries
from mockdynamo.testing.exploring.faults import KINDS, LONGEST_LAG, Server, parse_kinds
from mockdynamo.testing.exploring.record import Guide
from mockdynamo.testing.exploring.run import Run
from mockdynamo.testing.exploring.search import Outcome, Search, shrink
from mockdynamo.testing.exploring.timeline import timeline
from mockdynamo.testing.instance import Instance
from mockdynamo.testing.together import run_to_its_end, run_together
from mockdynamo.testing.triggers.starting import inherit_triggers, triggers_paused
from mockdynamo.testing.triggers.worker import workers_of

_NO_DEPARTURES = "0"
_PLAN = re.compile(r"\d[\w.>]*(,\d[\w.>]*)*")
_NOT_FAILURES = ("KeyboardInterrupt", "SystemExit", "Skipped", "SkipTest", "XFailed", "Exit")  # pytest's, by name


class Counterexample(AssertionError):
    """A run of `explore` failed. The text is its timeline, and `replay` runs it again."""

    def __init__(self, message: str, replay: str = _NO_DEPARTURES) -> None:
        super().__init__(message)
        self.replay = replay


@dataclass(frozen=True)
class Exploration:
    runs: int
    exhausted: bool  # every distinct order was tried


def explore(
    original: Instance, scenario: Callable[[], Any], runs: int, faults: str | Iterable[str], replay: str | None
) -> Exploration:
    __tracebackhide__ = True  # for pytest
    kinds, original = parse_kinds(faults), original.current
    _check(original, scenario, runs, replay)
    if replay is not None:
        kinds = frozenset(KINDS)  # a plan takes only the faults that it names
    with triggers_paused(original), closing(_Stage(original, scenario, kinds)) as stage:
        if replay is not None:
            return _replay(stage, replay)
        search, done = Search(stage.play, stage.seed), 0
        for done, outcome in enumerate(search.outcomes(runs), 1):
            if outcome.error:
                failure = shrink(outcome, stage.play, stage.seed)
                raise _counterexample(failure, stage, f"Run {done} failed") from failure.error
        return Exploration(done, search.is_exhausted)


def _check(original: Instance, scenario: object, runs: object, replay: object) -> None:
    if original.transport.meddler:
        raise UserError("explore cannot be called from within a scenario")
    if len(workers_of(original.service)) < len(original.service.engine.part(Triggers).mappings):
        raise UserError("explore cannot run the triggers that go to lambda_url: give each a handler, or unset it")
    if not callable(scenario):
        raise UserError(f"explore takes a function, which it calls for each run, and was given {scenario!r}")
    if type(runs) is not int or runs < 1:
        raise UserError(f"runs must be a whole number, 1 or more, not {runs!r}")
    if replay is not None and not (isinstance(replay, str) and _PLAN.fullmatch(replay)):
        raise UserError(f"replay takes the string that a Counterexample gave, not {replay!r}")


def _replay(stage: "_Stage", replay: str) -> Exploration:
    __tracebackhide__ = True
    plan = [] if replay == _NO_DEPARTURES else replay.split(",")
    outcome = stage.play(Guide(plan))
    if outcome.error:
        raise _counterexample(outcome, stage, "The replay failed") from outcome.error
    return Exploration(1, False)


def _counterexample(failure: Outcome, stage: "_Stage", lead: str) -> Counterexample:
    record, replay = failure.record, ",".join(failure.record.taken) or _NO_DEPARTURES
    error = ": ".join(filter(None, [type(failure.error).__name__, str(failure.error).partition("\n")[0]]))
    lines = [f"{lead} with {error}", "", timeline(record.steps, stage.now), ""]
    lines.append(f'To run it again: dynamo.explore(scenario, replay="{replay}")')
    if not record.was_in_control:
        lines.append("A plain lock, a timeout, a slow worker or the outside world had a say, so a replay may differ.")
    return Counterexample("\n".join(lines), replay)


class _Stage:
    """The data, the time and the injected faults as they stood. Runs play on copies, so the original stays as it is."""

    def __init__(self, original: Instance, scenario: Callable[[], Any], faults: frozenset[str]) -> None:
        self._original, self._scenario, self._faults = original, scenario, faults
        self._is_first_run = True  # that one is the test's cost. How many follow says nothing of what the code costs
        with original.service.exclusive() as engine:
            settings, self._snapshot = engine.settings, engine.prepare_snapshot(engine.database.image())
            self._injected = list(map(copy, engine.part(Faults).waiting))
            self._cut_off = engine.part(Replicator).cut_off
            self.now, started = engine.clock.now(), engine.clock.started
        self.seed, self._read_lag = settings.seed, nanoseconds(settings.read_lag)
        self._settings = replace(
            settings,
            in_memory=True,
            port=0,
            tables=None,
            clock="simulated",
            clock_start=to_datetime(started),
            request_latency=settings.request_latency or Settings().request_latency,  # or no two calls could overlap
            read_lag=max(settings.read_lag, LONGEST_LAG / SECOND if "stale_read" in faults else 0),
        )

    def play(self, guide: Guide) -> Outcome:
        if asyncio._get_running_loop():  # the test is async, and a scenario cannot run a loop within its loop
            outcome: Outcome = run_together([lambda: self.play(guide)])[0]
            return outcome
        with self._copy() as instance, _seeded_random(self.seed):
            server = Server(instance.service, self._read_lag)
            run = Run(instance.service, instance.transport.waits, server, self._faults, guide)
            with _directed_by(run, instance):
                inherit_triggers(instance, self._original)
                error = self._error_of_scenario()
                run.let_the_rest_finish()
        return Outcome(run.record, error)

    def close(self) -> None:
        self._snapshot.close()

    def _error_of_scenario(self) -> BaseException | None:
        __tracebackhide__ = True
        try:
            run_to_its_end(self._scenario)
        except BaseException as error:
            if type(error).__name__ in _NOT_FAILURES:
                raise
            return error
        return None

    @contextmanager
    def _copy(self) -> Iterator[Instance]:
        with ExitStack() as undo:
            instance = Instance(self._settings, is_watched=self._is_first_run)
            self._is_first_run = False
            undo.callback(instance.close)
            with instance.service.exclusive() as engine:
                engine.clock.advance(self.now - engine.clock.now())
                inherit_buckets(engine, self._original.service.engine)
                engine.replace_data(self._snapshot)
                for fault in self._injected:
                    engine.part(Faults).add(copy(fault))
                engine.part(Replicator).set_cut_off(self._cut_off, self.now)
            undo.callback(refresh_gateway)
            undo.enter_context(self._original.replaced_by(lambda: instance))
            refresh_gateway()
            yield instance


@contextmanager
def _directed_by(run: Run, instance: Instance) -> Iterator[None]:
    transport, scheduler = instance.transport, instance.transport.waits.scheduler
    transport.meddler, transport.waits.skips_sleeps_of = run.meddle, run.skips_sleeps_of
    instance.befalls_delivery = Deliveries(run).befalls
    usual, scheduler.chooser = scheduler.chooser, run.order
    try:
        yield
    finally:
        run.is_over, scheduler.chooser = True, usual


@contextmanager
def _seeded_random(seed: int) -> Iterator[None]:
    """So that the scenario's own jitter is the same in a replay."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
