"""Bipartite matching: giving each of some items an option of its own."""

from collections.abc import Iterable, Mapping, Sequence


def match(
    options: Mapping[int, Sequence[int]], items: Iterable[int], owners: dict[int, int]
) -> bool:
    """Give each item one of its options, earlier ones first, and say whether all got one.

    `owners` has the item that holds each option. An owner may be moved to another of its options
    to make way, but an option that is held stays held.
    """

    def settle(item: int, seen: set[int]) -> bool:
        for option in sorted(options[item], key=owners.__contains__):
            if option not in seen:
                seen.add(option)
                if option not in owners or settle(owners[option], seen):
                    owners[option] = item
                    return True
        return False

    return all(settle(item, set()) for item in items)
