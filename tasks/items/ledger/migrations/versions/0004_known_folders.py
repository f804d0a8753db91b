"""The known folders, and the decisions that are still to be written beside them."""

import sqlalchemy as sa
from alembic import op

from tasks.items.ledger.migrations.columns import Name, optional, required

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    """Apply this revision."""
    op.create_table(
        "folder_sets",
        *required(id=Name, pipeline=Name, name=Name, marker=sa.Text, prefix=sa.Text, is_public=sa.Boolean),
        *required(created=sa.Double, position=sa.BigInteger, log_folder=Name),
        *required(log_first=sa.BigInteger, log_last=sa.BigInteger, is_rebuilding=sa.Boolean),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "folders",
        *required(id=Name, folder_set=Name, role=sa.Text, place=sa.Text, position=sa.BigInteger),
        *required(is_current=sa.Boolean, is_exclusive=sa.Boolean),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "unsaved",
        *required(id=sa.BigInteger().with_variant(sa.Integer, "sqlite"), folder_set=Name),
        *optional(entry=sa.Text),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("unsaved_by_set", "unsaved", ["folder_set", "id"])
