"""A server that is recorded without its pins gets a guess, on which no answer may rest."""

import msgspec
import pytest

from berth.fleet.fleet_file import export_fleet
from berth.fleet.numa.libvirt import tuning_xml
from berth.fleet.numa.views import cell_views
from berth.model.errors import Conflict
from berth.planner.capacity.count import capacity
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from tests.numa.layouts import guest, numa_host
from tests.support.fleets import apply, book, build, order

FOUND = {"name": "db", "host": "n1", **guest(2)}


def room(fleet, vcpus):
    answer = capacity(fleet, "x", order(fleet, **guest(vcpus)))
    return answer.fits, answer.exact


def exported(fleet):
    return msgspec.to_builtins(export_fleet(fleet, "p", servers=True))


def test_answers_are_not_exact_until_the_real_pins_are_given():
    fleet = build(hosts=[numa_host("n1")])
    assert "pins are guessed" in apply(fleet, servers=[FOUND]).warnings[0]
    (server,) = fleet.servers.values()
    assert room(fleet, 2) == (7, False)
    with pytest.raises(Conflict, match="not known"):
        tuning_xml(fleet, server)
    assert "numa" not in exported(fleet)["servers"][0]
    assert apply(fleet, **exported(fleet)).servers.unchanged == 1

    (cell,) = cell_views(fleet, server.id)
    assert cell.guessed
    apply(fleet, servers=[FOUND | {"numa": [{"node": cell.node, "cpus": cell.cpus}]}])
    apply(fleet, servers=[FOUND])  # What an entry omits stays.
    assert room(fleet, 2) == (7, True)
    assert "guessed" not in msgspec.to_builtins(*cell_views(fleet, server.id))


@pytest.mark.parametrize("numa", [{}, {"numa": []}], ids=str)
def test_pins_given_when_the_layout_comes_later_are_a_guess_too(numa):
    fleet = build(hosts=[numa_host("n1") | {"numa": None}], servers=[FOUND | numa])
    apply(fleet, hosts=[numa_host("n1")])
    assert "which threads" in book(fleet, **guest(2)).decision.choices[0].unverified[0]


@pytest.mark.parametrize(("told", "verdict"), [(False, "unchecked"), (True, "short")])
def test_no_room_is_not_known_either(told, verdict):
    def pins(node, *cpus):
        return {"numa": [{"node": node, "cpus": [100 * node + cpu for cpu in cpus]}] * told or None}

    servers = [
        {"name": f"db{node}", "host": "n1", **guest(5), **pins(node, *range(5))} for node in (0, 1)
    ]
    servers.append({"name": "w", "host": "n2", **guest(4), **pins(0, *range(4))})
    fleet = build(hosts=[numa_host("n1"), numa_host("n2", nodes=1, cores=2)], servers=servers)
    assert room(fleet, 4) == (0, told)
    refusal = book(fleet, **guest(4)).decision.refusal
    assert ("Berth has guessed" in refusal.message) != told
    assert refusal.message.endswith(refusal.nearest[0].sentence())
    several = book(fleet, count=3, **guest(3)).decision.refusal.message
    assert several.startswith("Only 2 of 3 servers fit." if told else "Room was found for 2 of 3")
    verdicts = {loss.name: loss.verdict for loss in survey(fleet, "host", Deadline(30)).domains}
    assert verdicts == {"n1": "short", "n2": verdict}
