"""The folders that each pipeline last worked in, so that the desk finds them without being told."""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from tasks.items.ledger import outbox
from tasks.items.ledger.database import Database
from tasks.items.ledger.schema import setups
from tasks.items.model import stored_json

SETUP = "setup"


def remember(database: Database, pipeline: str, name: str, settings: Mapping[str, Any]) -> None:
    """Store the folders and settings that a set-up was last run with."""
    if recall(database, pipeline).get(name) != settings:
        with database.writing() as transaction:
            row = (pipeline, name, stored_json(settings, "A set-up"))
            transaction.insert_rows(setups, setups.c.keys(), [row], replace=True)
            outbox.queue_for(transaction, f"{name}/", log_entry(pipeline, settings))


def log_entry(pipeline: str, settings: Mapping[str, Any]) -> outbox.LogEntry:
    """A set-up as the decision log keeps it."""
    return {"kind": SETUP, "pipeline": pipeline, "settings": dict(settings)}


def recall(database: Database, pipeline: str) -> dict[str, dict[str, Any]]:
    """Return a pipeline's set-ups by name."""
    query = sa.select(setups.c.name, setups.c.settings).where(setups.c.pipeline == pipeline)
    with database.reading() as transaction:
        return {name: json.loads(text) for name, text in transaction.execute(query.order_by(setups.c.name))}
