"""How old the pictures of followed clouds are, and which moves those clouds have refused."""

from datetime import datetime

from berth.model.schema.specs import Name, Spec
from berth.model.schema.views import View


class RefusalSpec(Spec, frozen=True):
    """The cloud would not move this server to this host."""

    server: Name
    host: Name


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
