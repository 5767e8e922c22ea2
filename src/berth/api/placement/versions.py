"""What each microversion adds. A version is its minor number: 1.39 is 39."""

from functools import lru_cache

from berth.api.placement.faults import Fault

AGGREGATES = 1
RESOURCE_CLASSES = 2
PROVIDERS_BY_AGGREGATE = 3
PROVIDERS_BY_RESOURCES = 4
DELETE_INVENTORIES = 5
TRAITS = 6
IDEMPOTENT_CLASS_PUT = 7
CONSUMER_OWNER = 8
PROJECT_USAGES = 9
CANDIDATES = 10
ALLOCATIONS_LINK = 11
ALLOCATIONS_AS_MAP = 12
MANY_CONSUMERS = 13
TREES = 14
CACHE_HEADERS = 15
CANDIDATE_LIMIT = 16
CANDIDATE_TRAITS = 17
PROVIDERS_BY_TRAITS = 18
AGGREGATE_GENERATION = 19
CREATED_PROVIDER_BODY = 20
CANDIDATES_BY_AGGREGATE = 21
FORBIDDEN_TRAITS = 22
ERROR_CODES = 23
REPEATED_MEMBER_OF = 24
GRANULAR_GROUPS = 25
RESERVE_ALL = 26
ALL_CLASSES_IN_SUMMARIES = 27
CONSUMER_GENERATION = 28
NESTED_CANDIDATES = 29
RESHAPER = 30
CANDIDATES_IN_TREE = 31
FORBIDDEN_AGGREGATES = 32
NAMED_GROUPS = 33
MAPPINGS = 34
ROOT_REQUIRED = 35
SAME_SUBTREE = 36
REPARENTING = 37
CONSUMER_TYPES = 38
ANY_OF_TRAITS = 39

LATEST = 39
RANGE = {"min_version": "1.0", "max_version": f"1.{LATEST}"}


@lru_cache(maxsize=128)
def negotiate(header: str) -> int:
    """Read an OpenStack-API-Version header, in which the last entry for Placement counts."""
    entries = (entry.split(None, 1) for entry in header.split(","))
    asked = [entry[1] for entry in entries if len(entry) == 2 and entry[0].lower() == "placement"]
    text = asked[-1].strip() if asked else "1.0"
    if text == "latest":
        return LATEST
    try:
        major, minor = map(int, text.split("."))
    except ValueError:
        problem = f"invalid version string: {text}; write it as 1.{LATEST} or latest"
        raise Fault(400, f"Invalid microversion: {problem}") from None
    if major != 1 or not 0 <= minor <= LATEST:
        raise Fault(406, f"Invalid microversion: Unacceptable version header: {text}", more=RANGE)
    return minor
