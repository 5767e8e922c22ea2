"""Signing in to an OpenStack cloud, and finding its services.

keystoneauth does both, and openstacksdk reads `clouds.yaml`. They are slow to import, so a plain
token loads neither.
"""

import os
import ssl
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from berth.model.errors import Forbidden, Invalid, Unavailable, did_you_mean, quoted

if TYPE_CHECKING:
    from keystoneauth1.session import Session

_KEYSTONE_SECONDS = 30


class SignInRefused(Forbidden):
    """Keystone rejected the credentials. Trying them again could lock the account."""


class Credentials(httpx.Auth):
    """A fixed token, or none, and the certificate authority to trust."""

    def __init__(self, token: str | None = None, ca_file: Path | None = None) -> None:
        if token and not (token.isascii() and token.isprintable() and token == token.strip()):
            raise Invalid("The token holds characters that no token has. Copy it again.")
        self._token = token
        self._ca_file = ca_file

    @cached_property
    def tls(self) -> ssl.SSLContext | bool:
        """What `open_client` takes as `verify`."""
        return _tls_context(str(self._ca_file), None) if self._ca_file else True

    def endpoint(self, service_type: str) -> str | None:
        """The address of a service, or None if it is not known to have one."""
        return None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if self._token:
            request.headers["x-auth-token"] = self._token
        yield request


class CloudCredentials(Credentials):
    """A keystoneauth session: any auth plug-in, with tokens renewed as they expire."""

    def __init__(self, session: "Session", find_endpoint: Callable[[str], str | None]) -> None:
        super().__init__()
        self._session = session
        self._find_endpoint = find_endpoint
        self._refusal: SignInRefused | None = None

    @cached_property
    def tls(self) -> ssl.SSLContext | bool:
        """The trust and the client certificate that the session itself would use."""
        session = self._session
        cert = session.get_auth_connection_params().get("cert", session.cert)
        settings = session.session.merge_environment_settings("", {}, None, session.verify, cert)
        return _tls_context(settings["verify"], settings["cert"])

    def endpoint(self, service_type: str) -> str | None:
        with self._calling_keystone():
            return self._find_endpoint(service_type)

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        reply = yield self._signed(request)
        if reply.status_code == httpx.codes.UNAUTHORIZED and self._session.invalidate():
            yield self._signed(request)

    def _signed(self, request: httpx.Request) -> httpx.Request:
        with self._calling_keystone():
            request.headers.update(self._session.get_auth_headers() or {})
        return request

    @contextmanager
    def _calling_keystone(self) -> Iterator[None]:
        from keystoneauth1 import exceptions

        if self._refusal:
            raise self._refusal
        try:
            yield
        except (exceptions.Unauthorized, exceptions.Forbidden) as error:
            self._refusal = SignInRefused(
                f"Keystone refused to sign in: {error} Check the user, the password and the "
                "project. They are not tried again, which could lock the account."
            )
            raise self._refusal from None
        except (exceptions.ClientException, OSError) as error:
            raise Unavailable(f"Keystone: {error}") from None


def environment_names_a_cloud() -> bool:
    """Whether an `openrc` file or `OS_CLOUD` is in force."""
    return any(os.environ.get(name) for name in ("OS_CLOUD", "OS_AUTH_URL", "OS_AUTH_TYPE"))


def from_cloud(name: str | None = None, ca_file: Path | None = None) -> CloudCredentials:
    """As the `openstack` command: a cloud of `clouds.yaml`, or else `OS_CLOUD` or `OS_*`."""
    from openstack.config import OpenStackConfig

    with _reading_settings("clouds.yaml or the OS_* variables"):
        config = OpenStackConfig(app_name="berth")
        known = [each for each in config.get_cloud_names() if each not in ("defaults", "envvars")]
        name = name or os.environ.get("OS_CLOUD")
        if name and name not in config.get_cloud_names():
            where = config.config_filename or "clouds.yaml, which is missing or is not valid YAML"
            advice = did_you_mean(name, known) or (f" It has {', '.join(known)}." if known else "")
            raise Invalid(f"There is no cloud {quoted(name)} in {where}.{advice}")
        if not (name or environment_names_a_cloud() or len(known) == 1):
            raise Invalid(
                "No cloud is chosen. Give --os-cloud NAME, set OS_CLOUD, or source an openrc file."
            )
        if not (name or environment_names_a_cloud()):
            name = known[0]
        region = config.get_one(name, cacert=str(ca_file) if ca_file else None)
        session = region.get_session()
    session.timeout = session.timeout or _KEYSTONE_SECONDS

    def find_endpoint(service_type: str) -> str | None:
        return region.get_endpoint(service_type) or _from_catalog(
            session,
            service_type=service_type,
            service_name=region.get_service_name(service_type),
            interface=region.get_interface(service_type),
            region_name=region.get_region_name(service_type),
        )

    return CloudCredentials(session, find_endpoint)


def from_section(options: Mapping[str, str], ca_file: Path | None = None) -> CloudCredentials:
    """As a service: the keystoneauth options of one section of its file, such as [placement]."""
    from keystoneauth1 import loading

    with _reading_settings("nova.conf"):
        loader: Any = loading.get_plugin_loader(options.get("auth_type", "password"))
        session = loading.session.Session().load_from_options(
            auth=loader.load_from_options_getter(lambda option: options.get(option.dest)),
            insecure=options.get("insecure", "").lower() in ("true", "yes", "on", "1"),
            cacert=str(ca_file) if ca_file else options.get("cafile"),
            cert=options.get("certfile"),
            key=options.get("keyfile"),
            timeout=float(options.get("timeout") or _KEYSTONE_SECONDS),
        )
    interfaces = options.get("valid_interfaces") or options.get("interface") or "internal,public"

    def find_endpoint(service_type: str) -> str | None:
        return options.get("endpoint_override") or _from_catalog(
            session,
            service_type=service_type,
            interface=interfaces.replace(",", " ").split(),
            region_name=options.get("region_name"),
        )

    return CloudCredentials(session, find_endpoint)


def _from_catalog(session: "Session", **wanted: Any) -> str | None:
    from keystoneauth1.exceptions import CatalogException

    try:
        return session.get_endpoint(**wanted)
    except CatalogException:
        return None


@contextmanager
def _reading_settings(origin: str) -> Iterator[None]:
    """The libraries meet bad settings with errors of many kinds, their own and Python's."""
    try:
        yield
    except Invalid:
        raise
    except Exception as error:
        raise Invalid(f"The credentials in {origin} cannot be used: {error}") from None


def _tls_context(verify: str | bool, cert: str | tuple[str, str] | None) -> ssl.SSLContext:
    """From settings in the form that `requests` takes."""
    try:
        if isinstance(verify, bool):
            context = httpx.create_ssl_context(verify)
        elif Path(verify).is_dir():
            context = ssl.create_default_context(capath=verify)
        else:
            context = ssl.create_default_context(cafile=verify)
        if cert:
            context.load_cert_chain(*([cert] if isinstance(cert, str) else cert))
    except OSError as error:
        files = " or ".join(str(each) for each in (verify, cert) if each and each is not True)
        raise Invalid(f"Cannot read certificates from {files}: {error.strerror}.") from None
    return context
