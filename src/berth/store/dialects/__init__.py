"""All that differs between SQLite, PostgreSQL and MariaDB."""

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from berth.model.errors import Invalid
from berth.store.dialects.base import Dialect
from berth.store.dialects.mariadb import MariaDB
from berth.store.dialects.postgresql import PostgreSQL
from berth.store.dialects.sqlite import SQLite

_BY_SCHEME: dict[str, type[Dialect]] = {
    "sqlite": SQLite,
    "postgresql": PostgreSQL,
    "postgres": PostgreSQL,
    "mariadb": MariaDB,
    "mysql": MariaDB,
}


def dialect_for(path_or_url: str, *, patient: bool) -> Dialect:
    if not path_or_url.isprintable():
        raise Invalid("The database's path or URL holds a character that cannot be printed.")
    try:
        return _dialect_for(path_or_url, patient)
    except (OSError, RuntimeError) as error:  # An overlong name, or an unknown ~user.
        cause = getattr(error, "strerror", None) or error
        raise Invalid(f"The database's path cannot be used: {cause}") from None


def _dialect_for(path_or_url: str, patient: bool) -> Dialect:
    if "://" not in path_or_url:
        return SQLite(URL.create("sqlite", database=path_or_url), patient=patient)
    try:
        url = make_url(path_or_url)
    except (ArgumentError, ValueError):
        raise Invalid("The database URL is malformed. Write postgresql://USER@HOST/NAME.") from None
    if (scheme := url.get_backend_name().lower()) not in _BY_SCHEME:
        raise Invalid(f"Berth runs on sqlite, postgresql or mariadb, not {scheme}.")
    return _BY_SCHEME[scheme](url, patient=patient)
