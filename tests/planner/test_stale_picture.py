"""A stale picture of a followed cloud puts a "no" in doubt, as it does a "yes"."""

import pytest

from berth.fleet.transaction import Transaction
from berth.model.records import Source
from berth.planner.capacity.count import capacity
from berth.planner.capacity.failure import survey
from berth.planner.deadline import Deadline
from tests.support.fleets import book, build, host, order


@pytest.mark.parametrize(("age", "exact", "survives"), [(0, True, False), (86_400, False, None)])
def test_a_fleet_that_was_full_when_last_read(age, exact, survives):
    fleet = build(hosts=[host("a"), host("b")])
    book(fleet, resources={"VCPU": 8}, count=2)
    with Transaction(fleet) as tx:
        tx.put(Source("openstack", tx.now - age))
    found, failures = capacity(fleet, "x", order(fleet)), survey(fleet, "host", Deadline(20))
    assert (found.fits, found.exact, failures.survives) == (0, exact, survives)
    assert [doubt.reason for doubt in failures.domains[0].unverified] == list(found.unverified)
    assert failures.domains[0].homeless == 1
