"""Berth as the external scheduler of OpenNebula 6.8 and 6.10."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from berth.fleet.views import moment
from berth.integrations.opennebula.external import dispatch
from berth.integrations.opennebula.external.cycle import Cycle
from berth.integrations.opennebula.external.dispatch import DispatchLimits, Proposal, Waiting
from berth.integrations.opennebula.external.mirror import Mirror, Reading
from berth.integrations.opennebula.external.overlay import PROPOSAL_SECONDS, overlay
from berth.integrations.opennebula.external.proposals import (
    ProposalPage,
    ProposalStore,
    missed_rule,
)
from berth.integrations.opennebula.external.recall import Recall, newer_than
from berth.integrations.opennebula.external.unsynced import spread
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.xml.rpc import Frontend
from berth.model.errors import Unavailable
from berth.model.schema.external import Answer, Question, VmHost
from berth.model.schema.opennebula import Breach, Status, Sync
from berth.service.context.service import Service
from berth.settings import Settings

log = logging.getLogger(__name__)

# A cloud that reads this quickly is read for every request.
_QUICK_SYNC_SECONDS = 0.5
_ATTEMPTS = 4
_MISSES_SHOWN = 1_000


class Advisor:
    """Answers OpenNebula's requests from a mirror of its state, and remembers the answers."""

    def __init__(self, service: Service) -> None:
        self._settings = service.settings
        # Left at its default, the server has not been told to overrule OpenNebula's rank.
        told = service.settings.strategy != Settings().strategy
        self._strategy = service.strategy if told else None
        self._proposals = ProposalStore(service)
        self._one_at_a_time = threading.Lock()
        self._mirror: Mirror | None = None
        if url := self._settings.opennebula_url:
            frontend = Frontend(url, self._settings.opennebula_auth_file)
            self._mirror = Mirror(
                frontend.read, self._settings.opennebula_sync_interval, self._audit
            )

    def close(self) -> None:
        if self._mirror:
            self._mirror.close()

    def answer(self, question: Question, *, local: bool) -> Answer:
        """`local` says that no network lies between Berth and OpenNebula."""
        asked_at, settings = time.time(), self._settings
        waiting = dispatch.in_dispatch_order(dispatch.read_question(question))
        if not waiting:
            return Answer([])
        limits = DispatchLimits.of(
            waiting,
            settings.opennebula_max_host,
            settings.opennebula_max_dispatch,
            settings.opennebula_reply_bytes or dispatch.reply_bytes(local=local),
        )
        with self._one_at_a_time:
            proposals = self._propose(waiting, dispatch.followers_in(question), limits, asked_at)
        return Answer([VmHost(entry.vm, entry.host) for entry in proposals if entry.sent])

    def status(self) -> Status:
        sync, breaches = None, []
        if self._mirror:
            reading = self._mirror.since(time.time(), dispatch.SYNC_PATIENCE)
            sync = Sync(None, self._mirror.error)
            if reading:
                hosts, vms = reading.cloud.hosts, reading.cloud.vms
                parking = tuple(h.id for h in hosts.values() if h.enabled and not h.cpu * h.memory)
                sync = Sync(moment(reading.at), self._mirror.error, len(hosts), len(vms), parking)
                breaches = list(_breaches(Snapshot(reading.cloud)))
        recent = newer_than(self._proposals.latest(), time.time() - PROPOSAL_SECONDS).values()
        held = [missed_rule(proposal) for proposal in recent if proposal.held]
        return Status(sync, held, *self._proposals.misses(_MISSES_SHOWN), breaches)

    def _propose(
        self, waiting: list[Waiting], followers: set[int], limits: DispatchLimits, asked_at: float
    ) -> list[Proposal]:
        """Any answer is safer than an error, after which OpenNebula places every VM by itself."""
        reading = self._reading(waiting, followers, asked_at)

        def decide(page: ProposalPage) -> tuple[list[Proposal], list[Proposal]]:
            recall = Recall(page, waiting, time.time())
            decided = self._decide(reading, page, recall, limits, asked_at)
            return decided, recall.next_page(decided, reading)

        proposals = None
        try:
            for _ in range(_ATTEMPTS):
                page = self._proposals.latest()
                proposals, remembered = decide(page)
                forced = any(proposal.missed and proposal.sent for proposal in proposals)
                if forced and reading and reading.at < asked_at:
                    # Never break a rule on old news: a VM may have been deleted since.
                    reading = self._wait_for_sync(asked_at)
                    proposals, remembered = decide(page)
                if self._proposals.turn(page, remembered):
                    break
        except Unavailable as error:
            log.warning("Cannot remember an answer to OpenNebula: %s", error)
        return decide(ProposalPage(0, {}))[0] if proposals is None else proposals

    def _reading(
        self, waiting: Sequence[Waiting], followers: set[int], asked_at: float
    ) -> Reading | None:
        reading = self._mirror.latest if self._mirror else None
        if reading and reading.seconds > _QUICK_SYNC_SECONDS:
            vms, hosts = reading.cloud.vms, reading.cloud.hosts
            known = all((e.described or e.vm.id in vms) and e.hosts[-1] in hosts for e in waiting)
            if known and followers <= vms.keys():
                return reading
        return self._wait_for_sync(asked_at)

    def _wait_for_sync(self, asked_at: float) -> Reading | None:
        patience = asked_at + dispatch.SYNC_PATIENCE - time.time()
        return self._mirror.since(asked_at, patience) if self._mirror else None

    def _decide(
        self,
        reading: Reading | None,
        page: ProposalPage,
        recall: Recall,
        limits: DispatchLimits,
        asked_at: float,
    ) -> list[Proposal]:
        if reading is None:
            why = "Berth has no XML-RPC address for OpenNebula. Set --opennebula-url."
            if self._mirror:
                why = f"Berth has not synced yet. {self._mirror.error or ''}".strip()
            return spread(recall.waiting, limits, recall.recent, why)
        cloud, waiting = overlay(reading, recall.waiting, page.proposals.values())
        just_read = reading.cloud.hosts if reading.at >= asked_at else {}
        cycle = Cycle(Snapshot(cloud), self._strategy, waiting, limits, recall.recent, just_read)
        return cycle.answer()

    def _audit(self, reading: Reading) -> None:
        """Count each VM that was deployed on the very host that was to hold it back."""

        def checked(proposal: Proposal) -> Proposal:
            vm = reading.cloud.vms.get(proposal.vm)
            if proposal.held and vm and proposal.former_host != vm.host == proposal.host:
                reason = f"OpenNebula deployed it though Berth held it back. {proposal.held}"
                return replace(proposal, held="", missed=reason)
            return proposal

        page = self._proposals.latest()
        proposals = list(map(checked, page.proposals.values()))
        if proposals != list(page.proposals.values()):
            self._proposals.turn(
                page, proposals
            )  # If another worker was quicker, next time will do.


def _breaches(snapshot: Snapshot) -> Iterator[Breach]:
    fleet = snapshot.fleet
    for group in sorted(set(snapshot.groups.named.values()), key=lambda g: g.id):
        name = f"Group {group.name} of user {group.user}"
        for rule in group.rules:
            occupancy = fleet.occupancy(group.id, rule)
            if rule.hard and (domains := occupancy.breaches()):
                vms = [int(vm) for vm, seat in occupancy.seats.items() if seat.domains & domains]
                yield Breach(sorted(vms), f"{name} breaks {rule.policy} by {rule.scope}.")
    for id_, rules in snapshot.groups.rules.items():
        host = snapshot.cloud.vms[id_].host
        if host is not None and not rules.traits.accepts(fleet.providers[str(host)].traits):
            yield Breach(
                [id_], f"Host {host} does not meet {', '.join(rules.traits.conditions())}."
            )
