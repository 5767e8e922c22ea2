"""The next best target for a move that the mover has refused."""

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.lookup import find_host
from berth.model.errors import Conflict, quoted
from berth.model.records import Provider
from berth.model.schema.plans import Move, MovingGoal, Plan, Rebalance, Repair, Step
from berth.planner.deadline import Deadline
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.goal_names import load_classes, move_rules
from berth.planner.moves.loads import BookedLoads, Evenly
from berth.planner.moves.mobility import Mobility
from berth.planner.usage import in_use
from berth.scheduler.scoring import strategy_named


def retargeted(fleet: Fleet, goal: MovingGoal, plan: Plan, step: Step, refused: list[str]) -> Step:
    """The step with the best target that is not among the `refused` and still serves the goal."""
    if len(step.moves) != 1:
        raise Conflict("Only a step of one move can be given another target.")
    [move] = step.moves
    mobility = Mobility(fleet, move_rules(fleet, goal))
    builder = PlanBuilder(fleet, mobility, 1, Evenly(load_classes(fleet, [])), Deadline(0))
    among = fleet.columns.is_host & ~_hosts_named(fleet, [*refused, *_emptied_with(plan, step)])
    if builder.may_move(move.server):
        if isinstance(goal, Rebalance):
            among &= _as_good_for_balance(builder, goal, plan, move)
        elif isinstance(goal, Repair):
            among &= _as_good_for_rules(builder, goal, move)
    if not builder.move({move.server: among}):
        raise Conflict(f"No other host can take {quoted(move.name)}.")
    moves = builder.bare_steps()[0].moves
    builder.undo(0)
    return replace(step, moves=moves, planned=step.moves)


def _hosts_named(fleet: Fleet, names: list[str]) -> Mask:
    found = fleet.columns.nothing()
    found[[fleet.columns.rows[p.id] for name in names for p in fleet.named(Provider, name)]] = True
    return found


def _emptied_with(plan: Plan, step: Step) -> list[str]:
    """The hosts that are being emptied while a step runs."""
    return list(plan.disables) if step.wave is None else plan.hosts_of_wave(step.wave)


def _as_good_for_balance(builder: PlanBuilder, goal: Rebalance, plan: Plan, move: Move) -> Mask:
    fleet = builder.fleet
    builder.keep_soft_rules = True
    among = ~_hosts_named(fleet, [other.source for other in plan.moves if other.source])
    if goal.aim != "even":
        builder.strategy = strategy_named("pack")
        return among & in_use(fleet)
    if goal.by != "booked":
        return fleet.columns.nothing()  # Only a new search has the readings.
    loads = BookedLoads(fleet, load_classes(fleet, goal.resources))
    after = loads.shares(builder.need(move.server)).max(axis=0)
    cooler: Mask = after < loads.shares().max(axis=0)[builder.host(move.server)]
    return among & cooler


def _as_good_for_rules(builder: PlanBuilder, goal: Repair, move: Move) -> Mask:
    """Where the planned move changes domain, so must its stand-in."""
    fleet = builder.fleet
    builder.keep_soft_rules = goal.soft
    source, target = builder.host(move.server), fleet.columns.rows[find_host(fleet, move.target).id]
    among = fleet.columns.is_host.copy()
    for rule in (rule for group in fleet.groups_of(move.server) for rule in group.rules):
        domains = fleet.labels.domains(rule.scope)
        if domains[source] != domains[target]:
            among &= domains != domains[source] if rule.apart else domains == domains[target]
    return among
