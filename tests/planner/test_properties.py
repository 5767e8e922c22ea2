"""Generated plans, replayed step by step and compared with every plan there is."""

import pytest

from berth.model.schema.plans import Drain, Rebalance, Repair
from berth.planner.moves.goals import plan_moves
from tests.planner.world import carry_out, generate

QUICK = 25
SMALL = [*range(QUICK), *(pytest.param(n, marks=pytest.mark.release) for n in range(QUICK, 400))]


def planned(world, goal):
    """The plan and its end state, once both the second opinion and the applier have accepted it."""
    fleet = world.fleet()
    before = {record.id: record for record in fleet.records()}
    plan = plan_moves(fleet, goal)
    assert {record.id: record for record in fleet.records()} == before
    assert len(plan.moves) <= goal.max_moves
    state = world.replay(plan)
    carry_out(fleet, plan)
    assert {id_: fleet.host_of(server).name for id_, server in fleet.servers.items()} == state
    return plan, state


@pytest.mark.parametrize("seed", SMALL)
def test_a_small_drain_is_the_best_there_is(seed):
    world, goal = generate(seed, 4, 8), Drain(names=["h0"], max_moves=2 + seed % 4)
    plan, state = planned(world, goal)

    def staying(state):
        return sum(host == "h0" for host in state.values())

    best = min((staying(end), moves) for end, moves in world.reachable(goal.max_moves, ["h0"]))
    assert (staying(state), len(plan.moves)) == best
    assert plan.figures[0].bound <= plan.figures[0].after == len(plan.left) == best[0]
    assert plan.ended == "optimal"


@pytest.mark.parametrize("seed", SMALL)
def test_a_small_consolidation_is_the_best_there_is(seed):
    world, goal = generate(seed, 4, 6), Rebalance(aim="pack", max_moves=1 + seed % 4)
    plan, state = planned(world, goal)
    best = min((len(set(end.values())), moves) for end, moves in world.reachable(goal.max_moves))
    assert (len(set(state.values())), len(plan.moves)) == best
    assert plan.figures[0].bound <= plan.figures[0].after == best[0]


@pytest.mark.parametrize("seed", SMALL)
def test_a_small_evening_out_reaches_the_lowest_peak(seed):
    world, goal = generate(seed, 4, 7), Rebalance(max_moves=1 + seed % 4)
    plan, state = planned(world, goal)
    best = min(world.peak(end) for end, _ in world.reachable(goal.max_moves))
    assert plan.figures[0].bound <= plan.figures[0].after == world.peak(state) == best


@pytest.mark.parametrize("seed", SMALL)
def test_a_small_repair_takes_the_fewest_moves(seed):
    world, goal = generate(seed, 4, 7, breaches=True), Repair(max_moves=1 + seed % 4)
    plan, state = planned(world, goal)
    best = min((world.out_of_place(end), moves) for end, moves in world.reachable(goal.max_moves))
    assert (world.out_of_place(state), len(plan.moves)) == best
    assert bool(plan.left) == bool(best[0])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "goal",
    [
        Drain(names=["r0", "r1"], scope="rack", time_limit=2),
        Rebalance(aim="pack", max_moves=30, time_limit=2),
        Rebalance(max_moves=30, time_limit=2),
        Repair(time_limit=2),
    ],
    ids=["drain", "pack", "even", "repair"],
)
def test_every_step_of_a_larger_plan_holds(goal, seed):
    world = generate(seed, 40, 85, breaches=True)
    plan, state = planned(world, goal)
    assert plan.moves
    assert plan.figures[0].after <= plan.figures[0].before
    if isinstance(goal, Repair):
        assert world.out_of_place(state) == plan.figures[1].after < plan.figures[1].before
