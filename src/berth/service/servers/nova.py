"""What a real Nova's scheduler asks of Berth, and the scopes of its groups."""

import numpy as np
from msgspec.structs import replace

from berth.fleet.edits import mirrors
from berth.fleet.edits.groups import read_rules
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find
from berth.fleet.transaction import Transaction
from berth.fleet.views import group_view
from berth.model.demand import Demand
from berth.model.errors import NotFound
from berth.model.prose import counted
from berth.model.records import Group
from berth.model.schema.nova import Allowed, Scheduling
from berth.model.schema.specs import RuleSpec
from berth.model.schema.views import GroupView
from berth.scheduler import wording
from berth.scheduler.filters.funnel import Funnel
from berth.scheduler.filters.groups import hard_rules
from berth.scheduler.request import Evaluation, ResolvedRequest
from berth.scheduler.scoring.ranking import soft_tiers
from berth.service.context.access import Caller
from berth.service.context.service import Service


def allowed_providers(service: Service, caller: Caller, asked: Scheduling) -> Allowed:
    """This only advises. The rule is enforced when Nova claims, which closes the race."""
    caller.require("service")

    def work(tx: Transaction) -> Allowed:
        mirrors.sweep(tx)
        group = mirrors.mirror_group(tx, asked.group, service.settings.nova_scope)
        mirrors.enrol(tx, group, asked.instance)
        return _allowed(tx.fleet, group, asked)

    return service.store.write(work)


def set_scope(service: Service, caller: Caller, reference: str, scope: str) -> GroupView:
    """Members stay where they are, even if that breaks the new rule."""
    caller.require("service")

    def work(tx: Transaction) -> GroupView:
        try:
            group = find(tx.fleet, Group, reference, lambda g: g.origin == "placement")
        except NotFound as error:
            advice = "Nova's groups arrive with their first server, or by `berth nova sync`."
            raise NotFound(f"{error.message} {advice}") from None
        specs = [RuleSpec(rule.policy, scope, rule.max) for rule in group.rules]
        rules = read_rules(tx, specs, may_declare=caller.acts_as("admin"))
        tx.put(group := replace(group, rules=rules, updated_at=tx.now))
        return group_view(tx.fleet, group)

    return service.store.write(work)


def _allowed(fleet: Fleet, group: Group, asked: Scheduling) -> Allowed:
    columns = fleet.columns
    considered = columns.is_host.copy()
    if asked.providers is not None:
        named = columns.nothing()
        named[[columns.rows[id_] for id_ in asked.providers if id_ in columns.rows]] = True
        considered &= named
    evaluation = Evaluation.of(fleet, ResolvedRequest(Demand(), (group,), member=asked.instance))
    passed = Funnel.of(columns, list(hard_rules(evaluation))).passed & considered
    tiers = soft_tiers(evaluation, np.flatnonzero(passed), evaluation.request.rules(hard=False))
    barred = int(considered.sum() - passed.sum())
    phrases = (
        wording.barred_by(group.name, rule) for _, rule in evaluation.request.rules(hard=True)
    )
    why = " or ".join(phrase.one if barred == 1 else phrase.many for phrase in phrases)
    return Allowed(
        [[columns.provider(row).id for row in tier.tolist()] for tier in tiers],
        f"{counted(barred, 'host')} {why}." if barred else "",
    )
