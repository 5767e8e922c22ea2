"""A compact one-to-many index."""

from collections.abc import Collection, Iterator, KeysView, Mapping

_FEW = 32


class Index:
    """Maps a key to ids. One id is kept bare and a few in a list, as a set is five times larger."""

    def __init__(self, lists: Mapping[str, list[str]] | None = None) -> None:
        self._ids: dict[str, str | list[str] | set[str]] = dict(lists or {})

    def __getitem__(self, key: str) -> Collection[str]:
        found = self._ids.get(key, ())
        return (found,) if isinstance(found, str) else found

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def keys(self) -> KeysView[str]:
        return self._ids.keys()

    def add(self, key: str, id_: str) -> None:
        if isinstance(found := self._ids.setdefault(key, id_), str):
            if found != id_:
                self._ids[key] = [found, id_]
        elif isinstance(found := self._quick_to_search(key, found), set):
            found.add(id_)
        elif id_ not in found:
            found.append(id_)

    def remove(self, key: str, id_: str) -> None:
        found = self._ids[key]
        if isinstance(found, str) or len(found) == 1:
            del self._ids[key]
        else:
            self._quick_to_search(key, found).remove(id_)

    def _quick_to_search(self, key: str, ids: list[str] | set[str]) -> list[str] | set[str]:
        if isinstance(ids, list) and len(ids) > _FEW:
            ids = self._ids[key] = set(ids)
        return ids
