"""OpenNebula's rank expressions and stock policies. The highest rank wins."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from berth.fleet.index.arrays import Floats
from berth.integrations.opennebula.conf import Value, read_conf
from berth.integrations.opennebula.xml.documents import as_number
from berth.model.errors import Invalid, quoted

HOST_POLICIES = {
    "packing": "RUNNING_VMS",
    "striping": "- RUNNING_VMS",
    "load-aware": "FREE_CPU",
    "fixed": "PRIORITY",
}
# By the number of the policy in rank.conf. None is the custom one.
_STOCK: dict[str, list[str | None]] = {
    "DEFAULT_SCHED": ["RUNNING_VMS", "- RUNNING_VMS", "FREE_CPU", None, "PRIORITY"],
    "DEFAULT_DS_SCHED": ["- FREE_MB", "FREE_MB", None, "PRIORITY"],
    "DEFAULT_NIC_SCHED": ["USED_LEASES", "- USED_LEASES", None, "PRIORITY"],
}
_STRIPING = "1"

_LONGEST = 1_000
_TOKEN = re.compile(r'[0-9]+(?:\.[0-9]+)?|[A-Za-z][0-9A-Za-z_]*|"[^"]+"|\S')
_BINARY = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_NEGATE = "~"
_PRECEDENCE = {"(": 0, "+": 1, "-": 1, "*": 2, "/": 2, _NEGATE: 3}
_LARGEST = 2**53


class Rank(Struct, frozen=True):
    """An arithmetic expression over attributes, as its steps in postfix order."""

    steps: tuple[float | str | np.ufunc, ...]

    def of(self, figure: Callable[[str], Floats | float]) -> Floats:
        """The rank of one object or an array of them. As in OpenNebula, fractions are cut."""
        stack: list[Floats | float] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, np.ufunc):
                    stack[-step.nin :] = [step(*stack[-step.nin :])]
                else:
                    stack.append(figure(step) if isinstance(step, str) else step)
            ranks: Floats = np.where(np.abs(stack[0]) < _LARGEST, np.trunc(stack[0]), 0)
        return ranks


@lru_cache(maxsize=1024)
def parse_rank(text: str) -> Rank:
    """Read numbers and attributes joined by + - * / and brackets."""
    steps: list[float | str | np.ufunc] = []
    pending = ["("]

    def flush(precedence: int) -> None:
        while _PRECEDENCE[pending[-1]] >= precedence:
            steps.append(_BINARY.get(pending.pop(), np.negative))

    if len(text) > _LONGEST:
        raise Invalid(f"The rank is over {_LONGEST:,} characters long.")
    wants_value = True
    for token in [*_TOKEN.findall(text), ")"]:
        if pending and wants_value and token in ("(", "-"):
            pending.append(_NEGATE if token == "-" else token)
        elif pending and wants_value and (len(token) > 1 or (token.isalnum() and token.isascii())):
            steps.append(float(token) if token[0].isdigit() else token.strip('"').upper())
            wants_value = False
        elif pending and not wants_value and token in _BINARY:
            flush(_PRECEDENCE[token])
            pending.append(token)
            wants_value = True
        elif pending and not wants_value and token == ")":
            flush(1)
            pending.pop()
        else:
            break
    else:
        if not pending:
            return Rank(tuple(steps))
    raise Invalid(f"The rank {quoted(text)} is not arithmetic on attributes and numbers.")


def rank_or(text: str, default: str) -> Rank:
    """A VM's own rank, if it has one that can be read. A bad one does not keep it waiting."""
    try:
        return parse_rank(text or default)
    except Invalid:
        return parse_rank(default)


def figure_in(figures: dict[str, str], name: str) -> float:
    """An attribute that is missing, or is no number, counts as 0."""
    return as_number(figures.get(name, "0")) or 0


class RankConf(Struct, frozen=True):
    """What rank.conf says. The defaults are those that OpenNebula ships.

    A VM takes `memory_scale` times its memory on its system datastore, for a checkpoint.
    """

    hosts: str = HOST_POLICIES["striping"]
    datastores: str = "FREE_MB"
    networks: str = "- USED_LEASES"
    different_networks: bool = True
    memory_scale: float = 0


STOCK_CONF = RankConf()


def read_rank_conf(path: Path) -> RankConf:
    conf = {name: values[0] for name, values in read_conf(path).items()}
    try:
        hosts, datastores, networks = (_default_rank(name, conf.get(name, {})) for name in _STOCK)
        if (scale := as_number(str(conf.get("MEMORY_SYSTEM_DS_SCALE") or 0))) is None:
            raise Invalid("MEMORY_SYSTEM_DS_SCALE must be a number.")
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None
    different = str(conf.get("DIFFERENT_VNETS", "YES")).upper() == "YES"
    return RankConf(hosts, datastores, networks, different, max(scale, 0))


def _default_rank(name: str, setting: Value) -> str:
    ranks = {str(number): rank for number, rank in enumerate(_STOCK[name])}
    if isinstance(setting, str) or (policy := setting.get("POLICY", _STRIPING)) not in ranks:
        raise Invalid(f"{name} must be [ POLICY = N ], with N from 0 to {len(ranks) - 1}.")
    rank = ranks[policy] or setting.get("RANK") or "0"
    parse_rank(rank)
    return rank
