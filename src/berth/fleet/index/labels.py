"""Labels and failure domains, derived from the metadata of each root's aggregates."""

from collections.abc import Mapping

import numpy as np

from berth.fleet.index.arrays import Mask, Rows, widened
from berth.fleet.index.columns import Columns
from berth.fleet.index.multimap import Index
from berth.model.demand import LabelCondition, label_items
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.records import HOST_SCOPE, Aggregate, Provider

DEFAULT_DOMAIN = 0


class _Domains:
    def __init__(self, length: int) -> None:
        self.column: Rows = np.zeros(length, np.intp)
        self.names: list[str | None] = [None]
        self._ids: dict[str | None, int] = {None: DEFAULT_DOMAIN}

    def id_of(self, name: str | None) -> int:
        if name not in self._ids:
            self._ids[name] = len(self.names)
            self.names.append(name)
        return self._ids[name]


class Labels:
    """Domain ids are small integers that differ between processes: never store or rank by them."""

    def __init__(self, columns: Columns, aggregates: Mapping[str, Aggregate]) -> None:
        self._columns = columns
        self._aggregates = aggregates
        self._by_key: dict[str, Index] = {}
        self._by_item: dict[str, Index] = {}  # As above, and by each item of a value like "a, b".
        self._domains: dict[str, _Domains] = {}

    def keys(self) -> list[str]:
        return sorted(key for key, values in self._by_key.items() if values.keys())

    def has_key(self, key: str) -> bool:
        return key in self._by_key and bool(self._by_key[key].keys())

    def values(self, key: str) -> list[str]:
        return sorted(self._by_key.get(key, Index()).keys())

    def aggregates_with(self, key: str, value: str) -> list[str]:
        return list(self._by_key[key][value]) if key in self._by_key else []

    def in_use(self, key: str) -> bool:
        """Whether any host has this label."""
        index, columns = self._by_key.get(key, Index()), self._columns
        holders = (columns.members(id_) for value in index for id_ in index[value])
        return any(columns.is_host[rows].any() for rows in holders)

    def check_in_use(self, scope: str) -> None:
        """Refuse a scope by which the hosts cannot be told apart."""
        if scope != HOST_SCOPE and not self.in_use(scope):
            advice = did_you_mean(scope, [HOST_SCOPE, *self.keys()])
            raise Invalid(f"No host has the label {quoted(scope)}.{advice}")

    def of(self, provider: Provider) -> dict[str, set[str]]:
        """A root's labels. Only a key that is not a scope may have several values."""
        labels: dict[str, set[str]] = {}
        for aggregate_id in provider.aggregates:
            if aggregate := self._aggregates.get(aggregate_id):
                for key, value in aggregate.metadata.items():
                    labels.setdefault(key, set()).add(value)
        return labels

    def matches(self, condition: LabelCondition) -> Mask:
        index = self._by_item.get(condition.key, Index())
        values = condition.matching(index.keys())
        found = self._columns.in_any(id_ for value in values for id_ in index[value])
        return ~found if condition.negated else found

    def domains(self, scope: str) -> Rows:
        """Each host's domain id. Under the `host` scope that is its row."""
        if scope == HOST_SCOPE:
            return self._columns.root
        return self._indexed(scope).column[: len(self._columns)]

    def domain_count(self, scope: str) -> int:
        """One more than the highest domain id."""
        return len(self._columns) if scope == HOST_SCOPE else len(self._indexed(scope).names)

    def domain_name(self, scope: str, domain: int) -> str | None:
        if scope == HOST_SCOPE:
            return self._columns.provider(domain).name
        return self._indexed(scope).names[domain]

    def _indexed(self, scope: str) -> _Domains:
        size = len(self._columns)
        domains = self._domains.get(scope)
        if domains is None:
            domains = self._domains[scope] = _Domains(size)
            for value in self.values(scope):
                for aggregate_id in self.aggregates_with(scope, value):
                    domains.column[self._columns.members(aggregate_id)] = domains.id_of(value)
        elif len(domains.column) < size:
            domains.column = widened(domains.column, size * 3 // 2)
        return domains

    # Writing: for Fleet only

    def aggregate_changed(self, old: Aggregate | None, new: Aggregate | None) -> None:
        for aggregate, edit in (old, Index.remove), (new, Index.add):
            if aggregate is not None:
                for key, value in aggregate.metadata.items():
                    edit(self._by_key.setdefault(key, Index()), value, aggregate.id)
                    for item in label_items(value):
                        edit(self._by_item.setdefault(key, Index()), item, aggregate.id)

    def relabel(self, row: int, provider: Provider | None) -> bool:
        """Bring a provider's domains up to date. Return whether any of them changed."""
        labels, moved = self.of(provider) if provider and self._domains else {}, False
        for scope in self._domains:
            domains = self._indexed(scope)
            domain = domains.id_of(max(labels.get(scope, ()), default=None))
            moved |= domain != domains.column[row]
            domains.column[row] = domain
        return moved
