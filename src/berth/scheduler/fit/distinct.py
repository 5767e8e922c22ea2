"""How many servers fit when each needs several different places, such as providers or nodes."""

import numpy as np

from berth.fleet.index.arrays import Ints, Rows


def on_distinct(hosts: Rows, room: Ints, times: int, bound: Ints) -> Ints:
    """By host, how many servers fit if each takes `times` different places, up to a bound.

    `hosts` and `room` have an entry for each place.
    n servers fit if there is room for all that they take with at most n in any one place.
    """
    low, high = 0 * bound, bound
    while (low < high).any():
        middle = (low + high + 1) // 2
        taken = np.bincount(hosts, np.minimum(room, middle[hosts]), len(bound))
        fits = taken >= times * middle
        low, high = np.where(fits, middle, low), np.where(fits, high, middle - 1)
    return low
