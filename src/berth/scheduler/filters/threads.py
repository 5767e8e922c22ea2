"""Overcommit shares a host's threads among guests. It cannot make one guest wider than the host."""

from collections.abc import Iterator

from berth.scheduler import wording
from berth.scheduler.request import Evaluation, Restriction


def threads(evaluation: Evaluation) -> Iterator[Restriction]:
    columns = evaluation.fleet.columns
    stock, size = columns.stocks.get("VCPU"), len(columns)
    if stock and stock.overcommits and (vcpus := evaluation.totals.get("VCPU")):
        passes = (stock.tree_total[:size] >= vcpus) | (stock.tree_total[:size] == 0)
        phrase = wording.having(f"fewer than {vcpus:,} CPU threads")
        yield Restriction("capacity", passes, phrase, lasting=True)
