"""How full a resource is, in a table."""

from rich.text import Text

from berth.cli.render import output
from berth.model.schema.views import ResourceView

USE_HEADERS = ("Resource", "Used", "Capacity", ">Full")
_NEARLY_FULL = 0.9


def use_row(name: str, use: ResourceView) -> tuple[object, ...]:
    share = f"{use.used / use.capacity:.1%}" if use.capacity else None
    return name, use.used, use.capacity, output.styled(share, _colour(use))


def used_of(use: ResourceView | None) -> Text | None:
    return output.styled(f"{use.used:,}/{use.capacity:,}", _colour(use)) if use else None


def _colour(use: ResourceView) -> str:
    if use.used > use.capacity:
        return "red"
    return "yellow" if use.used > _NEARLY_FULL * use.capacity else ""
