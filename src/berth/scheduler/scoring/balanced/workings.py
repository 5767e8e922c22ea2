"""What one decision has worked out, kept from choosing a host to choosing its providers."""

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Rows
from berth.scheduler.request import Evaluation
from berth.scheduler.scoring.balanced.outlook import Outlook
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.slot_cache import SlotCache

_NONE_TRIED: tuple[Rows, Rows] = np.zeros(0, np.intp), np.zeros((0, 0), np.intp)


class Workings:
    """A fleet has one, which starts afresh for each evaluation."""

    shape: Shape

    def __init__(self, fleet: Fleet) -> None:
        self.cache = SlotCache(fleet)
        self.tried = _NONE_TRIED  # Hosts, and the providers that their parts would go to.
        self._evaluation: Evaluation | None = None
        self._outlook: Outlook | None = None

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Workings":
        workings = evaluation.fleet.derived(cls)
        if workings._evaluation is not evaluation:
            workings.cache.refresh()
            workings.shape = Shape.of(evaluation.request.demand)
            workings.tried, workings._outlook = _NONE_TRIED, None
            workings._evaluation = evaluation
        return workings

    @property
    def outlook(self) -> Outlook:
        """Made when first needed: the kernel has its own."""
        if self._outlook is None:
            self._outlook = Outlook(self.cache, self.shape)
        return self._outlook
