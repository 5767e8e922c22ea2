"""Every record, with the indexes that make questions about them cheap."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import force_setattr

from berth.fleet import loading
from berth.fleet.index.bookings import Bookings
from berth.fleet.index.columns import Columns
from berth.fleet.index.labels import Labels
from berth.fleet.index.multimap import Index
from berth.fleet.index.occupancy import Occupancy, Seat
from berth.model.names import SHARED
from berth.model.records import (
    BUILT_IN_SCOPES,
    KINDS,
    MIGRATION,
    Aggregate,
    Allocations,
    Group,
    Membership,
    Migration,
    Outage,
    Provider,
    Record,
    Rule,
    Scope,
    Sequence,
    Server,
    Token,
)

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_RANK = {kind: rank for rank, kind in enumerate(KINDS.values())}
_MOST_SMALL_GROUPS = 1024
_SMALL_GROUP = 16


class Change(NamedTuple):
    """The new state of one record; None if it was deleted."""

    kind: type[Record]
    id: str
    record: Record | None


class Fleet:
    """Not thread-safe, even to read. Change it through a Transaction, which checks the rules.

    Records given to the constructor are taken as found, overcommit and breaches included.
    """

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._records: dict[type[Record], dict[str, Any]] = {kind: {} for kind in _RANK}
        self._names = {kind: Index() for kind in _RANK if "name" in kind.__struct_fields__}
        self.providers = self.all(Provider)
        self.servers = self.all(Server)
        self.memberships = self.all(Membership)
        self.migrations = self.all(Migration)
        self.sequences = self.all(Sequence)
        self.columns = Columns()
        self.labels = Labels(self.columns, self.all(Aggregate))
        self.bookings = Bookings()
        self.in_group = Index()  # Group id to membership ids.
        self.stand_ins = Index()  # Server id to the consumers that hold the other end of its move.
        self.tokens = Index()  # Digest to token id.
        self.damaged = False  # A fault cut a change short, so the indexes cannot be trusted.
        # Each is told the row of a host that has changed its domain under some scope.
        self.domain_watchers: list[Callable[[int], None]] = []
        self._occupancies: dict[str, dict[Rule, Occupancy]] = {}
        self._groups_since_eviction: list[str] = []
        self._derived: dict[Callable[[Fleet], Any], Any] = {}
        self._reindex: dict[type[Record], Callable[[Any, Any], None]] = {
            Aggregate: self._aggregate_changed,
            Group: self._group_changed,
            Membership: self._membership_changed,
            Migration: self._migration_changed,
            Outage: self._outage_changed,
            Provider: self._provider_changed,
            Server: self._server_changed,
            Token: self._token_changed,
        }
        self._watchers = {kind: [reindex] for kind, reindex in self._reindex.items()}
        self._load(records)

    # Records

    def all(self, kind: type[R]) -> Mapping[str, R]:
        """By id, in no set order."""
        return self._records[kind]

    def named(self, kind: type[R], name: str) -> list[R]:
        return [self._records[kind][id_] for id_ in self._names[kind][name]]

    def names(self, kind: type[Record]) -> Collection[str]:
        return self._names[kind].keys()

    def records(self) -> list[Record]:
        """Everything. Records are frozen, so `Fleet(fleet.records())` is a snapshot."""
        return [record for table in self._records.values() for record in table.values()]

    def derived(self, factory: Callable[["Fleet"], T]) -> T:
        """This fleet's one instance of a cache. It follows `changed_since` or `watch`."""
        if factory not in self._derived:
            self._derived[factory] = factory(self)
        cache: T = self._derived[factory]
        return cache

    def watch(self, watcher: Callable[[Any, Any], None], *kinds: type[Record]) -> None:
        """Have it told the old and new record of each change. It must take constant time."""
        for kind in kinds:
            self._watchers.setdefault(kind, []).append(watcher)

    def hosts(self) -> list[Provider]:
        """Oldest first."""
        return [self.columns.provider(row) for row in self.columns.is_host.nonzero()[0].tolist()]

    def scopes(self) -> list[str]:
        return [*BUILT_IN_SCOPES, *sorted(self.all(Scope))]

    def is_scope(self, key: str) -> bool:
        return key in BUILT_IN_SCOPES or key in self.all(Scope)

    def is_down(self, host_id: str) -> bool:
        """Whether the host's agent has fallen silent. `columns.down` says so for all hosts."""
        return host_id in self.all(Outage)

    # Where servers are

    def host_rows(self, allocations: Allocations) -> list[int]:
        """The hosts behind some allocations. A shared pool is no host."""
        columns = self.columns
        if columns.flat:
            return list(map(columns.rows.__getitem__, allocations))
        local = (id_ for id_ in allocations if columns.rows[id_] not in columns.pools)
        return list(dict.fromkeys(map(columns.root_of, local)))

    def held_by(self, server: Server) -> Allocations:
        """A server's allocations, less any that an evacuation left behind on another host."""
        if not server.runs_on:
            return server.allocations
        columns = self.columns
        if (home := columns.rows.get(server.runs_on)) not in self.host_rows(server.allocations):
            return server.allocations
        return {
            id_: amounts
            for id_, amounts in server.allocations.items()
            if columns.rows[id_] in columns.pools or columns.root_of(id_) == home
        }

    def host_of(self, server: Server) -> Provider | None:
        rows = self.host_rows(self.held_by(server))
        return self.columns.provider(rows[0]) if rows else None

    def servers_on(self, row: int) -> list[Server]:
        """The servers that use this provider or one below it, oldest first."""
        providers = map(self.columns.provider, self.columns.subtree(row))
        ids = {id_ for provider in providers for id_ in self.bookings.on_provider[provider.id]}
        return sorted((self.servers[id_] for id_ in ids), key=_creation_order)

    def groups_of(self, server_id: str) -> tuple[Group, ...]:
        if (membership := self.memberships.get(server_id)) is None:
            return ()
        return tuple(filter(None, map(self.all(Group).get, membership.groups)))

    def members(self, group_id: str) -> list[Membership]:
        """A group's members that hold a place, in no set order."""
        return [self.memberships[id_] for id_ in self.in_group[group_id] if self.holds_place(id_)]

    def is_stand_in(self, server: Server) -> bool:
        """Whether a consumer only holds one end of another's move. An import may not say whose."""
        return server.id in self.migrations or server.consumer_type == MIGRATION

    def is_moving(self, server: Server) -> bool:
        """Whether a consumer is either end of a move that is under way."""
        return bool(self.stand_ins[server.id]) or self.is_stand_in(server)

    def moving_server(self, consumer_id: str) -> str:
        """The id of the server that a consumer stands for, or else its own."""
        migration = self.migrations.get(consumer_id)
        return migration.server if migration else consumer_id

    def holds_place(self, member: str) -> bool:
        """Whether a member has allocations, or a consumer that stands for it."""
        return member in self.servers or bool(self.stand_ins[member])

    def domains_of(self, scope: str, holdings: Iterable[Server | None]) -> frozenset[int]:
        rows: list[int] = []
        for server in filter(None, holdings):
            rows += self.host_rows(self.held_by(server))
        return frozenset(map(self.labels.domains(scope).item, rows) if rows else ())

    def occupancy(self, group_id: str, rule: Rule) -> Occupancy:
        """Built on first use and then kept up, so that a large group costs no more per write."""
        if group_id not in self._occupancies:
            self._make_room_for(group_id)
        by_rule = self._occupancies.setdefault(group_id, {})
        if rule not in by_rule:
            occupancy = by_rule[rule] = Occupancy(rule)
            for member in self.in_group[group_id]:
                occupancy.seat(member, self._seat(group_id, member, rule.scope))
        return by_rule[rule]

    @contextmanager
    def released(self, allocations: Allocations) -> Iterator[None]:
        """Count some allocations as free for a moment: a resize must not count the old size."""
        self._use(allocations, -1)
        try:
            yield
        finally:
            self._use(allocations, +1)

    # Writing: for Transaction and the store only

    def apply(self, changes: Iterable[Change]) -> None:
        """Make changes, in any order but at most one a record, that leave a whole state."""
        for change in sorted(changes, key=_safe_order):
            self._set(*change)
        self.columns.settle()

    def set(self, kind: type[Record], id_: str, record: Record | None) -> Record | None:
        """Put or delete one record, and return the one that was there."""
        damaged, self.damaged = self.damaged, True
        old: Record | None = self._set(kind, id_, record)
        if kind is Provider:
            self.columns.settle()
        self.damaged = damaged
        return old

    def _load(self, records: Iterable[Record]) -> None:
        """What `apply` would do, several times faster. Providers and servers go in bulk."""
        servers = loading.fill(self._records, records)
        self.columns.load(sorted(self.providers.values(), key=attrgetter("number")))
        self.bookings.load(loading.book(servers.lots.values(), self.columns), servers.by_project)
        for lot in servers.lots.values():
            self.bookings.count_shape(lot.example, len(lot.ids))
        for kind, names in self._names.items():
            for id_, record in self._records[kind].items():
                if record.name:
                    names.add(record.name, id_)
        for id_, membership in self.memberships.items():
            for group_id in membership.groups:
                self.in_group.add(group_id, id_)
        for kind, reindex in self._reindex.items():
            if kind not in (Provider, Server, Membership):
                for record in self._records[kind].values():
                    reindex(None, record)

    def _set(self, kind: type[Record], id_: str, new: Any) -> Any:
        table = self._records[kind]
        old: Any = table.get(id_)
        if new is not None:
            table[id_] = new
        elif table.pop(id_, None) is None:
            return None
        names = self._names.get(kind)
        if names is not None and not (old and new and old.name == new.name):
            if old and old.name:
                names.remove(old.name, id_)
            if new and new.name:
                names.add(new.name, id_)
        for watcher in self._watchers.get(kind, ()):
            watcher(old, new)
        return old

    def _provider_changed(self, old: Provider | None, new: Provider | None) -> None:
        if new is None:
            assert old is not None
            self.labels.relabel(self.columns.rows[old.id], None)
            self.columns.delete(old)
            return
        if old is None or old.traits is not new.traits:
            force_setattr(new, "traits", loading.shared(new.traits))
        self.columns.put(old, new)
        if old is not None and not _stands_alike(old, new):
            self._occupancies.clear()
        if old is None or old.aggregates != new.aggregates:
            self._relabel(self.columns.rows[new.id])

    def _relabel(self, row: int) -> None:
        """Only the members on a host that changes domain are counted again."""
        if self.labels.relabel(row, self.columns.provider(row)):
            for server in self.servers_on(row):
                self._reseat(self.memberships.get(self.moving_server(server.id)))
            for watcher in self.domain_watchers:
                watcher(row)

    def _outage_changed(self, old: Outage | None, new: Outage | None) -> None:
        if outage := new or old:
            self.columns.set_down(outage.id, new is not None)

    def _aggregate_changed(self, old: Aggregate | None, new: Aggregate | None) -> None:
        self.labels.aggregate_changed(old, new)
        if (aggregate := new or old) and not (old and new and old.metadata == new.metadata):
            for row in self.columns.members(aggregate.id).tolist():
                self._relabel(row)

    def _group_changed(self, old: Group | None, new: Group | None) -> None:
        if old is not None:
            self._occupancies.pop(old.id, None)

    def _server_changed(self, old: Server | None, new: Server | None) -> None:
        if old is not None:
            self._use(old.allocations, -1)
            self.bookings.remove(old)
        if new is not None:
            self.bookings.add(new)
            self._use(new.allocations, +1)
        if (server := new or old) and self.memberships:
            self._reseat(self.memberships.get(self.moving_server(server.id)))

    def _membership_changed(self, old: Membership | None, new: Membership | None) -> None:
        for membership, edit in (old, Index.remove), (new, Index.add):
            if membership is not None:
                for group_id in membership.groups:
                    edit(self.in_group, group_id, membership.id)
        for membership in old, new:
            if membership is not None and self.holds_place(membership.id):
                self._reseat(membership)

    def _migration_changed(self, old: Migration | None, new: Migration | None) -> None:
        for migration, edit in (old, Index.remove), (new, Index.add):
            if migration is not None:
                edit(self.stand_ins, migration.server, migration.id)
                self._reseat(self.memberships.get(migration.server))

    def _token_changed(self, old: Token | None, new: Token | None) -> None:
        for token, edit in (old, Index.remove), (new, Index.add):
            if token is not None:
                edit(self.tokens, token.digest, token.id)

    def _use(self, allocations: Allocations, sign: int) -> None:
        for provider_id, amounts in allocations.items():
            self.columns.use(provider_id, amounts, sign)

    def _make_room_for(self, group_id: str) -> None:
        """Forget only occupancies that are cheap to build again, however many groups there are."""
        if len(self._groups_since_eviction) >= _MOST_SMALL_GROUPS:
            for id_ in self._groups_since_eviction:
                if len(self.in_group[id_]) <= _SMALL_GROUP:
                    self._occupancies.pop(id_, None)
            self._groups_since_eviction.clear()
        self._groups_since_eviction.append(group_id)

    def _reseat(self, membership: Membership | None) -> None:
        if membership is None:
            return
        if self.columns.unsettled:
            self._occupancies.clear()
        for group_id in membership.groups:
            for rule, occupancy in self._occupancies.get(group_id, {}).items():
                occupancy.seat(membership.id, self._seat(group_id, membership.id, rule.scope))

    def _seat(self, group_id: str, member: str, scope: str) -> Seat | None:
        membership = self.memberships.get(member)
        if membership is None or group_id not in membership.groups:
            return None
        holdings = map(self.servers.get, (member, *self.stand_ins[member]))
        return Seat(membership.partition, self.domains_of(scope, holdings))


def _stands_alike(old: Provider, new: Provider) -> bool:
    return old.parent == new.parent and (SHARED in old.traits) == (SHARED in new.traits)


def _creation_order(record: Record) -> int:
    return _RANK[type(record)] << 48 | int(getattr(record, "number", 0))


def _safe_order(change: Change) -> tuple[int, int]:
    """Put records before those that refer to them, and delete them after."""
    if change.record is None:
        return 1, -_RANK[change.kind]
    return 0, _creation_order(change.record)
