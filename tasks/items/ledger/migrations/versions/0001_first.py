"""The first tables, and the triggers that keep history append-only."""

import uuid

import sqlalchemy as sa
from alembic import op

from tasks.items.ledger.migrations.columns import Name, optional, required

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Apply this revision."""
    op.create_table(
        "items",
        *required(id=Name, types=sa.Text, revision=sa.Integer, change=sa.BigInteger, modified=sa.Double),
        *required(held=sa.Boolean, deleted=sa.Boolean, content=sa.Text, files=sa.Text),
        *optional(files_sequence=sa.Integer),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("items_by_change", "items", ["change", "id"])
    op.create_table(
        "events",
        *required(item=Name, sequence=sa.Integer, id=sa.Text, name=Name, outcome=sa.Text),
        *required(revision=sa.Integer, lasting=sa.Boolean, agent=sa.Text, agent_version=sa.Text),
        *required(from_pipeline=sa.Boolean, started=sa.Double, ended=sa.Double, report=sa.Text),
        *optional(run=sa.Text),
        sa.PrimaryKeyConstraint("item", "sequence"),
        sa.ForeignKeyConstraint(["item"], ["items.id"]),
    )
    op.create_table(
        "newest",
        *required(item=Name, name=Name, sequence=sa.Integer, outcome=sa.Text, revision=sa.Integer),
        *required(lasting=sa.Boolean, from_pipeline=sa.Boolean, ended=sa.Double),
        sa.PrimaryKeyConstraint("item", "name"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "holders",
        *required(id=Name, work=Name, host=sa.Text, pid=sa.Integer, expires=sa.Double),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "claims",
        *required(item=Name, component=Name, token=sa.BigInteger, revision=sa.Integer, started=sa.Boolean),
        *required(alone=sa.Boolean, attempts=sa.Integer, errors=sa.Integer, not_before=sa.Double),
        *required(edits=sa.Integer, parked=sa.Boolean),
        *optional(holder=Name, error=sa.Text, declined_by=Name),
        sa.PrimaryKeyConstraint("item", "component"),
        sqlite_with_rowid=False,
    )
    is_held = sa.text("holder IS NOT NULL")
    op.create_index(
        "claims_in_hand", "claims", ["component", "holder"], sqlite_where=is_held, postgresql_where=is_held
    )
    op.create_table(
        "components",
        *required(name=Name, streak=sa.Integer, paused_until=sa.Double),
        *optional(error=sa.Text),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "indexed",
        *required(item=Name, revision=sa.Integer, sequence=sa.Integer),
        sa.PrimaryKeyConstraint("item"),
        sqlite_with_rowid=False,
    )
    identity = op.create_table(
        "identity", *required(id=sa.Text), *optional(index_mark=sa.Text), sa.PrimaryKeyConstraint("id")
    )
    op.bulk_insert(identity, [{"id": uuid.uuid4().hex}])
    _make_history_append_only()


def _make_history_append_only() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for verb in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER events_never_{verb} BEFORE {verb} ON events "
                "BEGIN SELECT RAISE(ABORT, 'history is append-only'); END"
            )
        return
    op.execute(
        "CREATE FUNCTION refuse_to_change_history() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION 'history is append-only'; END $$"
    )
    op.execute(
        "CREATE TRIGGER events_never_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_to_change_history()"
    )
