import sqlalchemy as sa
from alembic import op

revision, down_revision = "0001", None


def upgrade():
    op.bulk_insert(op.create_table("poem_lines", sa.Column("total", sa.Integer)), [{"total": 0}])
