"""A compact one-to-many index."""

from collections.abc import Collection, Iterator, KeysView


class Index:
    """Maps a key to ids. Most keys have one id, which is kept without a set around it."""

    def __init__(self) -> None:
        self._ids: dict[str, str | set[str]] = {}

    def __getitem__(self, key: str) -> Collection[str]:
        found = self._ids.get(key, ())
        return (found,) if isinstance(found, str) else found

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def keys(self) -> KeysView[str]:
        return self._ids.keys()

    def add(self, key: str, id_: str) -> None:
        found = self._ids.setdefault(key, id_)
        if not isinstance(found, str):
            found.add(id_)
        elif found != id_:
            self._ids[key] = {found, id_}

    def remove(self, key: str, id_: str) -> None:
        found = self._ids[key]
        if isinstance(found, str) or len(found) == 1:
            del self._ids[key]
        else:
            found.remove(id_)
