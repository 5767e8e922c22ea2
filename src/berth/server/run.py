"""`berth serve`: the checks before a start, and the worker processes."""

import logging
import logging.config
import multiprocessing
import os
import resource
import threading
from contextlib import ExitStack
from functools import partial
from multiprocessing.util import Finalize
from pathlib import Path
from tempfile import TemporaryDirectory

from granian import Granian
from granian.constants import HTTPModes, Interfaces, SSLProtocols
from granian.log import LogLevels

from berth.api.app import create_app
from berth.api.http.keystone import KeystoneValidator
from berth.integrations.opennebula.xml.rpc import Frontend
from berth.model.errors import BerthError
from berth.scheduler.scoring import strategy_named
from berth.server import listening, logs
from berth.server.gateway import Gateway
from berth.service.context.first_start import ensure_admin_token
from berth.service.context.service import Service
from berth.service.inventory.liveness import Watch
from berth.service.observability import counters
from berth.service.servers.external import ExternalScheduler
from berth.settings import Settings
from berth.store import schema
from berth.store.database import Database

_MOST_CONNECTIONS = 65_536  # To one worker.
_FILES_KEPT_FREE = 512  # Of a worker's limit on open files, for its database and its searches.
_STOP_SECONDS = 30
_log = logging.getLogger("berth")


def serve(settings: Settings, *, new_admin_token: bool = False) -> None:
    """Serve until SIGTERM or Ctrl-C. What can go wrong is tried here, where it can be reported."""
    logging.config.dictConfig(logs.configuration(settings.log_level))
    listening.check_tls(settings)
    strategy_named(settings.strategy)
    if settings.auth == "keystone":
        KeystoneValidator(settings.keystone_config)
    if settings.external_scheduler:
        ExternalScheduler(settings)
    if settings.opennebula_url:
        Frontend(settings.opennebula_url, settings.opennebula_auth_file)
    address = listening.free_address(settings)
    database = Database(settings.database())
    schema.upgrade(database)
    database.close()
    if new_admin_token:
        _start_service(settings, new_token=True).close()
    _log.info("Serving %s at %s", database.name, listening.url(settings))
    server = Granian(
        "berth",
        address=address,
        port=settings.port,
        interface=Interfaces.RSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=settings.workers,
        backlog=4096,
        backpressure=_room_for_connections(),
        respawn_failed_workers=True,
        workers_kill_timeout=_STOP_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig=logs.configuration(settings.log_level),
        ssl_cert=Path(settings.tls_cert) if settings.tls_cert else None,
        ssl_key=Path(settings.tls_key) if settings.tls_key else None,
        ssl_protocol_min=SSLProtocols.tls12,
    )
    with ExitStack() as stack:
        shared = None
        if settings.workers > 1:
            shared = Path(stack.enter_context(TemporaryDirectory(prefix="berth-metrics-")))
        server.serve(target_loader=partial(_start_worker, settings, shared), wrap_loader=False)
    _log.info("Stopped")


def _start_service(settings: Settings, *, new_token: bool = False) -> Service:
    service = Service(settings)
    if settings.auth == "token" and (file := ensure_admin_token(service, anew=new_token)):
        _log.info("Made an admin token, which commands on this machine find in %s", file)
    return service


def _start_worker(settings: Settings, shared_metrics: Path | None) -> Gateway:
    if shared_metrics:
        counters.share_between_workers(shared_metrics)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        service = _start_service(settings)
        app = create_app(service)
    except (BerthError, OSError) as error:
        _log.error("Cannot start: %s", error)
        raise SystemExit(1) from None
    Watch(service).start()
    # Workers skip atexit. Closing folds SQLite's log into the database file.
    Finalize(None, service.close, exitpriority=0)
    return Gateway(service, app)


def _room_for_connections() -> int:
    """Each agent keeps one open, so raise the limit on open files as far as the system allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_CONNECTIONS + _FILES_KEPT_FREE
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    return max(allowed - _FILES_KEPT_FREE, allowed // 2)


def _exit_with_parent() -> None:
    """A worker left behind by a killed parent would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
