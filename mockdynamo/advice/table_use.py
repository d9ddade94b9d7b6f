"""The usage ledger, sorted by table and set against time."""

from collections import defaultdict

from msgspec import Struct

from mockdynamo.advice.costs import Tariff, tariff
from mockdynamo.advice.keys import HotKey, hot_keys
from mockdynamo.advice.sizing import Round, window
from mockdynamo.capacity.demand import Demand
from mockdynamo.capacity.heat import Heat
from mockdynamo.capacity.usage import Account, Usage
from mockdynamo.core.engine import Engine

BRIEF_SECONDS = 10

_SLOWED_SHARE = 0.01  # of the demand, sent again
_NOTABLE_SHARE = 0.02
_KEYS_LISTED = 10


class Pricing(Struct, frozen=True):
    """What turns the half units seen on one table into dollars a month on demand."""

    tariffs: dict[str, Tariff]
    runs_a_second: float

    def monthly(self, kind: str, half_units: float) -> float:
        return half_units / 2 * self.runs_a_second * self.tariffs[kind].on_demand


class TableUse:
    """One table's accounts, and the traffic on each capacity that it has."""

    def __init__(self, engine: Engine, accounts: list[Account], scale: float) -> None:
        last = accounts[-1].lane.table
        self.region, self.name = last.region, last.name
        self.accounts = accounts
        self.table = engine.catalogue.find(self.region, self.name)  # None once it is deleted
        demands = {account.lane.payer: account.demand for account in accounts}
        views = [self.table, *self.table.indexes.values()] if self.table else []
        self.lanes = {lane.payer: lane for view in views for lane in (view.reads, view.writes)}
        self.provisioned = {name: lane.limits.rate.provisioned for name, lane in self.lanes.items()}
        self.window = window(demands.values())
        self.traffic = {name: Round(demands.get(name) or Demand(), self.window) for name in self.lanes | demands}
        self.table_class = (self.table.definition if self.table else last).table_class
        tariffs = {kind: tariff(engine.settings.prices, kind, self.table_class) for kind in ("read", "write")}
        self.pricing = Pricing(tariffs, scale / self.window.seconds)

    @property
    def is_brief(self) -> bool:
        """There is too little traffic to size or price."""
        return self.window.seconds < BRIEF_SECONDS

    @property
    def was_slowed(self) -> bool:
        """Its client waited for capacity and tried again, and so asked for less a second than it would have."""
        ran_out = any(not injected for account in self.accounts for _, injected in account.causes)
        return ran_out and any(
            account.resent + account.repeated >= account.demanded() * _SLOWED_SHARE for account in self.accounts
        )


def accounts_by_table(usage: Usage) -> dict[tuple[str, str], list[Account]]:
    tables = defaultdict(list)
    for name, account in usage.accounts.items():
        tables[name.region, name.table].append(account)
    return tables


def table_uses(engine: Engine, usage: Usage, scale: float) -> list[TableUse]:
    return [TableUse(engine, accounts, scale) for _, accounts in sorted(accounts_by_table(usage).items())]


def busiest_keys(usage: Usage, tables: list[TableUse], scale: float) -> list[HotKey]:
    """Those of these tables that came nearest to a partition's ceiling, each in its own busiest second."""
    lanes = {account.lane.name for table in tables for account in table.accounts}

    def peak(heat: Heat) -> float:
        """A key that was asked for once says nothing."""
        is_telling = heat.charge.lane.name in lanes and heat.half_units > heat.charge.half_units
        return heat.peak / 2 * scale if is_telling else 0

    return hot_keys(usage, peak, _NOTABLE_SHARE)[:_KEYS_LISTED]
