"""Alembic migrations. `berth.store.schema` runs them."""
