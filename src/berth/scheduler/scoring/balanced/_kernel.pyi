from berth.fleet.index.arrays import Floats, Rows
from berth.scheduler.scoring.balanced.kernel import ShapeFacts, SlotArrays
from berth.scheduler.scoring.balanced.slots import Singles

def recount(slots: SlotArrays, hosts: list[int], /) -> object: ...
def try_states(
    slots: SlotArrays,
    facts: ShapeFacts,
    used: list[int],
    servers: list[int],
    states: Rows,
    state_count: int,
    hosts: Rows,
    count: int,
    costs: Floats,
    lost: Singles,
    stand_in: Rows,
    /,
) -> float: ...
