"""How old the pictures of followed clouds are."""

from datetime import datetime

from berth.model.schema.views import View


class SourceView(View, frozen=True):
    """A followed cloud. `age` is the seconds since its last reading began, at `read_at`."""

    name: str
    read_at: datetime
    age: float
    stale: bool
    message: str


class Sources(View, frozen=True):
    """`database` is the same on every replica of one Berth, and on no other."""

    sources: list[SourceView]
    database: str
