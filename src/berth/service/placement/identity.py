"""Telling whether two addresses lead to the same Berth."""

from hashlib import sha256

from berth.model.records import Secret
from berth.service.context.service import DATABASE_ID, Service


def database_id(service: Service) -> str:
    """The same on every replica of one database, and on no other."""
    with service.store.read(Secret) as fleet:
        return sha256(fleet.all(Secret)[DATABASE_ID].value.encode()).hexdigest()[:32]
