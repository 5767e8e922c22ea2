"""Aggregates, each given with the names of its hosts."""

from collections.abc import Callable
from typing import NamedTuple

from berth.fleet.edits import aggregates as edits
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.records import Aggregate
from berth.service.context.access import Caller
from berth.service.context.service import Service


class AggregateWithHosts(NamedTuple):
    record: Aggregate
    hosts: list[str]


class TwoDomains(Conflict):
    """A host would have two values for one scope, such as two zones."""


def create(
    service: Service, caller: Caller, name: str, metadata: dict[str, str]
) -> AggregateWithHosts:
    caller.require("admin")
    made = service.store.write(lambda tx: edits.new_aggregate(tx, name, metadata))
    return AggregateWithHosts(made, [])


def list_all(service: Service, caller: Caller) -> list[AggregateWithHosts]:
    caller.require("service")
    with service.store.read() as fleet:
        return [_with_hosts(fleet, aggregate) for aggregate in edits.all_aggregates(fleet)]


def show(service: Service, caller: Caller, reference: str) -> AggregateWithHosts:
    caller.require("service")
    with service.store.read() as fleet:
        return _with_hosts(fleet, edits.find_aggregate(fleet, reference))


def edit(
    service: Service,
    caller: Caller,
    reference: str,
    change: Callable[[Aggregate], tuple[str, dict[str, str]]],
) -> AggregateWithHosts:
    """Give the aggregate the name and metadata that `change` makes of its own."""
    return _edit(
        service, caller, reference, lambda tx, old: edits.change_aggregate(tx, old, *change(old))
    )


def add_host(
    service: Service, caller: Caller, reference: str, host_name: str, *, must_be_new: bool
) -> AggregateWithHosts:
    def change(tx: Transaction, aggregate: Aggregate) -> None:
        host = find_host(tx.fleet, host_name)
        if must_be_new and aggregate.id in host.aggregates:
            raise Conflict(f"{host.name} is in aggregate {quoted(aggregate.name)} already.")
        edits.add_host(tx, aggregate, host)

    return _edit(service, caller, reference, change)


def remove_host(
    service: Service, caller: Caller, reference: str, host_name: str, *, must_be_in: bool
) -> AggregateWithHosts:
    def change(tx: Transaction, aggregate: Aggregate) -> None:
        host = find_host(tx.fleet, host_name)
        if must_be_in and aggregate.id not in host.aggregates:
            raise NotFound(f"{host.name} is not in aggregate {quoted(aggregate.name)}.")
        edits.remove_host(tx, aggregate, host)

    return _edit(service, caller, reference, change)


def delete(service: Service, caller: Caller, reference: str, *, must_be_empty: bool) -> None:
    caller.require("admin")

    def work(tx: Transaction) -> None:
        found = edits.find_aggregate(tx.fleet, reference)
        if must_be_empty and (hosts := len(edits.hosts_in(tx.fleet, found))):
            raise Invalid(f"{quoted(found.name)} still has {hosts:,} host(s). Remove them first.")
        edits.delete_aggregate(tx, found)

    service.store.write(work)


def _edit(
    service: Service,
    caller: Caller,
    reference: str,
    change: Callable[[Transaction, Aggregate], object],
) -> AggregateWithHosts:
    caller.require("admin")

    def work(tx: Transaction) -> AggregateWithHosts:
        old = edits.find_aggregate(tx.fleet, reference)
        change(tx, old)
        try:
            tx.verify()
        except Conflict as error:
            raise TwoDomains(error.message) from None
        return _with_hosts(tx.fleet, tx.fleet.all(Aggregate).get(old.id, old))

    return service.store.write(work)


def _with_hosts(fleet: Fleet, aggregate: Aggregate) -> AggregateWithHosts:
    return AggregateWithHosts(aggregate, [host.name for host in edits.hosts_in(fleet, aggregate)])
