"""Shorthand for the migrations' columns."""

from typing import Any

import sqlalchemy as sa

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def required(**kinds: Any) -> list[sa.Column[Any]]:
    """Return columns that may not be null."""
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def optional(**kinds: Any) -> list[sa.Column[Any]]:
    """Return columns that may be null."""
    return [sa.Column(name, kind) for name, kind in kinds.items()]
