"""What every use case works with."""

import secrets
from contextlib import ExitStack

from berth.fleet.transaction import Transaction
from berth.model.records import Secret
from berth.scheduler.scoring import strategy_named
from berth.service.context.guarded_store import GuardedStore
from berth.service.load.monitor import LoadMonitor
from berth.service.servers.external import ExternalScheduler
from berth.settings import Settings

DATABASE_ID = "database-id"
OPAQUE_ID_KEY = "opaque-id-key"


class Service:
    """Use cases are the functions of this package. They take a Service and a Caller."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.strategy = strategy_named(settings.strategy)
        self.external = ExternalScheduler(settings) if settings.external_scheduler else None
        self.store = GuardedStore(settings)
        self.store.write(_create_secrets)
        self.load = LoadMonitor(self.store, self.strategy)
        self.closing = ExitStack()  # For what an edge starts that must stop with the service.

    def close(self) -> None:
        self.closing.close()
        self.load.close()
        self.store.close()


def _create_secrets(tx: Transaction) -> None:
    for name in DATABASE_ID, OPAQUE_ID_KEY:
        if name not in tx.fleet.all(Secret):
            tx.put(Secret(name, secrets.token_hex(16)))
