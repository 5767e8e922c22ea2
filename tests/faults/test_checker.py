"""The checker finds each kind of violation in a history made to hold it, and only that."""

import pytest

from tests.faults.history import DONE, REFUSED, UNKNOWN, History, Read, Seat, Write, check

HERE, THERE = Seat("h0", 4), Seat("h2", 4)


def write(effect, at, outcome=DONE, server="a"):
    return Write("route", server, effect, at, at + 1, outcome)


def read(seat, at, final=False):
    return Read([("a", seat)] if seat else [], at, at + 1, final=final)


def together(*seats):
    return [write(seat, 0, server=f"s{number}") for number, seat in enumerate(seats)]


@pytest.mark.parametrize(
    ("writes", "reads", "kinds"),
    [
        ([write(HERE, 0), write(THERE, 2)], [read(HERE, 2.5), read(THERE, 2.5)], []),
        ([write(HERE, 0), write(None, 2, UNKNOWN)], [read(HERE, 5), read(None, 9)], []),
        ([write(Seat(None, 4), 0)], [read(THERE, 5)], []),
        ([write(HERE, 0), write(THERE, 2)], [read(HERE, 4)], ["stale read"]),
        ([write(HERE, 0), write(None, 2)], [read(HERE, 4)], ["stale read"]),
        ([write(HERE, 0)], [read(None, 4, final=True)], ["acknowledged write lost"]),
        ([write(HERE, 0, REFUSED)], [read(HERE, 4)], ["refused write applied"]),
        ([write(HERE, 0), write(THERE, 2, REFUSED)], [read(THERE, 4)], ["refused write applied"]),
        ([], [read(HERE, 0)], ["server from nowhere"]),
        ([write(HERE, 0)], [Read([("a", HERE)] * 2, 2, 3)], ["booked twice"]),
        (together(*[HERE] * 4), [], []),
        (together(*[HERE] * 5), [], ["capacity broken"]),
        (together(Seat("h0", 1, "apart0"), Seat("h2", 1, "apart0")), [], []),
        (together(Seat("h0", 1, "apart0"), Seat("h1", 1, "apart0")), [], ["rule broken"]),
        (together(Seat("h0", 1, "together0"), Seat("h2", 1, "together0")), [], ["rule broken"]),
        (together(Seat("n0", 2, None, (0, 1)), Seat("n1", 1, None, (1,))), [], []),
        (together(Seat("n0", 2, None, (0, 1)), Seat("n0", 1, None, (1,))), [], ["pinned twice"]),
        ([write(Seat(None, 2), 0)], [read(Seat("n0", 2), 4)], ["pins lost"]),
        (
            [write(Seat("n0", 1, None, (0,)), 0)],
            [read(Seat("n0", 1, None, (1,)), 4)],
            ["stale read"],
        ),
    ],
)
def test_the_checker(writes, reads, kinds):
    assert [kind for kind, _ in check(History(writes, reads))] == kinds
