"""Questions about providers, as Placement's API asks them."""

from msgspec import Struct

from berth.model.demand import ANY_TRAITS, Resources, TraitFilter


class RequestGroup(Struct, frozen=True):
    """Resources, and conditions on the providers that serve them.

    A group with a `suffix` is served by one provider. The one without is loose: each class may
    come from another provider, whose traits count together, and a root's aggregates span its tree.
    """

    suffix: str = ""
    resources: Resources = {}
    traits: TraitFilter = ANY_TRAITS
    member_of: TraitFilter = ANY_TRAITS
    in_tree: str | None = None


class CandidateQuery(Struct, frozen=True):
    """Groups to serve from one tree and the pools that are shared with it.

    Each set in `same_subtree` names groups of which one must get an ancestor of all the others'
    providers. `one_per_tree` is for clients that predate nested providers.
    """

    groups: tuple[RequestGroup, ...]
    isolate: bool = False
    root_traits: TraitFilter = ANY_TRAITS
    same_subtree: tuple[frozenset[str], ...] = ()
    one_per_tree: bool = False
    limit: int | None = None


class Narrowing(Struct, frozen=True):
    """How many hosts can serve a query's conditions up to and including this one."""

    condition: str
    hosts: int


class QueryExplanation(Struct, frozen=True):
    """`cause` is the condition that removed the last host, or None if candidates remain."""

    message: str
    hosts: int
    steps: tuple[Narrowing, ...]
    cause: str | None = None
