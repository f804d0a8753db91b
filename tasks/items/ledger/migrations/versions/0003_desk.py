"""Why each event failed, what happened lately, where folders are, and which feeds show a withdrawn item."""

import json
import re

import sqlalchemy as sa
from alembic import op

from tasks.items.ledger.migrations.columns import Name, required

revision = "0003"
down_revision = "0002"

_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def upgrade() -> None:
    """Apply this revision."""
    op.create_table(
        "setups",
        *required(pipeline=Name, name=Name, settings=sa.Text),
        sa.PrimaryKeyConstraint("pipeline", "name"),
    )
    op.add_column("newest", sa.Column("cause", Name))
    _fill_in_causes()
    op.add_column("aggregations", sa.Column("withdrawal", sa.BigInteger, nullable=False, server_default="0"))
    is_aside = (sa.column("held") == sa.true()) | (sa.column("deleted") == sa.true())
    for name, table, columns, where in (
        ("items_aside", "items", ["id"], is_aside),
        ("newest_by_cause", "newest", ["name", "cause", "item"], sa.column("cause").is_not(None)),
        ("newest_by_time", "newest", ["name", "ended"], sa.column("from_pipeline") == sa.true()),
    ):
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)


def _fill_in_causes() -> None:
    connection = op.get_bind()
    failures = connection.exec_driver_sql(
        "SELECT newest.item, newest.name, report FROM newest JOIN events USING (item, sequence)"
        " WHERE newest.outcome = 'failure'"
    )
    rows = [{"item": item, "name": name, "cause": _cause(text)} for item, name, text in failures]
    if rows:
        statement = sa.text("UPDATE newest SET cause = :cause WHERE item = :item AND name = :name")
        connection.execute(statement, rows)


def _cause(report: str) -> str:
    """The code of the report's first finding, with what cannot be printed escaped."""
    code = str((json.loads(report).get("findings") or [{}])[0].get("code", ""))
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], code)[:100]
