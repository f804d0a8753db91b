"""Replicas, the state of each Item's copies, its formats, and purges."""

import sqlalchemy as sa
from alembic import op

from tasks.items.ledger.migrations.columns import Name, optional, required

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    """Apply this revision."""
    op.create_table("replicas", *required(place=Name, id=Name), sa.PrimaryKeyConstraint("place"))
    op.create_table(
        "objects",
        *required(item=Name, changes=sa.BigInteger, copied=sa.BigInteger, version=sa.Integer, digest=sa.Text),
        *required(fingerprint=sa.Text, bytes=sa.BigInteger, tried=sa.Double),
        *optional(holder=Name, lacking=sa.Text, flags=sa.Text),
        sa.PrimaryKeyConstraint("item"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "copies",
        *required(item=Name, replica=Name, version=sa.Integer, written=sa.Double, audited=sa.Double),
        *optional(damage=sa.Text),
        sa.PrimaryKeyConstraint("item", "replica"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "formats",
        *required(item=Name, puid=Name, name=Name, files=sa.BigInteger, bytes=sa.BigInteger),
        sa.PrimaryKeyConstraint("item", "puid", "name"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "purges",
        sa.Column("id", Name, primary_key=True),
        *required(item=Name, time=sa.Double, agent=sa.Text, reason=sa.Text),
    )
