"""One inventory calls a host `c1`, and another `c1.example.com`."""


def short_name(name: str) -> str:
    return name.partition(".")[0].lower()


def same_host(one: str, other: str) -> bool:
    """Whether two names differ only in letter case, or in that one lacks the domain."""
    return one.lower() in (other.lower(), short_name(other)) or other.lower() == short_name(one)
