"""A table at work: its definition compiled to key layouts, lanes, and the entries that an item gives rise to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import Enum, auto
from operator import itemgetter
from typing import Any

from msgspec import Struct
from msgspec.json import encode

from mockdynamo.capacity.charges import VectorCharge
from mockdynamo.capacity.lanes import Kind, Lane, Limits
from mockdynamo.protocol.replies import Reply
from mockdynamo.schema.definitions import IndexDefinition, TableDefinition
from mockdynamo.schema.keys import SPACE_BYTES, KeyLayout
from mockdynamo.storage.rows import Rows, Totals
from mockdynamo.values import Item
from mockdynamo.values.items import check_size, measure_item

LimitsOf = Callable[[int, Kind], Limits]
TotalsOf = Callable[[int], Totals]


class Entry(Struct, gc=False):
    key: bytes
    size: int
    item: Item  # as projected


class Version(Struct, gc=False):
    """An item as it is or will be stored, with its entry in each of `Table.derived`."""

    item: Item
    size: int
    entries: list[Entry | None]


def add_change(rows: Rows, totals: Totals, old: Entry | Version | None, new: Entry | Version | None) -> None:
    if old is None:
        if new:
            rows.add_to(totals, 1, new.size)
    elif new is None:
        rows.add_to(totals, -1, -old.size)
    elif new.size != old.size:
        rows.add_to(totals, 0, new.size - old.size)


class Source(Enum):
    """Who makes a change."""

    CLIENT = auto()
    SET_UP = auto()  # `load` and the unmetered calls, whose changes show at once
    SERVICE = auto()  # DynamoDB itself, as when an item expires
    REPLICA = auto()  # it was made in another region, and has now arrived


Watcher = Callable[[bytes, Version | None, Version | None, Source, int], None]  # key, old, new, source and moment


class DerivedIndex(ABC):
    """Entries that the write path keeps in step with a table's items: a secondary index, or a feature's own."""

    space: int
    totals: Totals
    is_partial = False  # its entries have bodies of their own, and do not just point at their items

    @abstractmethod
    def entry(self, item: Item, size: int, table_key: bytes) -> Entry | None:
        """None for an item that it leaves out."""

    def replace_entry(self, rows: Rows, item_id: int, before: Entry | None, after: Entry | None) -> None:
        moved = before is None or after is None or before.key != after.key
        add_change(rows, self.totals, before, after)
        if before and moved:
            rows.delete_entry(before.key)
        if after:
            if not self.is_partial:
                if moved:
                    rows.put_pointer(after.key, item_id)
            elif before != after:
                rows.put_entry(after.key, item_id, after.size, encode(after.item))


class Billing(ABC):
    """How a feature changes what a table's items cost."""

    @abstractmethod
    def size(self, item: Item, size: int) -> int:
        """What reading or writing an item of this size is charged for."""

    @abstractmethod
    def charges(self, old: Version | None, new: Version | None) -> Iterable[VectorCharge]:
        """What a change costs besides units."""


class View:
    """What can be read, and has capacity: a table or an index."""

    source = "items"

    def __init__(
        self, table: TableDefinition, index: IndexDefinition | None, limits_of: LimitsOf, totals_of: TotalsOf
    ) -> None:
        own = index or table
        self.name = own.name
        self.space = own.space
        self.keys = KeyLayout(own.space, own.key)
        self.totals = totals_of(own.space)
        self.billing: Billing | None = None
        payer = table.space if index and index.is_local else own.space
        self.reads = Lane(table, index, self.keys, limits_of(payer, "read"))
        self.writes = Lane(table, index, self.keys, limits_of(payer, "write"))
        self.cursor_names = tuple(dict.fromkeys(a.name for a in own.key.attributes + table.key.attributes))


class Index(View, DerivedIndex):
    def __init__(
        self, table: TableDefinition, index: IndexDefinition, limits_of: LimitsOf, totals_of: TotalsOf
    ) -> None:
        super().__init__(table, index, limits_of, totals_of)
        self.definition = index
        self.position = table.indexes.index(index)  # among a version's entries
        self.is_partial = index.projection_type != "ALL"
        self.source = "entries" if self.is_partial else "pointers"
        self.projected = tuple(dict.fromkeys(self.cursor_names + index.non_key_attributes))
        self._key_values = itemgetter(*self.keys.names)
        self._latest: tuple[object, bytes | None] = (None, None)  # key values, and their encoding

    def entry_key(self, item: Item, table_key: bytes) -> bytes | None:
        """A write asks for an item's old key and its new one in turn. Mostly they are the same, and encoded once."""
        try:
            values = self._key_values(item)
        except KeyError:
            return None
        if values != self._latest[0]:
            self._latest = values, self.keys.encode(item)
        return (key := self._latest[1]) and key + table_key[SPACE_BYTES:]

    def entry(self, item: Item, size: int, table_key: bytes) -> Entry | None:
        if (key := self.entry_key(item, table_key)) is None:
            return None
        if self.is_partial:
            item = {name: item[name] for name in self.projected if name in item}
            size = measure_item(item)
        return Entry(key, size, item)

    def holds(self, attributes: frozenset[str]) -> bool:
        return not self.is_partial or attributes.issubset(self.projected)


class Table(View):
    """Made anew whenever its definition changes. What outlasts that comes from `limits_of` and `totals_of`."""

    def __init__(self, definition: TableDefinition, limits_of: LimitsOf, totals_of: TotalsOf) -> None:
        super().__init__(definition, None, limits_of, totals_of)
        self.definition = definition
        self.indexes = {i.name: Index(definition, i, limits_of, totals_of) for i in definition.indexes}
        self.local_indexes = [index for index in self.indexes.values() if index.definition.is_local]
        self.derived: list[DerivedIndex] = [*self.indexes.values()]  # features add their hidden ones after these
        self.awaited_spaces: list[int] = []  # those of them that every request waits for, while a job fills them
        self.checks: list[Callable[[Version, Item | None], None]] = []  # each may refuse a `checked_version`
        self.watchers: list[Watcher] = []  # told of each item that changes
        self.rewrite_watchers: list[Watcher] = []  # told of each write that leaves its item as it was
        self.gate: Callable[[Any, Table], None] | None = None  # given each `Call` that looks it up; it may refuse
        self.describers: list[Callable[[Reply, int], None]] = []  # each adds to its description, as of a moment
        self.history_kept: tuple[int, int] | None = None  # if its history is kept: since when, and for how long
        self.is_serving = definition.status not in ("CREATING", "DELETING")

    def version(self, item: Item, size: int, key: bytes) -> Version:
        entries = []
        for index in self.derived:
            entries.append(index.entry(item, size, key))
        return Version(item, size, entries)

    def checked_version(self, item: Item, size: int, key: bytes, before: Item | None = None) -> Version:
        """A version that is fit to store. `before` is the item that an update started from."""
        version = self.version(item, size, key)
        largest_local = 0
        for index in self.indexes.values():
            if (entry := version.entries[index.position]) is None:
                index.keys.check_indexable(item, index.name, before)
            elif index.definition.is_local:
                largest_local = max(largest_local, entry.size)
        for check in self.checks:
            check(version, before)
        check_size(size + largest_local, updating=before is not None)
        return version
