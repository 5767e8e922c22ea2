"""Tokens from Keystone, renewed as they expire."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from berth.agent.settings import listed
from berth.model.errors import Invalid, Unavailable


class KeystoneLogin:
    """Signs in with the options of nova.conf's [placement] section, or else with OS_* variables."""

    def __init__(self, section: Mapping[str, str], ca_file: Path | None) -> None:
        try:
            from keystoneauth1 import loading, session
        except ImportError:
            raise Invalid("--keystone needs Berth installed with its `keystone` extra.") from None
        variables = {k[3:].lower(): v for k, v in os.environ.items() if k.startswith("OS_")}
        self._options = section if section.get("auth_url") else variables
        if not self._options.get("auth_url"):
            raise Invalid("--keystone needs OS_AUTH_URL, or auth_url in nova.conf's [placement].")
        named = ca_file or self._options.get("cafile") or self._options.get("cacert")
        self.ca_file = Path(named) if named else None
        with _keystone_errors():
            loader: Any = loading.get_plugin_loader(self._options.get("auth_type", "password"))
            plugin = loader.load_from_options_getter(lambda option: self._options.get(option.dest))
        self._session = session.Session(plugin, verify=str(named) if named else True, timeout=30)

    def token(self, fresh: bool) -> str:
        with _keystone_errors():
            if fresh:
                self._session.invalidate()
            return str(self._session.get_token())

    def placement_url(self) -> str:
        if override := self._options.get("endpoint_override"):
            return override
        interfaces = self._options.get("valid_interfaces") or self._options.get("interface")
        with _keystone_errors():
            found = self._session.get_endpoint(
                service_type="placement",
                interface=list(listed([interfaces or "internal,public"])),
                region_name=self._options.get("region_name"),
            )
        if not found:
            raise Invalid("Keystone's catalog has no placement endpoint. Give its --url.")
        return str(found)


@contextmanager
def _keystone_errors() -> Iterator[None]:
    from keystoneauth1.exceptions import ClientException

    try:
        yield
    except ClientException as error:
        raise Unavailable(f"Keystone: {error}") from None
