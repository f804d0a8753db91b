"""Alembic migrations. They run when a ledger is opened."""
