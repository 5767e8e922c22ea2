"""`--auth keystone`: keystonemiddleware judges each token."""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import setup_testing_defaults

from berth.model.errors import Invalid, Unauthenticated, Unavailable
from berth.service.context.access import Caller

_SECTION = "keystone_authtoken"
_VERDICT = "berth.verdict"


class KeystoneValidator:
    """The middleware sees the token and nothing else, so no header can pose as its verdict."""

    def __init__(self, config_file: str) -> None:
        """The file is in OpenStack's form. Placement's own placement.conf will do."""
        if not config_file:
            raise Invalid(
                f"--auth keystone needs --keystone-config: a file with a [{_SECTION}] section,"
                " such as /etc/placement/placement.conf."
            )
        try:
            from keystoneauth1.exceptions import ClientException
            from keystonemiddleware import auth_token
            from oslo_config import cfg
        except ImportError:
            fix = "pip install 'berth-scheduler[keystone]'"
            raise Invalid(f"--auth keystone needs keystonemiddleware. Run: {fix}") from None
        config = cfg.ConfigOpts()
        try:
            config([], project="berth", default_config_files=[config_file], default_config_dirs=[])
            options = {"oslo_config_config": config, "include_service_catalog": False}
            self._middleware = auth_token.AuthProtocol(_record_verdict, options)
            # For the WWW-Authenticate header, which tells a client where to log in.
            self.challenge = f'Keystone uri="{config[_SECTION].www_authenticate_uri or ""}"'
            if not config[_SECTION].auth_type:
                raise Invalid(f"{config_file} sets no auth_type in [{_SECTION}].")
            _check_cache_libraries(config[_SECTION])
        except (cfg.Error, ClientException, OSError, UnicodeError) as error:
            raise Invalid(f"--keystone-config: {error}") from None

    def authenticate(self, token: str) -> Caller:
        statuses: list[str] = []
        verdict: dict[str, Any] = {}
        environ: WSGIEnvironment = {"HTTP_X_AUTH_TOKEN": token, _VERDICT: verdict}
        setup_testing_defaults(environ)  # Fills in the keys that WSGI requires.
        try:
            self._middleware(environ, lambda status, *_: statuses.append(status))
        except Exception as error:
            raise Unavailable(f"Keystone could not be asked about the token: {error}") from error
        if verdict.get("HTTP_X_IDENTITY_STATUS") == "Confirmed":
            project = verdict.get("HTTP_X_PROJECT_ID") or ""
            # A role on a domain or on the system gives no rights here, as in Placement.
            roles = verdict.get("HTTP_X_ROLES", "").lower().split(",") if project else []
            return Caller(verdict["HTTP_X_USER_ID"], project, frozenset(roles))
        if statuses[0].startswith("5"):
            raise Unavailable("Keystone could not be asked about the token. See Berth's log.")
        raise Unauthenticated("Keystone does not accept the token. It may have expired.")


@cache
def keystone_for(config_file: str) -> KeystoneValidator:
    """One for each process, since it caches tokens and its own login."""
    return KeystoneValidator(config_file)


def _check_cache_libraries(options: Any) -> None:
    """The middleware imports these only at the first token, and would then fail on every one."""
    if not options.memcached_servers:
        return
    needed = {"memcache": "python-memcached", "cryptography": "cryptography"}
    if any(getattr(options, f"memcache_{kind}_enabled", False) for kind in ("sasl", "tls")):
        needed["bmemcached"] = "python-binary-memcached"
    if missing := " ".join(package for name, package in needed.items() if not find_spec(name)):
        raise Invalid(f"The token cache in [{_SECTION}] needs more. Run: pip install {missing}")


def _record_verdict(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    environ[_VERDICT].update(environ)
    start_response("204 No Content", [])
    return []
