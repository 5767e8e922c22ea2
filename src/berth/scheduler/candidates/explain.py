"""Say which condition of a query leaves no candidates, by adding them one at a time."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from berth.fleet.index.columns import Columns
from berth.model.demand import TraitFilter
from berth.model.errors import Invalid
from berth.model.limits import MAX_CONDITIONS
from berth.model.schema.queries import CandidateQuery, Narrowing, QueryExplanation, RequestGroup
from berth.scheduler.candidates.search import roots_that_serve
from berth.scheduler.candidates.solver import DeadEndBudget

_Stages = Iterator[tuple[str, CandidateQuery]]


def explain_query(columns: Columns, query: CandidateQuery) -> QueryExplanation:
    fleet_size = left = int(columns.is_host.sum())
    steps, budget = [], DeadEndBudget()
    stages = list(islice(_stages(query), MAX_CONDITIONS + 1))
    if len(stages) > MAX_CONDITIONS:
        raise Invalid(f"A query to explain may have at most {MAX_CONDITIONS} conditions.")
    for condition, partial in stages:
        roots = roots_that_serve(columns, partial, budget)
        steps.append(Narrowing(condition, int(columns.is_host[roots].sum())))
        if not len(roots):
            message = _blame(condition, left, fleet_size) + _down(columns)
            return QueryExplanation(message, fleet_size, tuple(steps), condition)
        left = steps[-1].hosts
    message = f"{left:,} of {_hosts(fleet_size)} can serve this request."
    if not left:
        message = "Shared pools alone can serve this request."
    return QueryExplanation(message + _down(columns), fleet_size, tuple(steps))


def _down(columns: Columns) -> str:
    count = int((columns.down & columns.is_host).sum())
    return f" {_hosts(count)} left out for being down." if count else ""


def _blame(condition: str, left: int, fleet_size: int) -> str:
    if not fleet_size:
        return "No candidates: there are no hosts."
    if left == fleet_size:
        return f"No candidates: {condition} rules out every host."
    return f"No candidates: {condition} rules out the last {_hosts(left)}."


def _hosts(count: int) -> str:
    return f"{count:,} host" + "s" * (count != 1)


def _stages(query: CandidateQuery) -> _Stages:
    """Ever stricter queries, each with the condition that it adds. The last is the whole one."""
    partial = CandidateQuery(())
    for group in sorted(query.groups, key=lambda group: not group.resources):
        earlier = partial.groups
        for condition, so_far in _group_stages(group):
            partial = replace(partial, groups=(*earlier, so_far))
            yield condition, partial
    for condition in query.root_traits.conditions():
        partial = replace(partial, root_traits=partial.root_traits & TraitFilter.parse([condition]))
        yield f"root_required={condition}", partial
    if query.isolate:
        partial = replace(partial, isolate=True)
        yield "group_policy=isolate", partial
    for suffixes in query.same_subtree:
        partial = replace(partial, same_subtree=(*partial.same_subtree, suffixes))
        yield f"same_subtree={','.join(sorted(suffixes))}", partial
    if query.one_per_tree:
        yield "one provider of a tree (before microversion 1.29)", query


def _group_stages(group: RequestGroup) -> Iterator[tuple[str, RequestGroup]]:
    suffix = group.suffix
    traits = [(f"required{suffix}={text}", text) for text in group.traits.conditions()]
    aggregates = [
        (f"member_of{suffix}={_plain(text)}", text) for text in group.member_of.conditions()
    ]
    if not group.resources:  # It has no meaning without its conditions.
        yield "&".join(label for label, _ in traits + aggregates) or f"group {suffix}", group
        return
    partial = RequestGroup(suffix)
    for name, amount in group.resources.items():
        partial = replace(partial, resources=partial.resources | {name: amount})
        yield f"resources{suffix}={name}:{amount}", partial
    if group.in_tree:
        partial = replace(partial, in_tree=group.in_tree)
        yield f"in_tree{suffix}={group.in_tree}", partial
    for label, text in aggregates:
        partial = replace(partial, member_of=partial.member_of & TraitFilter.parse([text]))
        yield label, partial
    for label, text in traits:
        partial = replace(partial, traits=partial.traits & TraitFilter.parse([text]))
        yield label, partial


def _plain(condition: str) -> str:
    return condition if "," in condition else condition.removeprefix("in:")
