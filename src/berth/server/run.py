"""`berth serve`: the checks before a start, and the worker processes."""

import gc
import logging
import multiprocessing
import os
import socket
import threading
from functools import partial
from wsgiref.types import WSGIApplication

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from berth import home
from berth.api.app import create_app
from berth.api.keystone import Keystone
from berth.integrations.opennebula.rpc import Frontend
from berth.model.errors import BerthError, Conflict, Invalid
from berth.scheduler.strategies import strategy_named
from berth.service.external import ExternalScheduler
from berth.service.first_start import ensure_admin_token
from berth.service.liveness import Watch
from berth.service.service import Service
from berth.settings import Settings
from berth.store import schema
from berth.store.database import Database

# Threads mostly wait for a shared commit, so more of them make larger batches.
_THREADS = 64
_STOP_SECONDS = 30
_log = logging.getLogger("berth")


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or Ctrl-C. What can go wrong is tried here, where it can be reported."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    _log.setLevel(logging.INFO)
    strategy_named(settings.strategy)
    if settings.auth == "keystone":
        Keystone(settings.keystone_config)
    if settings.external_scheduler:
        ExternalScheduler(settings)
    if settings.opennebula_url:
        Frontend(settings.opennebula_url, settings.opennebula_auth_file)
    address = _free_address(settings)
    database = Database(settings.database())
    schema.upgrade(database)
    database.close()
    if settings.new_admin_token:
        _start_service(settings, new_token=True).close()
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    _log.info("Serving %s at http://%s:%d", database.name, host, settings.port)
    Granian(
        "berth",
        address=address,
        port=settings.port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=settings.workers,
        blocking_threads=_THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=_STOP_SECONDS,
        log_level=LogLevels.error,
    ).serve(target_loader=partial(_start_worker, settings), wrap_loader=False)


def _free_address(settings: Settings) -> str:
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


def _start_service(settings: Settings, *, new_token: bool = False) -> Service:
    service = Service(settings)
    if settings.auth == "token" and (file := ensure_admin_token(service, anew=new_token)):
        _log.info("Made an admin token, which commands on this machine find in %s", file)
    return service


def _start_worker(settings: Settings) -> WSGIApplication:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()  # Loading makes millions of objects and no garbage.
    try:
        service = _start_service(settings)
        app = create_app(service)
    except (BerthError, OSError) as error:
        _log.error("Cannot start: %s", error)
        raise SystemExit(1) from None
    Watch(service).start()
    gc.freeze()
    gc.enable()
    return app


def _exit_with_parent() -> None:
    """A worker left behind by a killed parent would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
