"""The admin token that lets the command line on the same machine in."""

from pathlib import Path

from berth import home
from berth.fleet.transaction import Transaction
from berth.model.records import Secret, Token
from berth.model.schema.specs import TokenSpec
from berth.service.context.service import DATABASE_ID, Service
from berth.service.context.tokens import add_token


def ensure_admin_token(service: Service, *, anew: bool = False) -> Path | None:
    """Make an admin token if the database has none, or `anew`. Return its file if one was made."""

    def work(tx: Transaction) -> Path | None:
        database_id = tx.fleet.all(Secret)[DATABASE_ID].value
        home.announce(service.settings.port, database_id)
        if not anew and any(token.role == "admin" for token in tx.fleet.all(Token).values()):
            return None
        # Saved before the commit, so that there is never an admin token that nobody has.
        token = add_token(tx, TokenSpec("admin", "admin", "admin"))
        home.save_token(database_id, str(token.secret))
        return home.token_file(database_id)

    return service.store.write(work)
