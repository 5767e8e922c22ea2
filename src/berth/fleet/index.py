"""A compact one-to-many index."""

from collections.abc import Collection, Iterator, KeysView, Mapping


class Index:
    """Maps a key to ids. Most keys have one id, which is kept without a set around it.

    A list that it starts with is smaller than a set, and stays one until the key's ids change.
    """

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
        found = self._ids.setdefault(key, id_)
        if isinstance(found, set):
            found.add(id_)
        elif found != id_:
            self._ids[key] = {*self[key], id_}

    def remove(self, key: str, id_: str) -> None:
        found = self._ids[key]
        if isinstance(found, str) or len(found) == 1:
            del self._ids[key]
        elif isinstance(found, set):
            found.remove(id_)
        else:
            self._ids[key] = set(found) - {id_}
