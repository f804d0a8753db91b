"""Alembic runs this, on the connection and in the transaction that `database.py` hands it."""

from alembic import context

given = context.config.attributes
context.configure(connection=given["connection"], version_table=given.get("table", "alembic_version"))
context.run_migrations()
