"""Berth's folder for this user: the default database, and admin tokens of local servers.

A token is filed under its database, and each port names the database that is served there,
so one user can run several servers and switch databases on a port.
"""

import ipaddress
import os
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import platformdirs
from boltons.fileutils import atomic_save


def folder() -> Path:
    return Path(os.environ.get("BERTH_HOME") or platformdirs.user_data_dir("berth")).expanduser()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def token_file(database_id: str) -> Path:
    return folder() / "tokens" / database_id


def save_token(database_id: str, secret: str) -> None:
    _write_private(token_file(database_id), secret)


def announce(port: int, database_id: str) -> None:
    _write_private(folder() / "ports" / str(port), database_id)


def local_token(url: str) -> str | None:
    """The admin token of the server at `url`, if that is on this machine and this user runs it."""
    try:
        address = urlsplit(url)
        if not is_loopback(address.hostname or ""):
            return None
        database_id = (folder() / "ports" / str(address.port)).read_text().strip()
        return token_file(database_id).read_text().strip()
    except (OSError, ValueError):
        return None


def _write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_save(str(path), file_perms=0o600, part_file=f".berth-{uuid4().hex}") as file:
        file.write(f"{text}\n".encode())
