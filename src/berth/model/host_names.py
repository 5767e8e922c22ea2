"""One inventory calls a host `c1`, and another `c1.example.com`."""

from collections.abc import Iterable


def same_host(one: str, other: str) -> bool:
    """Whether two names differ only in letter case, or in that one lacks the domain."""
    return one.lower() in (other.lower(), _short(other)) or other.lower() == _short(one)


class HostFinder:
    """Finds a name in a list: exactly, or else the only one there that can mean the same host."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._exact = {name: at for at, name in enumerate(self.names)}
        self._by_whole: dict[str, list[int]] = {}
        self._by_short: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            self._by_whole.setdefault(name.lower(), []).append(at)
            self._by_short.setdefault(_short(name), []).append(at)

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        if "." in name:
            found = self._by_whole.get(name.lower()) or self._by_whole.get(_short(name), [])
        else:
            found = self._by_short.get(name.lower(), [])
        return found[0] if len(found) == 1 else None


def _short(name: str) -> str:
    """An IPv4 address has no domain to drop."""
    return name if name.replace(".", "").isdecimal() else name.partition(".")[0].lower()
