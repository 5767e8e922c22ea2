"""The way in for every plan that moves servers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from berth.fleet.fleet import Fleet
from berth.model.errors import Invalid
from berth.model.schema.plans import Drain, Evacuate, MovingGoal, Plan, Rebalance, Repair, Rolling
from berth.planner.deadline import Deadline
from berth.planner.moves import goal_names
from berth.planner.moves.balance import BalanceLoad
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.consolidation import FreeHosts, FreeHostsByStaging
from berth.planner.moves.drain import DrainHosts, EvacuateHosts
from berth.planner.moves.loads import Evenly
from berth.planner.moves.mobility import Mobility
from berth.planner.moves.objective import Objective, search
from berth.planner.moves.repair import RestoreRules, RestoreSoftRules
from berth.planner.moves.rolling import RollHosts
from berth.planner.moves.room import MakeRoom
from berth.scheduler.scoring import Strategy, strategy_named


def plan_moves(
    fleet: Fleet,
    goal: MovingGoal,
    *,
    allowed: Mapping[str, Collection[str]] | None = None,
    strategy: Strategy | None = None,
    deadline: Deadline | None = None,
    objective: Callable[[PlanBuilder], Objective] | None = None,
) -> Plan:
    """Plan on a fleet that nothing else is using. It is left as it was found.

    `allowed` gives, by server id, the ids of the only hosts that a server may go to. `strategy`
    picks among the hosts that would serve a repair. A `deadline` replaces the goal's time limit,
    and an `objective` its aim.
    """
    pinned = goal_names.pinned_servers(fleet, goal)
    rules = replace(goal_names.move_rules(fleet, goal), pinned=pinned, allowed=allowed or {})
    classes = goal_names.load_classes(fleet, goal.resources if isinstance(goal, Rebalance) else [])
    builder = PlanBuilder(
        fleet,
        Mobility(fleet, rules),
        goal.max_moves,
        strategy_named("pack") if isinstance(goal, Rebalance) else strategy or Evenly(classes),
        deadline or Deadline(goal.time_limit),
    )
    builder.staging = goal.staging
    builder.keep_spare = isinstance(goal, Rebalance)
    return search(objective(builder) if objective else _aim(builder, goal, classes), classes)


def _aim(builder: PlanBuilder, goal: MovingGoal, classes: list[str]) -> Objective:
    fleet = builder.fleet
    match goal:
        case Drain():
            return DrainHosts(builder, goal_names.named_hosts(fleet, goal), classes)
        case Evacuate():
            return EvacuateHosts(builder, goal_names.named_hosts(fleet, goal), classes)
        case Rolling():
            return RollHosts(builder, goal_names.named_hosts(fleet, goal), classes)
        case Repair():
            groups = goal_names.repaired_groups(fleet, goal)
            return (RestoreSoftRules if goal.soft else RestoreRules)(builder, groups)
        case Rebalance(aim="pack"):
            return (FreeHostsByStaging if goal.staging else FreeHosts)(builder)
        case Rebalance(aim="room"):
            return MakeRoom(builder, goal_names.wanted_flavor(fleet, goal))
        case Rebalance(by="booked"):
            return BalanceLoad(builder, classes, goal.tolerance)
    raise Invalid("A rebalance by measured load needs a server's readings.", field=("by",))
