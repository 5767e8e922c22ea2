"""The one way in for what already exists: records are taken as found, and only changes written.

Capacity and group rules are not checked. What cannot be stored as it came is left out with a
warning, so that one odd object does not keep a whole cloud out.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from msgspec.structs import replace

from berth.fleet.edits.aggregates import delete_aggregate
from berth.fleet.edits.groups import delete_group, read_rules
from berth.fleet.edits.hosts import update_provider
from berth.fleet.edits.inventory import check_inventory
from berth.fleet.edits.nova_settings import configure_nova
from berth.fleet.edits.servers import delete_server, set_groups
from berth.fleet.edits.sources import note_reading
from berth.fleet.edits.vocabulary import declare_class, declare_trait
from berth.fleet.transaction import Transaction
from berth.model import limits
from berth.model.demand import Demand
from berth.model.errors import Conflict, Invalid, at, quoted
from berth.model.names import DISABLED
from berth.model.records import (
    HOST_SCOPE,
    Aggregate,
    Allocations,
    Flavor,
    Group,
    Membership,
    Outage,
    Provider,
    Record,
    Scope,
    Server,
)
from berth.model.schema.sources import Picture
from berth.model.schema.specs import Name, RuleSpec
from berth.model.schema.views import Applied, Tally
from berth.model.validation import convert

Sourced = TypeVar("Sourced", Aggregate, Flavor, Group, Provider, Server)

_MOST_WARNINGS = 100


class Reconciler:
    """Writes one source's records into a transaction, and counts what that changed.

    With a `source` name, the records are marked as that source's, and `remove` can take them away.
    """

    def __init__(self, tx: Transaction, source: str | None) -> None:
        tx.trusted = True
        self.tx, self.fleet, self.source = tx, tx.fleet, source
        self._tallies: defaultdict[type[Record], Counter[str]] = defaultdict(Counter)
        self._warnings: dict[str, None] = {}
        self._rebooked: set[str] = set()  # Providers whose allocations changed.

    def warn(self, message: str) -> None:
        self._warnings[message] = None

    def count(self, kind: type[Record], existed: bool, write: Callable[[], object]) -> None:
        """Run the write of one object, and tally whether it changed anything."""
        mark = self.tx.mark()
        write()
        changed = "updated" if existed else "created"
        self._tallies[kind]["unchanged" if self.tx.mark() == mark else changed] += 1

    def put(self, record: Sourced, *, new_generation: bool = True) -> None:
        """Store a record if it differs. One that exists keeps its number and creation time."""
        tx, kind = self.tx, type(record)
        old = self.fleet.all(kind).get(record.id)
        if old is None:
            number, created_at = tx.next_number(kind), record.created_at or tx.now
            new = replace(record, number=number, created_at=created_at, updated_at=0)
        else:
            kept = (name for name in _BOOKKEEPING if hasattr(old, name))
            new = replace(record, **{name: getattr(old, name) for name in kept})
            if new == old:
                return
            if new_generation and isinstance(old, Provider | Server):
                new = replace(new, generation=old.generation + 1)
            # A group's `updated_at` says that an operator has edited it.
            new = new if kind is Group else replace(new, updated_at=tx.now)
        held: Allocations = old.allocations if isinstance(old, Server) else {}
        if isinstance(new, Server) and new.allocations != held:
            self._rebooked.update(new.allocations, held)
        tx.put(new)

    def owned(self, kind: type[Sourced]) -> list[str]:
        """The ids of this source's records."""
        records = self.fleet.all(kind).values() if self.source else ()
        return [record.id for record in records if record.source == self.source]

    def remove(self, kind: type[Sourced], ids: Iterable[str]) -> None:
        """Delete those of these records that are this source's. A provider in use stays."""
        tx, known = self.tx, self.fleet.all(kind)
        records: list[Any] = [
            known[i] for i in ids if i in known and known[i].source == self.source
        ]
        if kind is Provider:
            self._remove_providers(records)
            return
        for record in records:
            if record.id in known:  # A stand-in goes with its server.
                _DELETE[kind](tx, record)
        self._tallies[kind]["removed"] += len(records)

    def finish(self) -> Applied:
        """As in Placement, a provider whose allocations changed gets a new generation."""
        for provider in filter(None, map(self.fleet.providers.get, sorted(self._rebooked))):
            self.tx.put(
                replace(provider, generation=provider.generation + 1, updated_at=self.tx.now)
            )
        warnings = list(self._warnings)
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"There are {more:,} more warnings."]
        hosts, flavors, groups, servers = (
            Tally(**self._tallies[kind]) for kind in (Provider, Flavor, Group, Server)
        )
        return Applied(hosts, flavors, groups, servers, tuple(warnings))

    def _remove_providers(self, providers: list[Provider]) -> None:
        fleet = self.fleet
        for provider in reversed(_parents_first(providers)):
            if fleet.bookings.on_provider[provider.id] or provider.id in fleet.columns.children:
                self.warn(
                    f"{provider.name} is gone from {self.source} but is still in use, "
                    "so it stays, disabled."
                )
                traits = provider.traits | {DISABLED}
                update_provider(self.tx, provider, traits=traits, disabled_by_file=True)
            else:
                self.tx.delete(provider)
                self._tallies[Provider]["removed"] += provider.parent is None


_BOOKKEEPING = ("number", "generation", "created_at", "updated_at")
_DELETE: dict[type[Record], Callable[[Transaction, Any], None]] = {
    Aggregate: delete_aggregate,
    Flavor: Transaction.delete,
    Group: delete_group,
    Server: delete_server,
}


def reconcile(
    tx: Transaction, source: str, picture: Picture, nova_scope: str = HOST_SCOPE
) -> Applied:
    """Make the fleet agree with a source, and remove what that source no longer has.

    What an operator added stays: labels, groups, a group's edited rules, disabling and outages.
    A new group of Nova's gets its rule over `nova_scope`.
    """
    if not note_reading(tx, source, picture):
        return Reconciler(tx, source).finish()
    return _PictureWriter(tx, source, picture, nova_scope).write()


class _PictureWriter(Reconciler):
    """The reconciler for a source that yields whole records, as a cloud does."""

    def __init__(self, tx: Transaction, source: str, picture: Picture, nova_scope: str) -> None:
        super().__init__(tx, source)
        self.picture, self._nova_scope = picture, nova_scope
        self._memberships = {membership.id: membership for membership in picture.memberships}
        self._migrations = {migration.id: migration for migration in picture.migrations}
        self._checked_demands: set[int] = set()

    def write(self) -> Applied:
        picture = self.picture
        if picture.nova is not None:
            with at("nova"):
                configure_nova(self.tx, picture.nova)
        if not picture.annotate:
            self._remove_missing(Server, picture.servers)
        self._remove_missing(Group, picture.groups)
        self._remove_missing(Flavor, picture.flavors)
        self._remove_missing(Aggregate, picture.aggregates)
        self._each("aggregates", picture.aggregates, self._put_aggregate)
        for key in {*picture.scopes, *(r.scope for g in picture.groups for r in g.rules)}:
            if not self.fleet.is_scope(key):
                self.tx.put(Scope(convert(key, Name)))
        former = dict(self.fleet.providers)
        put_provider = self._annotate_provider if picture.annotate else self._put_provider
        self._each("providers", _parents_first(picture.providers), put_provider)
        self._each("flavors", picture.flavors, self._put_flavor)
        self._each("groups", picture.groups, self._put_group)
        self._each("servers", picture.servers, self._put_server)
        if not picture.annotate:
            self._keep_inventories_in_use(former)
            self._remove_missing(Provider, picture.providers)
        self._put_outages()
        for facts in picture.host_facts:
            if facts.id in self.fleet.providers:
                self._put_plain(facts)
        for pinning in picture.pinnings:
            if pinning.id in self.fleet.servers and pinning.host in self.fleet.providers:
                self._put_plain(pinning)
        self._check_provider_names()
        return self.finish()

    def _remove_missing(self, kind: type[Sourced], present: Collection[Sourced]) -> None:
        ids, gone = {record.id for record in present}, self.picture.gone
        self.remove(kind, (i for i in (self.owned(kind) if gone is None else gone) if i not in ids))

    def _each(self, section: str, records: list[Sourced], put: Callable[[Sourced], None]) -> None:
        for record in records:
            with at(section, record.id[: limits.MAX_NAME]):
                _check_names(record)
                if isinstance(record, Provider) and record.parent is not None:
                    put(record)  # Only hosts are counted.
                else:
                    existed = record.id in self.fleet.all(type(record))
                    self.count(type(record), existed, lambda: put(record))  # noqa: B023

    def _put_plain(self, record: Record) -> None:
        if self.fleet.all(type(record)).get(record.id) != record:
            self.tx.put(record)

    def _put_aggregate(self, aggregate: Aggregate) -> None:
        metadata = dict(aggregate.metadata)
        if metadata.pop(HOST_SCOPE, None) is not None:
            self.warn(f"Aggregate {quoted(aggregate.name)} has a key `host`, which is left out.")
        self.put(replace(aggregate, metadata=metadata, source=self.source))

    def _annotate_provider(self, provider: Provider) -> None:
        """Nova's next write names the generation that it knows, so that stays."""
        if old := self.fleet.providers.get(provider.id):
            unnamed = old.aggregates - self.fleet.all(Aggregate).keys()
            aggregates = self._aggregates_of(provider, old) | unnamed
            reason = provider.disabled_reason or old.disabled_reason
            reason = reason if DISABLED in old.traits else None
            described = replace(old, aggregates=aggregates, disabled_reason=reason)
            self.put(described, new_generation=False)

    def _put_provider(self, provider: Provider) -> None:
        tx, old = self.tx, self.fleet.providers.get(provider.id)
        for name, inventory in provider.inventories.items():
            with at("inventories", name):
                check_inventory(inventory)
        classes = self._known(declare_class, provider.inventories)
        traits = frozenset(self._known(declare_trait, provider.traits))
        disabled, reason = DISABLED in traits, provider.disabled_reason
        if old and DISABLED in old.traits and not (disabled or old.disabled_by_file):
            traits, reason = traits | {DISABLED}, old.disabled_reason
        if provider.parent is not None and provider.parent not in tx.fleet.providers:
            self.warn(f"The parent of {provider.name} is missing, so it is left out.")
            return
        self.put(
            replace(
                provider,
                inventories={name: provider.inventories[name] for name in classes},
                traits=traits,
                aggregates=self._aggregates_of(provider, old),
                disabled_reason=reason if DISABLED in traits else None,
                disabled_by_file=disabled,
                source=self.source,
            )
        )

    def _known(
        self, declare: Callable[[Transaction, str], None], names: Iterable[str]
    ) -> list[str]:
        """A newer cloud may have standard names that this installation lacks."""
        known = []
        for name in sorted(names):
            try:
                declare(self.tx, name)
                known.append(name)
            except Invalid:
                self.warn(f"Berth does not know the name {quoted(name)}, so it is left out.")
        return known

    def _aggregates_of(self, provider: Provider, old: Provider | None) -> frozenset[str]:
        """The source's, then the operator's own, as long as each scope keeps one value."""
        records = self.fleet.all(Aggregate)
        own = (i for i in (old.aggregates if old else ()) if i in records and not records[i].source)
        joined, values = set[str](), dict[str, str]()
        for id_ in [*sorted(provider.aggregates), *sorted(own)]:
            metadata = records[id_].metadata if id_ in records else {}
            scoped = {key: value for key, value in metadata.items() if self.fleet.is_scope(key)}
            if key := next((k for k, v in scoped.items() if values.get(k, v) != v), None):
                self.warn(
                    f"{provider.name} is in {key}={values[key]}, so it is left out of "
                    f"aggregate {quoted(records[id_].name)}, which has {key}={scoped[key]}."
                )
            else:
                joined.add(id_)
                values |= scoped
        return frozenset(joined)

    def _put_flavor(self, flavor: Flavor) -> None:
        self._check_demand(flavor.demand)
        self.put(replace(flavor, source=self.source))

    def _put_group(self, group: Group) -> None:
        if not 1 <= len(group.rules) <= limits.MAX_RULES or any(r.max < 1 for r in group.rules):
            raise Invalid(f"A group has 1 to {limits.MAX_RULES} rules, each with a max above 0.")
        old = self.fleet.all(Group).get(group.id)
        rules = group.rules
        if old and (old.updated_at or group.origin == "placement"):
            rules = old.rules  # Nova never changes a group.
        elif group.origin == "placement":
            try:
                specs = [RuleSpec(rule.policy, self._nova_scope, rule.max) for rule in rules]
                rules = read_rules(self.tx, specs, may_declare=True)
            except Invalid as error:
                raise Invalid(f"The setting nova_scope cannot be used. {error.message}") from None
        self.put(replace(group, rules=rules, source=self.source))

    def _put_server(self, server: Server) -> None:
        fleet, old = self.fleet, self.fleet.servers.get(server.id)
        if server.demand is not None:
            self._check_demand(server.demand)
        if not self.picture.annotate:
            server = replace(server, allocations=self._bookable(server), source=self.source)
            if not server.allocations:
                self.remove(Server, [server.id])
                return
        elif old is None or old.origin != "placement":  # Nova cannot describe what Berth booked.
            return
        else:
            held = ("allocations", "origin", "project", "user", "consumer_type", "source")
            server = replace(server, **{name: getattr(old, name) for name in held})
        if old and server.cpu_traits is None and fleet.host_of(old) == fleet.host_of(server):
            server = replace(server, cpu_traits=old.cpu_traits)
        if old and old.own_cpu:
            server = replace(server, own_cpu=old.own_cpu)
        self.put(server, new_generation=not self.picture.annotate)
        self._put_membership(server.id)
        if migration := self._migrations.get(server.id):
            self._put_plain(migration)
        elif server.source == self.source and server.id in fleet.migrations:
            self.tx.delete(fleet.migrations[server.id])

    def _bookable(self, server: Server) -> Allocations:
        """A cloud is read piece by piece, so a server may hold what no provider has yet."""
        allocations: Allocations = {}
        for id_, amounts in server.allocations.items():
            provider = self.fleet.providers.get(id_)
            for name, amount in amounts.items():
                _check_amount(amount)
                if provider is not None and name in provider.inventories:
                    allocations.setdefault(id_, {})[name] = amount
                else:
                    where = provider.name if provider else f"provider {quoted(id_)}"
                    self.warn(f"What servers hold of {name} on {where} is left out: it has none.")
        return allocations

    def _put_membership(self, id_: str) -> None:
        told, groups = self._memberships.get(id_), self.fleet.all(Group)
        old = self.fleet.memberships.get(id_)
        if told or old:
            own = [g for g in (old.groups if old else ()) if groups[g].source != self.source]
            ids = [g for g in (told.groups if told else ()) if g in groups]
            partitions = (m.partition for m in (told, old) if isinstance(m, Membership))
            set_groups(self.tx, id_, [*ids, *own], next(filter(None, partitions), None))

    def _check_demand(self, demand: Demand) -> None:
        if id(demand) not in self._checked_demands:
            self._checked_demands.add(id(demand))
            for resources in demand.resources, *(part.resources for part in demand.parts):
                for amount in resources.values():
                    _check_amount(amount)
            if not all(part.resources for part in demand.parts):
                raise Invalid("A part needs at least one amount above 0.")

    def _keep_inventories_in_use(self, former: dict[str, Provider]) -> None:
        """A server that is not the source's may still hold a class that the source has dropped."""
        columns = self.fleet.columns
        for id_ in former.keys() & {provider.id for provider in self.picture.providers}:
            provider, row = self.fleet.providers[id_], columns.rows[id_]
            dropped = former[id_].inventories.keys() - provider.inventories.keys()
            if kept := {n: former[id_].inventories[n] for n in dropped if columns.used(row, n)}:
                self.warn(f"{provider.name} keeps {', '.join(sorted(kept))}, which is in use.")
                update_provider(self.tx, provider, inventories=provider.inventories | kept)

    def _put_outages(self) -> None:
        outages, down = self.fleet.all(Outage), {o.id: o for o in self.picture.outages}
        told = {provider.id for provider in self.picture.providers}
        for outage in list(outages.values()):
            covered = self.picture.gone is None or outage.id in told
            if outage.source == self.source and covered and outage.id not in down:
                self.tx.delete(outage)
        for id_ in down.keys() & self.fleet.providers.keys():
            if id_ not in outages or not outages[id_].forced:
                since = down[id_].since if 0 < down[id_].since < self.tx.now else self.tx.now
                self.tx.put(Outage(id_, since, forced=True, source=self.source))

    def _check_provider_names(self) -> None:
        for provider in self.picture.providers:
            if len(self.fleet.named(Provider, provider.name)) > 1:
                raise Conflict(
                    f"Berth has another host or provider named {quoted(provider.name)}. "
                    f"Delete it, or follow {self.source} into an empty database."
                )


def _check_names(record: Sourced) -> None:
    """Ids and projects become keys in the database."""
    for field in ("id", "project", "user"):
        text = getattr(record, field, "-")
        if not (0 < len(text) <= limits.MAX_NAME and text.isprintable()):
            raise Invalid(f"Must be 1 to {limits.MAX_NAME} printable characters.", field=(field,))


def _check_amount(amount: int) -> None:
    if not 1 <= amount <= limits.MAX_AMOUNT:
        raise Invalid(f"Amounts must be from 1 to {limits.MAX_AMOUNT:,}.")


def _parents_first(providers: list[Provider]) -> list[Provider]:
    parents = {provider.id: provider.parent for provider in providers}

    def depth(provider: Provider) -> int:
        above, steps = provider.parent, 0
        while above in parents and steps <= limits.MAX_TREE_DEPTH:
            above, steps = parents[above], steps + 1
        return steps

    return sorted(providers, key=depth)
