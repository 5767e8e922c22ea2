"""Where and how the server listens, checked before it starts."""

import os
import socket
import ssl

from berth import home
from berth.model.errors import Conflict, Invalid
from berth.settings import Settings


def url(settings: Settings) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"{'https' if settings.tls_cert else 'http'}://{host}:{settings.port}"


def free_address(settings: Settings) -> str:
    """Granian would share a port with another Berth in silence, so try it here first."""
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Invalid(f"--host {settings.host} is not an address of this machine.") from None
    family, _, _, _, address = min(found, key=lambda info: info[0])
    exposed = not home.is_loopback(str(address[0]))
    if settings.auth == "noauth2" and exposed and not settings.allow_remote_noauth2:
        raise Invalid(
            f"--auth noauth2 lets anyone who reaches {settings.host} be an admin. "
            "Listen on loopback, or add --allow-remote-noauth2."
        )
    try:
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise Conflict(
            f"Cannot listen on {settings.host} port {settings.port}: "
            f"{os.strerror(error.errno or 0)}. Choose another with --host or --port."
        ) from None
    return str(address[0])


def check_tls(settings: Settings) -> None:
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise Invalid("TLS needs both --tls-cert and --tls-key.")
    if settings.tls_cert:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except OSError as error:
            raise Invalid(
                f"Cannot use {settings.tls_cert} with {settings.tls_key}: {error.strerror}. "
                "They must be a PEM certificate chain and its unencrypted key."
            ) from None
