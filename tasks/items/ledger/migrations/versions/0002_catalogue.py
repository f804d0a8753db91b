"""The builder's catalogue. No earlier table changes."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Double, Text

from tasks.items.ledger.migrations.columns import Name, optional, required

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Apply this revision."""
    op.create_table(
        "libraries",
        *required(name=Name, id=Text, operation=Text, web_settings=Text, solr_settings=Text),
        *required(marc_due=BigInteger),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "titles",
        *required(
            library=Name, bibid=Name, type=Text, deleted=Boolean, in_marc_feed=Boolean, reserved_for=Text
        ),
        sa.PrimaryKeyConstraint("library", "bibid"),
    )
    op.create_table(
        "volumes",
        *required(library=Name, id=Name, title=Text, byline=Text, type=Text, main_thumbnail=Text),
        *required(ssn_file=Text, archive=Text, load=Text, attention=Text),
        *required(pages=BigInteger, files=BigInteger, kilobytes=BigInteger, visibility=BigInteger),
        *required(revision=BigInteger, loads=BigInteger, flags=BigInteger, created=Double, saved=Double),
        *optional(made_public=Double),
        *required(aggregations=JSON, serial=JSON, milestones=JSON),
        *required(ssn_found=JSON, ssn_cleared=JSON, owed=JSON),
        *required(text_searchable=Boolean, born_digital=Boolean, dark=Boolean, deleted=Boolean),
        *required(online=Boolean, records_due=Boolean, web_due=Boolean, solr_due=Boolean, done=Boolean),
        sa.PrimaryKeyConstraint("library", "id"),
    )
    for flag in ("web_due", "solr_due", "done"):
        op.create_index(f"volumes_by_{flag}", "volumes", ["library", flag, "id"])
    op.create_table(
        "aggregations",
        *required(library=Name, code=Name, name=Text, type=Text, parents=JSON),
        *required(changes=BigInteger, built=BigInteger),
        *optional(listed=BigInteger),
        sa.PrimaryKeyConstraint("library", "code"),
    )
    op.create_table(
        "memberships",
        *required(library=Name, item=Name, code=Name, implied=Boolean),
        sa.PrimaryKeyConstraint("library", "item", "code"),
    )
    op.create_index("memberships_by_code", "memberships", ["library", "code", "item"])
    op.create_table(
        "volume_values",
        *required(library=Name, item=Name, field=Name, value=Name),
        sa.PrimaryKeyConstraint("library", "item", "field", "value"),
    )
    op.create_table(
        "browse_values",
        *required(library=Name, code=Name, field=Name, value=Name, total=BigInteger),
        sa.PrimaryKeyConstraint("library", "code", "field", "value"),
    )
    op.create_table(
        "builder_log",
        *required(id=BigInteger().with_variant(sa.Integer, "sqlite"), library=Name, time=Double, item=Name),
        *required(kind=Text, package_class=Text, message=Text, detail=Text),
        *optional(parent=BigInteger),
        sa.PrimaryKeyConstraint("id"),
    )
    for column in ("time", "item"):
        op.create_index(f"builder_log_by_{column}", "builder_log", ["library", column])
    op.create_table(
        "fda_reports",
        *required(library=Name, digest=Name, type=Text, package=Text, ieid=Text, date=Text),
        *required(account=Text, project=Text, message=Text, warnings=sa.Integer),
        *optional(item=Name),
        sa.PrimaryKeyConstraint("library", "digest"),
    )
