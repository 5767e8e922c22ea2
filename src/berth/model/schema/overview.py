"""What a client needs to draw the whole fleet, and to know what it may ask for."""

from typing import Literal

from berth.model.schema.views import ResourceView, View

HostState = Literal["up", "down", "disabled"]


class Identity(View, frozen=True):
    user: str
    project: str
    roles: list[str]


class Amounts(View, frozen=True):
    capacity: list[int]
    used: list[int]


class SharedPool(View, frozen=True):
    name: str
    resources: dict[str, ResourceView]


class FleetMap(View, frozen=True):
    """Every host, as columns: entry i of each list is about `names[i]`, and covers its tree.

    `traits` holds indexes into `trait_sets`, since like hosts have like traits. `down` has the
    index of every host that is down, even of one whose state is `disabled`.
    """

    names: list[str]
    states: list[HostState]
    labels: dict[str, list[str | None]]
    resources: dict[str, Amounts]
    trait_sets: list[list[str]]
    traits: list[int]
    scopes: list[str]
    down: tuple[int, ...] = ()
    pools: tuple[SharedPool, ...] = ()
