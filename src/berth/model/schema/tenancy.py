"""What an admin allows tenants: quotas on resources, and the label keys that they may use."""

from typing import Annotated

from msgspec import Meta

from berth.model import limits
from berth.model.schema.specs import Name, Spec
from berth.model.schema.views import View

Limit = Annotated[int, Meta(ge=0, le=2**53)]


class QuotaSpec(Spec, frozen=True):
    """Limits by resource class. Null lifts a limit, and a class that is left out keeps its own."""

    resources: Annotated[dict[Name, Limit | None], Meta(max_length=limits.MAX_CLASSES)]


class QuotaView(View, frozen=True):
    """A class that is not in `limits` has none."""

    project: str
    limits: dict[str, int]
    used: dict[str, int]


class TenantLabels(Spec, frozen=True):
    """The label keys that members and readers may use and see; null until an admin sets them."""

    keys: Annotated[list[Name], Meta(max_length=limits.MAX_CONDITIONS)] | None
