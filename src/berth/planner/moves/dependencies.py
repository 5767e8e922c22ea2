"""Which steps of a plan must wait for which, so that the others can run side by side."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.model.schema.plans import Step
from berth.planner.moves.mobility import MoveRules


def with_dependencies(fleet: Fleet, rules: MoveRules, steps: Iterable[Step]) -> tuple[Step, ...]:
    """Fill in each step's `after`.

    A step waits for the earlier moves off its target, whose room it may need, and for the last
    move of its server and of each of its groups. A wave waits for the one before as a whole.
    """
    departures: defaultdict[str | None, list[int]] = defaultdict(list)
    last_move: dict[str, int] = {}  # By the id of a server or a group.
    written: list[Step] = []
    for number, step in enumerate(steps, 1):
        if written and written[-1].wave != step.wave:
            departures.clear()
            last_move.clear()
        after = set(departures[step.emptied]) if step.emptied else set()
        for move in step.moves:
            after.update(departures[move.target])
            for id_ in (move.server, *(group.id for group in fleet.groups_of(move.server))):
                after.add(last_move.get(id_, number))
                last_move[id_] = number
        for move in step.moves:
            departures[move.source].append(number)
        if rules.overcommit:
            # Whether a host may go past its capacity depends on every move before.
            after = {number - 1}
        written.append(replace(step, after=tuple(sorted(after - {0, number}))))
    return tuple(written)
