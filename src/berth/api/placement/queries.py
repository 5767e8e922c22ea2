"""Read the query strings of GET /allocation_candidates and GET /resource_providers."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

from berth.api.placement import schemas
from berth.api.placement import versions as v
from berth.api.placement.faults import BAD_VALUE, DUPLICATE_KEY, MISSING_VALUE, Fault
from berth.api.placement.validation import SchemaAt, canonical_uuid, validate
from berth.model.demand import ANY_TRAITS, Resources, TraitFilter
from berth.model.limits import MAX_CLASSES, MAX_QUERY_FIELDS, MAX_REQUEST_GROUPS
from berth.model.schema.queries import CandidateQuery, RequestGroup

Fields = dict[str, list[str]]

_INVALID = "Invalid query string parameters"
_GROUP_KEY = re.compile("(?:resources|required|member_of|in_tree)(.*)")
_ANY_OF = "The format 'in:HW_CPU_X86_VMX,CUSTOM_MAGIC'"
_LONGEST_LIMIT = 18  # Digits. A longer one is as good as none, and slow to convert.


def split(query_string: str) -> Fields:
    try:
        pairs = parse_qsl(
            query_string, keep_blank_values=True, errors="strict", max_num_fields=MAX_QUERY_FIELDS
        )
    except UnicodeDecodeError as error:
        raise Fault(400, f"{_INVALID}: {error}") from None
    except ValueError:
        raise Fault(400, f"{_INVALID}: give at most {MAX_QUERY_FIELDS} of them.") from None
    fields: Fields = {}
    for key, value in pairs:
        fields.setdefault(key, []).append(value)
    return fields


def check(fields: Fields, schema_at: SchemaAt, version: int) -> dict[str, str]:
    """Validate the last value of each key, and return those."""
    last = {key: values[-1] for key, values in fields.items()}
    validate(last, schema_at, version, _INVALID)
    return last


def candidate_query(query_string: str, version: int) -> CandidateQuery:
    fields = split(query_string)
    check(fields, schemas.candidate_query, version)
    # Of these two it is the first value that counts, so that one must be valid as well.
    first = {key: fields[key][0] for key in ("limit", "group_policy") if key in fields}
    if any(len(fields[key]) > 1 for key in first):
        check(fields | {key: [first[key]] for key in first}, schemas.candidate_query, version)

    root_traits = _root_traits(fields.get("root_required", ()))
    subtrees = tuple(map(_subtree, fields.get("same_subtree", ())))
    suffixes = dict.fromkeys(found[1] for key in fields if (found := _GROUP_KEY.match(key)))
    if len(suffixes) > MAX_REQUEST_GROUPS:
        raise Fault(400, f"A request may have at most {MAX_REQUEST_GROUPS} groups.")
    groups = tuple(request_group(fields, version, suffix) for suffix in suffixes)
    if version >= v.SAME_SUBTREE:
        _check_subtrees(groups, frozenset().union(*subtrees))
    else:
        _check_all_have_resources(groups)
    _check_trait_conflicts(groups)
    if "group_policy" not in first and sum(map(bool, suffixes)) > 1:
        raise Fault(
            400,
            'The "group_policy" parameter is required when specifying more than one'
            ' "resources{N}" parameter.',
        )
    return CandidateQuery(
        groups,
        isolate=first.get("group_policy") == "isolate",
        root_traits=root_traits,
        same_subtree=subtrees,
        one_per_tree=version < v.NESTED_CANDIDATES,
        limit=int(first["limit"][:_LONGEST_LIMIT]) if "limit" in first else None,
    )


def pasted_query(text: str) -> CandidateQuery:
    """Find the query in a URL or a line of a log, which may also state its microversion."""
    in_line = re.search(r"allocation_candidates\?([^\s\"']*)", text)
    stated = re.search(r"microversion: (1\.\d\d)\b", text)
    version = v.negotiate(f"placement {stated[1]}") if stated else v.LATEST
    return candidate_query(in_line[1] if in_line else text.strip().removeprefix("?"), version)


def request_group(fields: Fields, version: int, suffix: str = "") -> RequestGroup:
    parts: dict[str, Any] = {}
    for text in fields.get(f"resources{suffix}", ()):
        parts["resources"] = _resources(text)
    if texts := fields.get(f"required{suffix}"):
        parts["traits"] = _traits(texts if version >= v.ANY_OF_TRAITS else texts[-1:], version)
    if texts := fields.get(f"member_of{suffix}"):
        parts["member_of"] = _aggregates(texts, version, f"member_of{suffix}")
    for text in fields.get(f"in_tree{suffix}", ()):
        parts["in_tree"] = text.strip()
        if not canonical_uuid(text.strip()):
            problem = f"Expected 'in_tree' parameter to be a format of uuid. Got: {text}"
            raise Fault(400, f"{_INVALID}: {problem}")
    return RequestGroup(suffix, **parts)


def _resources(text: str) -> Resources:
    resources = {}
    for entry in text.split(","):
        if entry.count(":") != 1:
            raise Fault(
                400,
                "Badly formed resources parameter. Expected resources query string parameter in"
                " form: ?resources=VCPU:2,MEMORY_MB:1024."
                f" Got: {entry if text.strip() else 'empty string'}.",
            )
        name, digits = entry.split(":")
        try:
            amount = int(digits)
        except ValueError:
            problem = f"expected positive integer amount. Got: {digits}."
            raise Fault(400, f"Requested resource {name} {problem}") from None
        if amount < 1:
            raise Fault(400, f"Requested resource {name} requires amount >= 1. Got: {amount}.")
        resources[name] = amount
    if len(resources) > MAX_CLASSES:
        raise Fault(400, f"A group may ask for at most {MAX_CLASSES} resource classes.")
    return resources


def _traits(texts: Sequence[str], version: int) -> TraitFilter:
    required, forbidden, any_of = set(), set(), []
    for text in texts:
        if text.startswith("in:"):
            any_of.append(_any_of_traits(text, version))
            continue
        may_forbid = version >= v.FORBIDDEN_TRAITS
        form = "HW_CPU_X86_VMX,!CUSTOM_MAGIC" if may_forbid else "HW_CPU_X86_VMX,CUSTOM_MAGIC"
        for name in map(str.strip, text.split(",")):
            if not name.lstrip("!"):
                raise _bad_traits(form, f"Got an empty trait in: {text}")
            if not name.startswith("!"):
                required.add(name)
            elif may_forbid:
                forbidden.add(name.lstrip("!"))
            else:
                raise _bad_traits(form, f"Got: {text}")
    return TraitFilter(frozenset(required), frozenset(forbidden), tuple(dict.fromkeys(any_of)))


def _any_of_traits(text: str, version: int) -> frozenset[str]:
    if version < v.ANY_OF_TRAITS:
        problem = f"only supported since microversion 1.39. Got: {text}"
        raise Fault(400, f"{_INVALID}: {_ANY_OF} {problem}")
    names = frozenset(map(str.strip, text.removeprefix("in:").split(",")))
    if "" in names:
        raise _bad_traits("in:HW_CPU_X86_VMX,CUSTOM_MAGIC", f"Got an empty trait in: {text}")
    if any(name.startswith("!") for name in names):
        raise Fault(400, f"{_INVALID}: {_ANY_OF} does not support forbidden traits. Got: {text}")
    return names


def _bad_traits(form: str, got: str) -> Fault:
    return Fault(400, f"{_INVALID}: Expected 'required' parameter value of the form: {form}. {got}")


def _root_traits(texts: Sequence[str]) -> TraitFilter:
    if not texts:
        return ANY_TRAITS
    if len(texts) > 1:
        problem = "Query parameter 'root_required' may be specified only once."
        raise Fault(400, problem, DUPLICATE_KEY)
    traits = _traits(texts, v.FORBIDDEN_TRAITS)
    if both := ", ".join(sorted(traits.required & traits.forbidden)):
        problem = f"Conflicting required and forbidden traits found in root_required: {both}"
        raise Fault(400, problem, BAD_VALUE)
    return traits


def _aggregates(texts: Sequence[str], version: int, key: str) -> TraitFilter:
    if len(texts) > 1 and version < v.REPEATED_MEMBER_OF:
        raise Fault(400, f"Multiple {key} parameters are not supported")
    forbidden: set[str] = set()
    any_of = []
    for text in texts:
        listed = text.removeprefix("!")
        if "," in listed and not listed.startswith("in:"):
            raise Fault(
                400,
                "Multiple values for 'member_of' must be prefixed with the 'in:' or '!in:' keyword"
                f" using the valid microversion. Got: {text}",
            )
        ids = listed.removeprefix("in:").split(",")
        for bad in (entry for entry in ids if not canonical_uuid(entry)):
            problem = f"Expected 'member_of' parameter to contain valid UUID(s). Got: {bad}"
            raise Fault(400, f"{_INVALID}: {problem}")
        if listed == text:
            any_of.append(frozenset(ids))
        elif version >= v.FORBIDDEN_AGGREGATES:
            forbidden.update(ids)
        else:
            problem = f"Forbidden {key} parameters are not supported in the specified microversion"
            raise Fault(400, problem)
    return TraitFilter(forbidden=frozenset(forbidden), any_of=tuple(dict.fromkeys(any_of)))


def _subtree(text: str) -> frozenset[str]:
    suffixes = frozenset(map(str.strip, text.split(",")))
    if "" in suffixes:
        problem = "Empty string (unsuffixed group) can not be specified in `same_subtree`"
        raise Fault(400, problem, BAD_VALUE)
    return suffixes


def _check_subtrees(groups: Sequence[RequestGroup], named: frozenset[str]) -> None:
    if not any(group.resources for group in groups):
        problem = "There must be at least one resources or resources[$S] parameter."
        raise Fault(400, problem, MISSING_VALUE)
    if idle := [g.suffix for g in groups if not g.resources and g.suffix not in named]:
        raise Fault(
            400,
            "Resourceless suffixed group request should be specified in `same_subtree` query"
            f" param: bad group(s) - {idle}.",
            BAD_VALUE,
        )
    suffixes = [group.suffix for group in groups]
    if unknown := sorted(named.difference(suffixes)):
        problem = f"should be specified in `same_subtree`: {unknown} not found in {suffixes}."
        raise Fault(400, f"Real suffixes {problem}", BAD_VALUE)


def _check_all_have_resources(groups: Sequence[RequestGroup]) -> None:
    idle = [group for group in groups if not group.resources]
    orphans = {
        "traits": [f"required{group.suffix}" for group in idle if group.traits.wanted()],
        "member_of": [f"member_of{group.suffix}" for group in idle if group.member_of],
    }
    for noun, keys in orphans.items():
        if keys:
            raise Fault(
                400,
                f"All {noun} parameters must be associated with resources."
                f" Found the following orphaned {noun} keys: {', '.join(keys)}",
            )
    if idle:
        raise Fault(400, "All request groups must specify resources.")
    if not groups:
        raise Fault(400, "At least one request group (`resources` or `resources{$S}`) is required.")


def _check_trait_conflicts(groups: Sequence[RequestGroup]) -> None:
    conflicts = sorted(
        f"required{group.suffix}: ({', '.join(sorted(options))})"
        for group in groups
        for options in group.traits.wanted()
        if options <= group.traits.forbidden
    )
    if conflicts:
        raise Fault(
            400,
            "Conflicting required and forbidden traits found in the following traits keys:"
            f" {', '.join(conflicts)}",
        )
