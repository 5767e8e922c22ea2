"""What a strategy is."""

from typing import Protocol

from berth.fleet.index.arrays import Floats, Rows
from berth.scheduler.request import Evaluation, ProviderNeed


class Strategy(Protocol):
    """A scorer, or a weighted sum of several: it gives each host a cost, and the lowest is best.

    Costs depend on stored state alone, so that replicas agree.
    A strategy only orders what fits: it cannot refuse. Ties go to the oldest provider.
    """

    @property
    def name(self) -> str: ...

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        """A cost for each of these hosts, all of which passed the filters."""

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        """A cost for each provider of one host that could serve a need."""
