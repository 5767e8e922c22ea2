"""What all of Mogan's objects share: links, times and ids."""

from urllib.parse import quote
from uuid import UUID

from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.fleet.views import moment
from berth.model.errors import Invalid, quoted
from berth.model.records import Aggregate, Flavor, Group, Server

PREFIX = "/v1"


def common(call: Call, plural: str, record: Aggregate | Flavor | Group | Server) -> Json:
    href = f"{call.root}{PREFIX}/{plural}/{quote(record.id)}"
    return {
        "uuid": record.id,
        "name": record.name or record.id,
        "created_at": timestamp(record.created_at),
        "updated_at": timestamp(record.updated_at),
        "links": [{"rel": "self", "href": href}, {"rel": "bookmark", "href": href}],
    }


def timestamp(seconds: float) -> str | None:
    return moment(seconds).isoformat(timespec="seconds") if seconds else None


def created(call: Call, shown: Json) -> Json:
    call.response.set_header("Location", shown["links"][0]["href"])
    return shown


def checked_id(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise Invalid(f"Expected a UUID, not {quoted(text)}.") from None
