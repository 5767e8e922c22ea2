"""Random fleets and queries, for comparing two Placement APIs."""

import uuid

from berth.model.placement_dump import ConsumerEntry, PlacementDump, ProviderEntry
from berth.model.records import Inventory

SHARES = "MISC_SHARES_VIA_AGGREGATE"
TRAITS = ("HW_CPU_X86_AVX2", "HW_NUMA_ROOT", "STORAGE_DISK_SSD", "CUSTOM_GOLD")
CLASSES = ("VCPU", "MEMORY_MB", "DISK_GB", "CUSTOM_CARD")


def new_id(rng):
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def random_fleet(rng, hosts, *, children=4, pools=2):
    """Usage ignores capacity and unit limits, so some providers are overcommitted."""
    aggregates = [new_id(rng) for _ in range(4)]
    providers = {}

    def inventory():
        return Inventory(
            total=rng.randint(3, 10),
            reserved=rng.choice([0, 0, 1]),
            min_unit=rng.choice([1, 1, 1, 1, 1, 2]),
            max_unit=rng.choice([3, 100, 100]),
            step_size=rng.choice([1, 1, 1, 1, 1, 2]),
            allocation_ratio=rng.choice([1.0, 1.0, 1.5]),
        )

    def add(parent, classes, share, extra=()):
        key = new_id(rng)
        providers[key] = ProviderEntry(
            name=f"provider-{len(providers)}",
            parent=parent,
            inventories={name: inventory() for name in classes},
            traits=frozenset([*(t for t in TRAITS if rng.random() < 0.45), *extra]),
            aggregates=frozenset(a for a in aggregates if rng.random() < share),
        )
        return key

    def some(classes, chance):
        return [name for name in classes if rng.random() < chance]

    for _ in range(hosts):
        tree = [add(None, some(CLASSES, 0.75), 0.45)]
        for _ in range(rng.choice(range(children + 1))):
            tree.append(add(rng.choice(tree), some(CLASSES, 0.45), 0.2))
    for _ in range(pools):
        add(None, ["DISK_GB", *some(["CUSTOM_CARD"], 0.4)], 0.5, [SHARES])

    consumers = {}
    for key, provider in providers.items():
        for _ in range(rng.randint(0, 2)):
            if use := {name: rng.randint(1, 3) for name in some(provider.inventories, 0.6)}:
                kind = rng.choice(["INSTANCE", "MIGRATION", None])
                owner = f"project-{rng.randrange(3)}", f"user-{rng.randrange(3)}"
                consumers[new_id(rng)] = ConsumerEntry(*owner, {key: use}, consumer_type=kind)
    return PlacementDump(("CUSTOM_CARD",), ("CUSTOM_GOLD",), providers, consumers)


def random_conditions(rng, ledger, version, suffix, chance=0.25):
    aggregates = sorted({a for provider in ledger.providers.values() for a in provider.aggregates})
    traits, groups = rng.sample(TRAITS, 4), rng.sample(aggregates, 4)
    choices = [
        (18, "required", traits[0], chance),
        (22, "required", f"!{traits[1]}", chance / 2),
        (39, "required", f"in:{traits[2]},{traits[3]}", chance),
        (21, "member_of", f"in:{groups[0]},{groups[1]}", chance),
        (24, "member_of", groups[2], chance / 3),
        (32, "member_of", f"!{groups[3]}", chance / 2),
        (31, "in_tree", rng.choice(list(ledger.providers)), chance / 3),
    ]
    return [
        (key + suffix, value)
        for since, key, value, odds in choices
        if version >= since and rng.random() < odds
    ]


def random_query(rng, ledger, version, *, pitfalls=False):
    """Return the parameters of a request for allocation candidates.

    Without `pitfalls`, no class is in both the loose group and another unless group_policy is
    none: Placement then adds up amounts wrongly.
    """
    count = rng.choice([0, 1, 2, 2, 3]) if version >= 25 else 0
    suffixes = [f"_G{n}" if version >= 33 else str(n) for n in range(1, count + 1)]
    policy = rng.choice(["none", "isolate"])
    fields, classes = [], list(CLASSES)

    def ask(suffix, most):
        names = rng.sample(classes, rng.randint(1, min(most, len(classes))))
        fields.append((f"resources{suffix}", ",".join(f"{n}:{rng.randint(1, 3)}" for n in names)))
        fields.extend(random_conditions(rng, ledger, version, suffix))
        return names

    if not suffixes or rng.random() < 0.6:
        loose = ask("", 3)
        if policy == "isolate" and not pitfalls:
            classes = [name for name in classes if name not in loose]
    for suffix in suffixes:
        ask(suffix, 2)
    if version >= 36 and suffixes and rng.random() < 0.5:
        if rng.random() < 0.6 and (
            conditions := random_conditions(rng, ledger, version, "_TOP", 0.6)
        ):
            fields += conditions
            suffixes.append("_TOP")
        fields.append(("same_subtree", ",".join(suffixes[-rng.randint(2, 3) :])))
        if len(suffixes) > 2 and rng.random() < 0.4:
            fields.append(("same_subtree", ",".join(suffixes[:2])))
    if suffixes:
        fields.append(("group_policy", policy))
    if version >= 35 and rng.random() < 0.3:
        fields.append(("root_required", rng.choice(["", "!"]) + rng.choice(TRAITS)))
    return fields
