"""Array types shared by the fleet and the scheduler. Unless said otherwise, one entry a row."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Rows = NDArray[np.intp]  # Row numbers, ascending.

_Item = TypeVar("_Item", bound=np.generic)


def widened(array: NDArray[_Item], length: int) -> NDArray[_Item]:
    """Return a copy padded with zeros."""
    wider = np.zeros_like(array, shape=length)
    wider[: len(array)] = array
    return wider


def add_up(rows: NDArray[np.floating]) -> Floats:
    """The sum of a table's rows, added in order so that every machine rounds alike."""
    if len(rows) and rows.shape[1] == 1:  # `reduce` would add a lone column up in pairs.
        return np.add.accumulate(rows, 0, np.float64)[-1:].ravel()
    total: Floats = np.add.reduce(rows, 0, np.float64)
    return total
