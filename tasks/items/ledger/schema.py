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
    true,
)

VERSION = "0007"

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
# Partial indexes cost nothing for the rows that they leave out. A query must repeat the condition.
IS_ASIDE = (items.c.held == true()) | (items.c.deleted == true())
Index("items_aside", items.c.id, sqlite_where=IS_ASIDE, postgresql_where=IS_ASIDE)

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
    Column("cause", Name),  # null unless it failed
    sqlite_with_rowid=False,
)
HAS_CAUSE, FROM_PIPELINE = newest.c.cause.is_not(None), newest.c.from_pipeline == true()
Index(
    "newest_by_cause", *newest.c["name", "cause", "item"], sqlite_where=HAS_CAUSE, postgresql_where=HAS_CAUSE
)
Index(
    "newest_by_time", *newest.c["name", "ended"], sqlite_where=FROM_PIPELINE, postgresql_where=FROM_PIPELINE
)

setups = Table(
    "setups",
    metadata,
    Column("pipeline", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("settings", Text, nullable=False),
)

# The folders of one set-up of a pipeline. Each has a marker that repeats `position`.
folder_sets = Table(
    "folder_sets",
    metadata,
    Column("id", Name, primary_key=True),
    Column("pipeline", Name, nullable=False),
    Column("name", Name, nullable=False),
    Column("marker", Text, nullable=False),  # the name of its marker files
    Column("prefix", Text, nullable=False),  # how the ids of its Items start
    Column("is_public", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("position", BigInteger, nullable=False),  # rises whenever the ledger has more about it
    Column("log_folder", Name, nullable=False),  # the folder that has its decision log
    Column("log_first", BigInteger, nullable=False),
    Column("log_last", BigInteger, nullable=False),
    Column("is_rebuilding", Boolean, nullable=False),
)

folders = Table(
    "folders",
    metadata,
    Column("id", Name, primary_key=True),
    Column("folder_set", Name, nullable=False),
    Column("role", Text, nullable=False),
    Column("place", Text, nullable=False),  # as JSON, since a path need not be UTF-8
    Column("position", BigInteger, nullable=False),  # that of its marker; 0 until it has one
    Column("is_current", Boolean, nullable=False),
    Column("is_exclusive", Boolean, nullable=False),
)

# What is still to be written beside a collection. A row with no entry only moves its markers on.
unsaved = Table(
    "unsaved",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("folder_set", Name, nullable=False),
    Column("entry", Text),
    Index("unsaved_by_set", "folder_set", "id"),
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

# Where each replica was last seen. One that is known at a place and is not there is away, and not new.
replicas = Table(
    "replicas",
    metadata,
    Column("place", Name, primary_key=True),
    Column("id", Name, nullable=False),
)

# Each Item's OCFL object. An Item with no row, or with more `changes` than were `copied`, is due.
objects = Table(
    "objects",
    metadata,
    Column("item", Name, primary_key=True),
    Column("changes", BigInteger, nullable=False),
    Column("copied", BigInteger, nullable=False),
    Column("version", Integer, nullable=False),
    Column("digest", Text, nullable=False),  # of that version's inventory
    Column("fingerprint", Text, nullable=False),  # of that version's item.json
    Column("bytes", BigInteger, nullable=False),  # of one copy, for the audit's budget
    Column("tried", Double, nullable=False),  # when it was last copied
    Column("holder", Name),  # the run that is at work on it
    Column("lacking", Text),  # findings about files that were too damaged to copy, as JSON
    Column("flags", Text),  # findings about its files' formats, as JSON
    sqlite_with_rowid=False,
)

# Each copy of an Item: in a replica, or with no replica's id in the pipelines' own folders.
copies = Table(
    "copies",
    metadata,
    Column("item", Name, primary_key=True),
    Column("replica", Name, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("written", Double, nullable=False),  # when it was first written and read back
    Column("audited", Double, nullable=False),  # when all of it was last read; 0 for never
    Column("damage", Text),  # findings about what could not be repaired, as JSON
    sqlite_with_rowid=False,
)

formats = Table(
    "formats",
    metadata,
    *(Column(name, Name, primary_key=True) for name in ("item", "puid", "name")),
    *(Column(name, BigInteger, nullable=False) for name in ("files", "bytes")),
    sqlite_with_rowid=False,
)

# A purge has the id of its event. A replica's marker lists those that have reached it.
purges = Table(
    "purges",
    metadata,
    Column("id", Name, primary_key=True),
    Column("item", Name, nullable=False),
    Column("time", Double, nullable=False),
    Column("agent", Text, nullable=False),
    Column("reason", Text, nullable=False),
)
