"""The loss of a host is judged as its evacuation would go, for a group found in breach too."""

import pytest

from berth.model.schema.plans import Evacuate
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from berth.planner.moves.goals import plan_moves
from tests.planner.world import fleet_of, group, host, server


@pytest.mark.parametrize(("vcpus", "verdict"), [(8, "fits"), (3, "short")])
def test_members_may_restart_in_the_rack_that_they_crowd_already(vcpus, verdict):
    fleet = fleet_of(
        hosts=[host("a", rack="r1"), host("b", vcpus, rack="r1")],
        groups=[group("g", scope="rack")],
        servers=[server(name, "a", groups=["g"]) for name in ("one", "two")],
    )
    verdicts = {loss.name: loss.verdict for loss in survey(fleet, "host", Deadline(20)).domains}
    assert verdicts["a"] == verdict
    assert bool(plan_moves(fleet, Evacuate(names=["a"])).left) == (verdict == "short")
