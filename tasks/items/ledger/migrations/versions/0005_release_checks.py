"""What keeps a library's item from the public: embargoes, the gate's findings and withdrawn files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from tasks.items.ledger.migrations.columns import Name

revision = "0005"
down_revision = "0004"

_COLUMNS: dict[str, tuple[Any, Any]] = {
    "embargo_until": (Name, ""),
    "embargo_visibility": (sa.BigInteger, "-1"),
    "holds": (sa.JSON, "[]"),
    "accepted": (sa.JSON, "[]"),
    "withdrawn": (sa.JSON, "{}"),
    "screened": (sa.BigInteger, "0"),
    "has_outdated_page": (sa.Boolean, sa.false()),
}


def upgrade() -> None:
    """Apply this revision."""
    for name, (kind, default) in _COLUMNS.items():
        op.add_column("volumes", sa.Column(name, kind, nullable=False, server_default=default))
    for name in ("embargo_until", "screened"):
        op.create_index(f"volumes_by_{name}", "volumes", ["library", name, "id"])
    _turn_flags_into_holds()
    op.drop_column("volumes", "ssn_found")


def _turn_flags_into_holds() -> None:
    texts, lists = ("library", "id", "ssn_file"), ("ssn_found", "holds")
    volumes = sa.table("volumes", *map(sa.column, texts), *(sa.column(name, sa.JSON) for name in lists))
    connection = op.get_bind()
    for row in connection.execute(sa.select(volumes).where(volumes.c.ssn_file != "")).all():
        about = {"code": "POSSIBLE_SSN", "subject": row.ssn_file, "message": "", "files": []}
        holds = [about | {"evidence": md5, "digest": md5[:16]} for md5 in row.ssn_found]
        this_one = (volumes.c.library == row.library, volumes.c.id == row.id)
        connection.execute(volumes.update().where(*this_one).values(holds=holds))
