"""The ledger's tables. A change here needs a migration in `migrations/versions/`.

Times are seconds since 1970. Whatever writes about an Item first takes the lock on its row in `items`.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

VERSION = "0001"

# Byte order on both databases, so that paging and listings agree.
Name = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

items = Table(
    "items",
    metadata,
    Column("id", Name, primary_key=True),
    Column("types", Text, nullable=False),  # with a space before and after each
    Column("revision", Integer, nullable=False),
    Column("change", BigInteger, nullable=False),  # the order of changes, which no clock decides
    Column("modified", Double, nullable=False),
    Column("held", Boolean, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("content", Text, nullable=False),
    Column("files", Text, nullable=False),
    Column("files_sequence", Integer),  # where in the history `files` last changed; null if it is empty
    Index("items_by_change", "change", "id"),
)

events = Table(
    "events",
    metadata,
    Column("item", Name, ForeignKey("items.id"), primary_key=True),
    Column("sequence", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("name", Name, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("lasting", Boolean, nullable=False),
    Column("from_pipeline", Boolean, nullable=False),
    Column("agent", Text, nullable=False),
    Column("agent_version", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("ended", Double, nullable=False),
    Column("report", Text, nullable=False),
    Column("run", Text),
)

# For each name, the event that counts. It follows from `events`, and makes a condition one look-up.
newest = Table(
    "newest",
    metadata,
    Column("item", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("sequence", Integer, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("lasting", Boolean, nullable=False),
    Column("from_pipeline", Boolean, nullable=False),
    Column("ended", Double, nullable=False),
    sqlite_with_rowid=False,
)

# One row for each run at work. Renewing it renews all that run's claims.
holders = Table(
    "holders",
    metadata,
    Column("id", Name, primary_key=True),
    Column("work", Name, nullable=False),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("expires", Double, nullable=False),
)

# A row outlives its claim, so that its token only ever rises.
claims = Table(
    "claims",
    metadata,
    Column("item", Name, primary_key=True),
    Column("component", Name, primary_key=True),
    Column("token", BigInteger, nullable=False),
    Column("holder", Name),
    Column("revision", Integer, nullable=False),
    Column("started", Boolean, nullable=False),
    Column("alone", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),  # those charged to the Item
    Column("errors", Integer, nullable=False),  # those in an outage too
    Column("error", Text),
    Column("not_before", Double, nullable=False),
    Column("declined_by", Name),
    Column("edits", Integer, nullable=False),  # in a row, with no edit from outside between them
    Column("parked", Boolean, nullable=False),
    sqlite_with_rowid=False,
)
_is_held = claims.c.holder.is_not(None)
Index("claims_in_hand", claims.c.component, claims.c.holder, sqlite_where=_is_held, postgresql_where=_is_held)

components = Table(
    "components",
    metadata,
    Column("name", Name, primary_key=True),
    Column("streak", Integer, nullable=False),  # Items that met their first error since the last result
    Column("paused_until", Double, nullable=False),
    Column("error", Text),
)

# How far Solr has each Item.
indexed = Table(
    "indexed",
    metadata,
    Column("item", Name, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("sequence", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# One row: which ledger this is, and the mark that it last left in Solr.
identity = Table(
    "identity",
    metadata,
    Column("id", Text, primary_key=True),
    Column("index_mark", Text),
)
