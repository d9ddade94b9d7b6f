"""The one write path: plan, charge, apply. Every way of writing only arranges these three.

`plan` changes nothing. From the old and the new version of an item follow its cost, its index entries, its
history and what the table's watchers are told, so no operation can forget one of them.
"""

from contextlib import suppress

from msgspec import Struct
from msgspec.json import decode, encode

from mockdynamo import limits
from mockdynamo.capacity.charges import Charge, write_charge
from mockdynamo.capacity.units import STRONG
from mockdynamo.core.engine import Engine
from mockdynamo.core.views import Index, Source, Table, Version, add_change
from mockdynamo.errors import ConditionalCheckFailed, ItemCollectionSizeLimitExceeded, ValidationError
from mockdynamo.expressions import Condition
from mockdynamo.expressions import Update as Actions
from mockdynamo.schema.keys import SPACE_BYTES
from mockdynamo.schema.ranges import prefixed
from mockdynamo.values import Item
from mockdynamo.values.items import check_size, measure_item, measure_names, measure_values


class Write(Struct, gc=False):
    table: Table
    key: bytes

    def outcome(self, old: Version | None) -> Version | None:
        raise NotImplementedError


class Put(Write):
    version: Version
    condition: Condition | None = None

    def outcome(self, old: Version | None) -> Version | None:
        return self.version


class Update(Write):
    key_attributes: Item
    actions: Actions | None
    condition: Condition | None = None

    def outcome(self, old: Version | None) -> Version | None:
        before = old.item if old else self.key_attributes
        item, size = before, old.size if old else measure_item(before)
        if self.actions:
            item = self.actions.apply(before)
            if old is None and not self.actions.compiled.creates:
                return None
            size += _growth(before, item, self.actions.attributes)
        return self.table.checked_version(item, size, self.key, before)


class Delete(Write):
    condition: Condition | None = None

    def outcome(self, old: Version | None) -> Version | None:
        return None


class Check(Write):
    condition: Condition | None = None

    def outcome(self, old: Version | None) -> Version | None:
        return old


AnyWrite = Put | Update | Delete | Check


def put(table: Table, item: Item, size: int, condition: Condition | None = None) -> Put:
    """`item` is canonical, and `size` is what the walk gave."""
    key = table.keys.of_item(item)
    return Put(table, key, table.checked_version(item, size, key), condition)


def update(table: Table, key: Item, actions: Actions | None, condition: Condition | None = None) -> Update:
    encoded = table.keys.of_key(key)
    if actions:
        table.keys.check_unchanged(actions.attributes)
        check_size(actions.assigned_size, updating=True)
    return Update(table, encoded, key, actions, condition)


class Change(Struct, gc=False):
    write: AnyWrite
    stored: tuple[int, int, bytes] | None  # the old row: id, size, body
    old: Version | None
    new: Version | None  # the old version again, if the condition failed
    failed: bool = False

    @property
    def size(self) -> int:
        """The bytes that the table is charged for. A failed condition pays as if the item had been written."""
        old, new = self.old, self.new
        if self.failed and old:
            with suppress(ValidationError):  # an update may fit only the items that meet its condition
                new = self.write.outcome(old)
        if billing := self.write.table.billing:
            return max((billing.size(each.item, each.size) for each in (old, new) if each), default=0)
        old_size = old.size if old else 0
        return new.size if new and new.size > old_size else old_size


class _Undecoded(Version):
    """An old version whose item is seldom asked for: a plain put or delete needs only its size.

    It stands only where nothing would notice a write that leaves the item as it was. So it is not compared with the new
    version either, which would take longer than writing.
    """

    body: bytes

    @property  # type: ignore[misc]
    def item(self) -> Item:  # type: ignore[override]
        item: Item = decode(self.body)
        return item


def plan(engine: Engine, write: AnyWrite) -> Change:
    table = write.table
    stored = engine.rows.item(write.key)
    if stored is None:
        old = None
    elif table.derived or table.watchers or table.history_kept or write.condition or isinstance(write, Update):
        old = table.version(decode(stored[2]), stored[1], write.key)
    else:
        old = _Undecoded({}, stored[1], [], stored[2])
    if write.condition and not write.condition.test(old.item if old else {}):
        return Change(write, stored, old, old, failed=True)
    change = Change(write, stored, old, write.outcome(old))
    if table.local_indexes and change.new and (growth := _weight(table, change.new) - _weight(table, old)) > 0:
        room = limits.ITEM_COLLECTION_BYTES - growth
        if collection_size(engine, table, write.key, exact_above=room) > room:
            raise ItemCollectionSizeLimitExceeded("Collection size exceeded.")
    return change


def charges(change: Change, consistency: int = STRONG) -> list[Charge]:
    """The table's charge comes first. Index writes cost the same inside a transaction as outside."""
    table, size = change.write.table, change.size
    owed = [write_charge(table.writes, change.write.key, size, consistency)]
    if change.failed:
        owed[0].error = ConditionalCheckFailed.code
    old, new = change.old, change.new
    for index in table.indexes.values():
        before = old.entries[index.position] if old else None
        after = new.entries[index.position] if new else None
        if before and after and before.key == after.key:
            if before.item == after.item:
                continue
            after = before if before.size > after.size else after  # one write, of the larger
            before = None
        if before:
            owed.append(write_charge(index.writes, before.key, before.size))
        if after:
            owed.append(write_charge(index.writes, after.key, after.size))
    return owed


def apply(engine: Engine, change: Change, now: int, source: Source) -> None:
    old, new, stored = change.old, change.new, change.stored
    if old is new or (type(old) is Version and new and old.size == new.size and old.item == new.item):
        if not (change.failed or isinstance(change.write, Check)):
            for watcher in change.write.table.rewrite_watchers:
                watcher(change.write.key, old, new, source, now)
        return
    table, key, rows, jobs = change.write.table, change.write.key, engine.rows, engine.jobs
    lags = engine.read_lag.duration > 0 and source is Source.CLIENT

    rows.begin()
    item_id = stored[0] if stored else 0
    if new is None:
        rows.delete_item(key, item_id)
    elif stored:
        rows.update_item(key, item_id, new.size, encode(new.item))
    else:
        item_id = rows.insert_item(key, new.size, encode(new.item))

    totals, size_before = table.totals, table.totals.size
    add_change(rows, totals, old, new)
    if totals.size // limits.PARTITION_BYTES > size_before // limits.PARTITION_BYTES:
        engine.catalogue.tune(table, now)

    for position, index in enumerate(table.derived):
        before = old.entries[position] if old else None
        after = new.entries[position] if new else None
        if before is after or (jobs.queue and jobs.has_yet_to_index(index.space, key)):
            continue
        index.replace_entry(rows, item_id, before, after)
        if lags and isinstance(index, Index):
            engine.read_lag.note_entry(before, after, now)

    if lags:
        engine.read_lag.note_item(key, stored, now)
    if table.history_kept or (jobs.queue and jobs.need_history(table.space)):
        engine.history.record(now, key, *(stored[1:] if stored else ()))
    for watcher in table.watchers:
        watcher(key, old, new, source, now)


def collection_size(engine: Engine, table: Table, key: bytes, exact_above: int) -> int:
    """The bytes under one partition key, local indexes included; or a bound on them, if that is low enough."""
    views = [table, *table.local_indexes]
    if (bound := sum(view.totals.size for view in views)) <= exact_above:
        return bound
    collection = table.keys.collection_prefix(key)[SPACE_BYTES:]
    return sum(engine.rows.size(view.source, prefixed(view.keys.prefix + collection)) for view in views)


def _growth(before: Item, after: Item, touched: frozenset[str]) -> int:
    size, gone, come = 0, [], []
    for name in touched:
        if old := before.get(name):
            gone.append(old)
        if new := after.get(name):
            come.append(new)
        if new and not old:
            size += measure_names([name])
        elif old and not new:
            size -= measure_names([name])
    return size + measure_values(come) - measure_values(gone)


def _weight(table: Table, version: Version | None) -> int:
    """What a version adds to its item collection."""
    if version is None:
        return 0
    return version.size + sum(entry.size for index in table.local_indexes if (entry := version.entries[index.position]))
