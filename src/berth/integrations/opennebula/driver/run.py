"""One call of the driver: read the input, bring it up to date, decide, and log the plan."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from berth.integrations.opennebula.cloud import Cloud, Offer
from berth.integrations.opennebula.driver import queued
from berth.integrations.opennebula.driver.protocol import DriverPlan, Note, read_input
from berth.integrations.opennebula.placing.ranks import (
    HOST_POLICIES,
    STOCK_CONF,
    RankConf,
    read_rank_conf,
)
from berth.model.errors import BerthError
from berth.scheduler.scoring import Strategy, strategy_named

STOCK_RANK_CONF = Path("/etc/one/schedulers/rank.conf")

Decide = Callable[[Cloud, Mapping[int, Offer], Strategy | None, RankConf], DriverPlan]


@dataclass(frozen=True)
class DriverOptions:
    """`strategy` names one of OpenNebula's policies or one of Berth's strategies."""

    strategy: str | None = None
    rank_conf: Path | None = None
    rpc_url: str | None = None
    auth_file: Path | None = None
    plan_log: Path | None = None


def run(stream: BinaryIO, plan_id: int, options: DriverOptions, decide: Decide) -> DriverPlan:
    """Only the input is vital. If any other source fails, the run says so and goes on without."""
    errors: list[Note] = []

    @contextmanager
    def reported() -> Iterator[None]:
        try:
            yield
        except BerthError as error:
            errors.append(Note("ERROR", None, str(error)))

    cloud, offers = read_input(stream)
    conf, log, now = STOCK_CONF, None, time.time()
    with reported():
        if options.rank_conf or STOCK_RANK_CONF.is_file():
            conf = read_rank_conf(options.rank_conf or STOCK_RANK_CONF)
    with reported():
        if options.rpc_url and offers:
            from berth.integrations.opennebula.xml.rpc import Frontend  # Slow to import.

            cloud = up_to_date(cloud, Frontend(options.rpc_url, options.auth_file).read(plans=True))
    with reported():
        if options.plan_log:
            log = queued.unfinished(queued.read_log(options.plan_log), cloud, plan_id, now)
    cloud, strategy = queued.with_queued_actions(cloud, plan_id, log), None
    if options.strategy in HOST_POLICIES:
        conf = replace(conf, hosts=HOST_POLICIES[options.strategy])
    elif options.strategy:
        strategy = strategy_named(options.strategy)
    plan = decide(cloud, offers, strategy, conf)
    with reported():
        if options.plan_log:
            new = queued.logged(cloud, plan_id, plan.actions, now)
            queued.write_log(options.plan_log, [*(log or ()), *new])
    faults = [Note("WARN", None, fault) for fault in cloud.faults]
    return DriverPlan(plan.actions, [*errors, *faults, *plan.notes])


def up_to_date(given: Cloud, read: Cloud) -> Cloud:
    """A driver's input under a later read of the whole cloud, which has the last word.

    Only readings of load stay, since a pool that is read over XML-RPC may come without them.
    """
    hosts, vms = {**given.hosts, **read.hosts}, {**given.vms, **read.vms}
    for id_, host in given.hosts.items():
        hosts[id_] = replace(hosts[id_], figures=host.figures | hosts[id_].figures)
    for id_, vm in given.vms.items():
        vms[id_] = replace(vms[id_], usage=vms[id_].usage or vm.usage)
    groups = {group.id: group for group in (*given.groups, *read.groups)}
    return Cloud(
        hosts,
        vms,
        tuple(groups.values()),
        given.datastores | read.datastores,
        given.networks,
        given.drs | read.drs,
        plans=read.plans,
        faults=tuple(dict.fromkeys(given.faults + read.faults)),
    )
