"""What a library's lists and harvesters are told of each item. The next poll fills it in."""

import sqlalchemy as sa
from alembic import op

from tasks.items.ledger.migrations.columns import Name, required

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    """Apply this revision."""
    op.create_table(
        "listings",
        *required(library=Name, item=Name, issued=Name, serial=sa.Text, picture=sa.Text, fields=sa.JSON),
        *required(sets=sa.Text, changed=sa.Double),
        sa.PrimaryKeyConstraint("library", "item"),
    )
    op.create_index("volume_values_by_value", "volume_values", ["library", "field", "value", "item"])
