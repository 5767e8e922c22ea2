"""Check the output of `berth simulate --out` against its inputs.

    python -m benchmarks.checker FLEET REQUESTS OUT

This is a second opinion: it imports nothing from Berth and is written from the manual alone.
It reads well-formed YAML or JSON fleets, and requests as JSON lines.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

INVENTORY = {"reserved": 0, "min_unit": 1, "max_unit": 2**31 - 1, "step_size": 1}


@dataclass
class Report:
    placed: int = 0
    refused: int = 0
    breaches: list[str] = field(default_factory=list)


def check_files(fleet: Path, requests: Path, out: Path) -> Report:
    parse = json.loads if fleet.suffix == ".json" else yaml.safe_load
    return check(parse(fleet.read_text()), _lines(requests), _lines(out))


def _lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def check(fleet: dict, requests: list[dict], servers: list[dict]) -> Report:
    """Replay the requests, booking what `servers` says was booked, and list every breach."""
    cloud, report, answers = Cloud(fleet), Report(), iter(servers)
    for request in requests:
        if "delete" in request:
            cloud.free(request["delete"])
            continue
        count = request.get("count", 1)
        names = [request["name"] + (f"-{n + 1}" if count > 1 else "") for n in range(count)]
        batch = [next(answers, {}) for _ in names]
        if [server.get("name") for server in batch] != names:
            report.breaches.append(f"{request['name']}: the output does not follow the requests")
            return report
        placed = [server for server in batch if server["host"] is not None]
        if 0 < len(placed) < count:
            report.breaches.append(f"{request['name']}: placed only in part")
        report.placed += len(placed)
        report.refused += count - len(placed)
        for server in placed:
            report.breaches += [f"{server['name']}: {why}" for why in cloud.book(request, server)]
    report.breaches += [f"{server['name']}: nobody asked for it" for server in answers]
    return report


class Cloud:
    def __init__(self, fleet: dict) -> None:
        self.labels, self.root, self.traits, self.inventory = {}, {}, {}, {}
        for host in fleet.get("hosts", []):
            labels = host.get("labels", {}).items()
            self.labels[host["name"]] = {k: str(v) for k, v in labels if v is not None}
            self._add(host, host["name"])
        self.flavors = {flavor["name"]: flavor for flavor in fleet.get("flavors", [])}
        self.rules = {group["name"]: group["rules"] for group in fleet.get("groups", [])}
        self.used = Counter()
        self.members = defaultdict(list)
        self.booked = defaultdict(list)

    def _add(self, provider: dict, root: str) -> None:
        name = provider["name"]
        self.root[name], self.traits[name] = root, set(provider.get("traits") or [])
        for resource, given in provider.get("resources", {}).items():
            amounts = given if isinstance(given, dict) else {"total": given}
            self.inventory[name, resource] = INVENTORY | amounts
        for child in provider.get("children", []):
            self._add(child, root)

    def book(self, request: dict, server: dict) -> list[str]:
        host, amounts = server["host"], _amounts(server)
        if host not in self.labels or self._is_pool(host):
            return [f"{host} is not a host"]
        if missing := [key for key in amounts if key not in self.inventory]:
            return [f"{provider} has no {resource}" for provider, resource in missing]
        self.used.update(amounts)
        self.booked[server["name"]].append((request, server))
        faults = [*self._capacity(host, amounts), *self._demand(request, host, amounts)]
        if request.get("group") is not None:
            self.members[request["group"]].append((request, server))
            faults += self._rules(request["group"], host)
        return faults

    def free(self, name: str) -> None:
        for request, server in self.booked.pop(name, []):
            self.used.subtract(_amounts(server))
            if request.get("group") is not None:
                self.members[request["group"]].remove((request, server))

    def _is_pool(self, root: str) -> bool:
        return "MISC_SHARES_VIA_AGGREGATE" in self.traits[root]

    def _capacity(self, host: str, amounts: Counter) -> Iterator[str]:
        for (provider, resource), amount in amounts.items():
            root, has = self.root[provider], self.inventory[provider, resource]
            shared = self._is_pool(root) and self.labels[root].items() & self.labels[host].items()
            if root != host and not shared:
                yield f"{provider} is not part of {host}"
            capacity = (has["total"] - has["reserved"]) * has.get("allocation_ratio", 1)
            if self.used[provider, resource] > capacity:
                yield f"{provider} is over capacity in {resource}"
            if not has["min_unit"] <= amount <= has["max_unit"] or amount % has["step_size"]:
                yield f"{amount} {resource} breaks the unit limits of {provider}"

    def _demand(self, request: dict, host: str, amounts: Counter) -> Iterator[str]:
        flavor = self.flavors[request["flavor"]] if request.get("flavor") else {}
        if "COMPUTE_STATUS_DISABLED" in self.traits[host]:
            yield f"{host} is disabled"
        for key, condition in (flavor.get("labels", {}) | request.get("labels", {})).items():
            if not _meets({self.labels[host].get(key)}, str(condition)):
                yield f"{host} fails the label condition {key}={condition}"
        resources = _wanted(flavor.get("resources", {}) | request.get("resources", {}))
        parts = flavor.get("parts", []) if request.get("parts") is None else request["parts"]
        traits = flavor.get("traits", []) + request.get("traits", [])
        sources = [
            {provider for provider, _ in rest}
            for rest in self._without_parts(parts, amounts, set())
            if len(rest) == len(resources) and {key[1]: n for key, n in rest.items()} == resources
        ]
        if not sources:
            yield "the allocations do not match the resources and parts asked for"
        elif not any(self._have({host, *providers}, traits) for providers in sources):
            yield f"{host} fails the traits {traits}"

    def _without_parts(self, parts: list[dict], amounts: Counter, taken: set) -> Iterator[Counter]:
        """What is left of `amounts` after each way of giving every part a provider of its own."""
        if not parts:
            yield amounts
            return
        for provider in {provider for provider, _ in amounts} - taken:
            needs = Counter({(provider, k): n for k, n in _wanted(parts[0]["resources"]).items()})
            if needs <= amounts and self._have({provider}, parts[0].get("traits", [])):
                yield from self._without_parts(parts[1:], amounts - needs, taken | {provider})
                if len(parts) == parts.count(parts[0]):
                    taken = taken | {provider}  # Like parts need not be tried in every order.

    def _have(self, providers: set[str], conditions: list[str]) -> bool:
        traits = set().union(*(self.traits[provider] for provider in providers))
        return all(_meets(traits, condition) for condition in conditions)

    def _rules(self, group: str, host: str) -> Iterator[str]:
        for rule in self.rules[group]:
            scope = rule.get("scope", "host")
            here = [
                request
                for request, server in self.members[group]
                if self._domain(server["host"], scope) == self._domain(host, scope)
            ]
            if rule["policy"] == "affinity" and len(here) < len(self.members[group]):
                yield f"group {group} spans more than one {scope}"
            if rule["policy"] == "anti-affinity" and _units(here, rule) > rule.get("max", 1):
                yield f"group {group} has too many in one {scope}"

    def _domain(self, host: str, scope: str) -> str | None:
        return host if scope == "host" else self.labels[host].get(scope)


def _units(members: list[dict], rule: dict) -> int:
    """What `max` counts: partitions, a member without one being its own."""
    if not rule.get("partitioned", True):
        return len(members)
    partitions = [member.get("partition") for member in members]
    return partitions.count(None) + len({str(name) for name in partitions if name is not None})


def _meets(present: set, condition: str) -> bool:
    text = condition.removeprefix("!")
    options = [name.strip() for name in text[3:].split(",")] if text.startswith("in:") else [text]
    return present.isdisjoint(options) == condition.startswith("!")


def _wanted(resources: dict[str, int]) -> dict[str, int]:
    return {name: amount for name, amount in resources.items() if amount}


def _amounts(server: dict) -> Counter:
    allocations = server["allocations"].items()
    return Counter({(name, key): n for name, held in allocations for key, n in held.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("fleet", "requests", "out"):
        parser.add_argument(name, type=Path)
    report = check_files(**vars(parser.parse_args()))
    for breach in report.breaches:
        print(breach)
    print(f"{report.placed} placed, {report.refused} refused, {len(report.breaches)} breaches")
    sys.exit(bool(report.breaches))


if __name__ == "__main__":
    main()
