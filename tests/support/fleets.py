"""Small fleets to test with, written by hand or drawn from a seed."""

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import apply_fleet
from berth.fleet.transaction import Transaction
from berth.model.schema.specs import FleetSpec, Request
from berth.scheduler.book import place, read_request
from berth.scheduler.scoring import strategy_named

AVX2 = "HW_CPU_X86_AVX2"
TRAITS = [AVX2, "HW_CPU_X86_SSE", "CUSTOM_OLD"]
CLASSES = ["VCPU", "MEMORY_MB", "DISK_GB"]
POLICIES = ["affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"]


def host(name, vcpu=8, *, traits=(), children=(), resources=None, **labels):
    resources = {"VCPU": vcpu} if resources is None else resources
    return {
        "name": name,
        "resources": resources,
        "traits": list(traits),
        "labels": labels,
        "children": list(children),
    }


def racks(count, each, vcpu=8):
    """Hosts r0h0, r0h1 and so on, labelled rack=r0 and so on."""
    return [host(f"r{r}h{h}", vcpu, rack=f"r{r}") for r in range(count) for h in range(each)]


def group(name, *rules):
    """Each rule is (policy, scope), perhaps followed by a dict of other fields."""
    rules = [{"policy": policy, "scope": scope, **dict(*more)} for policy, scope, *more in rules]
    return {"name": name, "rules": rules}


def apply(fleet, **sections):
    with Transaction(fleet) as tx:
        return apply_fleet(tx, msgspec.convert(sections, FleetSpec), "p", "u")


def build(**sections):
    fleet = Fleet()
    apply(fleet, **sections)
    return fleet


def order(fleet, **request):
    request = {"name": "vm", "resources": {"VCPU": 1}} | request
    return read_request(fleet, msgspec.convert(request, Request), "p", "u")


def book(fleet, strategy="spread", **request):
    with Transaction(fleet) as tx:
        return place(tx, order(fleet, **request), strategy_named(strategy))


def hosts_of(outcome):
    return [choice.host for choice in outcome.decision.choices]


def random_fleet(rng):
    """Sections of a fleet file: flat and nested hosts, a shared pool, and groups of every kind."""
    nested = rng.random() < 0.6
    hosts = []
    for number in range(rng.randint(2, 8)):
        children = [
            _random_provider(rng, f"h{number}c{child}")
            for child in range(rng.randint(0, 3) * nested)
        ]
        labels = {key: f"{key}{rng.randint(0, 2)}" for key in ("rack", "feed")}
        labels = {key: value for key, value in labels.items() if number == 0 or rng.random() < 0.8}
        hosts.append(_random_provider(rng, f"h{number}") | {"labels": labels, "children": children})
        hosts[-1]["traits"] += ["COMPUTE_STATUS_DISABLED"] * (rng.random() < 0.1)
    if rng.random() < 0.3:
        traits = ["MISC_SHARES_VIA_AGGREGATE", *rng.sample(TRAITS, 1)]
        hosts.append(host("pool", resources={"DISK_GB": 12}, traits=traits, rack="rack0"))
    flavor = {"name": "declares-traits", "resources": {"VCPU": 1}, "traits": TRAITS}
    groups = [_random_group(rng, f"g{number}") for number in range(3)]
    return {"hosts": hosts, "flavors": [flavor], "groups": groups}


def _random_provider(rng, name):
    resources = {}
    for resource_class in rng.sample(CLASSES, rng.choice([1, 2, 3, 3])):
        odd = {"reserved": 1, "allocation_ratio": 1.5, "max_unit": 3, "min_unit": 2, "step_size": 2}
        chosen = {key: value for key, value in odd.items() if rng.random() < 0.12}
        resources[resource_class] = {"total": rng.randint(2, 10), **chosen}
    return {"name": name, "resources": resources, "traits": rng.sample(TRAITS, rng.randint(0, 3))}


def _random_group(rng, name):
    rules = []
    for scope in rng.sample(["rack", "feed", "host"], rng.randint(1, 2)):
        policy = rng.choice([*POLICIES, "anti-affinity"])
        most = rng.choice([1, 1, 2]) if policy == "anti-affinity" else 1
        rules.append((policy, scope, {"max": most, "partitioned": rng.random() < 0.8}))
    on_one_host = any(rule[:2] == ("affinity", "host") for rule in rules)
    return group(name, *(rules[:1] if on_one_host else rules))


def random_request(rng):
    def amounts():
        return {name: rng.randint(1, 4) for name in rng.sample(CLASSES, rng.choice([1, 1, 2]))}

    def traits():
        a, b, c = rng.sample(TRAITS, 3)
        return [option for option in (a, f"!{b}", f"in:{b},{c}") if rng.random() < 0.15]

    parts = [{"resources": amounts(), "traits": traits()} for _ in range(rng.choice([0, 0, 1, 2]))]
    request = {
        "resources": amounts() if not parts or rng.random() < 0.6 else {},
        "traits": traits(),
        "parts": parts + parts[: rng.randint(0, 1)],
    }
    if rng.random() < 0.2:
        request["labels"] = {"rack": rng.choice(["rack0", "!rack1", "in:rack1,rack2"])}
    if rng.random() < 0.7:
        request |= {
            "group": f"g{rng.randint(0, 2)}",
            "partition": rng.choice([None, None, "a", "b"]),
        }
    return request
