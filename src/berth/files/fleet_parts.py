"""Several files or sheets as one fleet, with the way back from an error to its place."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from berth.files.table import Content
from berth.files.text import located
from berth.model.errors import BerthError, FieldPath
from berth.model.host_names import HostFinder, same_host
from berth.model.prose import some_of
from berth.model.schema.specs import FleetSpec, HostSpec, InventorySpec, ProviderSpec
from berth.model.schema.views import Applied

_LISTS = ("hosts", "scopes", "flavors", "groups", "servers")
_Provider = TypeVar("_Provider", bound=ProviderSpec)


class FleetPart(NamedTuple):
    """One file, or one sheet of a workbook. `name` is for messages."""

    name: str
    spec: FleetSpec
    content: Content


class FleetFile:
    """`spec` joins the parts. A host may be in several, and a later part then adds to it."""

    def __init__(self, parts: Sequence[FleetPart]) -> None:
        self.name = parts[0].name
        self.warnings = [f"{p.name}: {warning}" for p in parts for warning in p.content.warnings]
        self._parts = parts
        self._origins: dict[str, list[tuple[FleetPart, int]]] = {}
        sections: dict[str, list[Any]] = {name: [] for name in _LISTS}
        earlier = HostFinder(())
        for part in parts:
            for section, entries in sections.items():
                for index, entry in enumerate(getattr(part.spec, section)):
                    if section == "hosts" and (at := _twin(entry, entries, earlier)) is not None:
                        entries[at] = _merged(entries[at], entry)
                    else:
                        entries.append(entry)
                        self._origins.setdefault(section, []).append((part, index))
            earlier = HostFinder(host.name for host in sections["hosts"])
        # Of any other field, the last part that gives it counts.
        given = (
            item for part in parts for item in asdict(part.spec).items() if item[1] is not None
        )
        fields: dict[str, Any] = dict(given) | sections
        self.spec = FleetSpec(**fields)
        for part in parts:
            self._label_hosts(part)

    def overcommit(self, ratios: Mapping[str, float]) -> None:
        """Give an allocation ratio to each amount of these classes that is a bare total."""
        self.spec.hosts[:] = [_with_ratios(host, ratios) for host in self.spec.hosts]

    def with_warnings(self, applied: Applied) -> Applied:
        return replace(applied, warnings=(*self.warnings, *applied.warnings))

    @contextmanager
    def located(self) -> Iterator[None]:
        """Make any error raised inside that has a field of `spec` name its file and line."""
        try:
            yield
        except BerthError as error:
            if error.source or not error.field:
                raise
            part, error.field = self._origin(error.field)
            with located(part.name, part.content.find):
                raise

    def _origin(self, field: FieldPath) -> tuple[FleetPart, FieldPath]:
        match field:
            case ("hosts", int(index), str(name), str(key), *rest):
                # Of the parts that describe the host, the last that gives this resource or label.
                for part in reversed(self._parts):
                    for own, host in enumerate(part.spec.hosts):
                        if same_host(host.name, self.spec.hosts[index].name) and key in getattr(
                            host, name
                        ):
                            return part, ("hosts", own, name, key, *rest)
        match field:
            case (str(section), int(index), *rest) if section in self._origins:
                part, own = self._origins[section][index]
                return part, (section, own, *rest)
        return self._parts[0], field

    def _label_hosts(self, part: FleetPart) -> None:
        """A list of servers may tell the zone of their hosts, which a list of hosts lacks."""
        told = part.content.host_labels
        if not told:
            return
        hosts, keys = self.spec.hosts, {key for labels in told.values() for key in labels}
        finder = HostFinder(host.name for host in hosts)
        for name, labels in told.items():
            if (at := finder.find(name)) is not None:
                hosts[at] = replace(hosts[at], labels=labels | hosts[at].labels)
        unknown = [host.name for host in hosts if keys - host.labels.keys()]
        if unknown or not self.spec.hosts:
            self.warnings.append(
                f"{part.name}: Its servers differ in {', '.join(sorted(keys))}. See that "
                f"{some_of(unknown) or 'their hosts'} have that label, or read the hosts' list "
                "and a table of their labels in the same command."
            )


def _twin(host: HostSpec, hosts: Sequence[HostSpec], earlier: HostFinder) -> int | None:
    """Where an earlier part has this host. Two that both have resources need the same name."""
    at = earlier.find(host.name)
    if at is not None and hosts[at].name != host.name and hosts[at].resources and host.resources:
        return None
    return at


def _merged(host: HostSpec, later: HostSpec) -> HostSpec:
    given = {name: value for name, value in asdict(later).items() if value not in (None, [], {})}
    given |= {"resources": host.resources | later.resources, "labels": host.labels | later.labels}
    given["name"] = later.name if later.resources else host.name
    # One inventory may know of an outage or of maintenance that the other has not heard of.
    given |= {"enabled": False} if host.enabled is False else {}
    given |= {"down": True} if host.down else {}
    return replace(host, **given)


def _with_ratios(provider: _Provider, ratios: Mapping[str, float]) -> _Provider:
    resources = {
        name: InventorySpec(amount, allocation_ratio=ratios[name])
        if name in ratios and amount and isinstance(amount, int)
        else amount
        for name, amount in provider.resources.items()
    }
    children = [_with_ratios(child, ratios) for child in provider.children]
    return replace(provider, resources=resources, children=children)
