"""The ledger's tables. A change here needs a migration in `migrations/versions/`.

Times are seconds since 1970. Whatever writes about an Item first takes the lock on its row in `items`.
"""

from sqlalchemy import (
    JSON,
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
    false,
    true,
)

VERSION = "0005"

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

# The folders of one collection, library or place of exports. Each has a marker that repeats `position`.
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

# The builder's catalogue. One ledger serves any number of libraries, each known by its name.
libraries = Table(
    "libraries",
    metadata,
    Column("name", Name, primary_key=True),
    Column("id", Text, nullable=False),  # also kept in the library, which may therefore move
    Column("operation", Text, nullable=False),
    Column("web_settings", Text, nullable=False),  # fingerprints of what the outputs were made with
    Column("solr_settings", Text, nullable=False),
    Column("marc_due", BigInteger, nullable=False),
)

titles = Table(
    "titles",
    metadata,
    Column("library", Name, primary_key=True),
    Column("bibid", Name, primary_key=True),
    Column("type", Text, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("in_marc_feed", Boolean, nullable=False),
    Column("reserved_for", Text, nullable=False),  # the package without metadata that was given this BibID
)

volumes = Table(
    "volumes",
    metadata,
    Column("library", Name, primary_key=True),
    Column("id", Name, primary_key=True),  # BIBID_VID
    *(Column(name, Text, nullable=False) for name in ("title", "byline", "type", "main_thumbnail")),
    *(Column(name, Text, nullable=False) for name in ("ssn_file", "archive", "load", "attention")),
    *(Column(name, BigInteger, nullable=False) for name in ("pages", "files", "kilobytes")),
    *(Column(name, BigInteger, nullable=False) for name in ("visibility", "revision", "loads", "flags")),
    *(Column(name, Double, nullable=False) for name in ("created", "saved")),
    Column("made_public", Double),
    *(Column(name, JSON, nullable=False) for name in ("aggregations", "serial", "milestones")),
    *(Column(name, JSON, nullable=False) for name in ("ssn_cleared", "owed")),
    *(Column(name, JSON, nullable=False, server_default="[]") for name in ("holds", "accepted")),
    Column("withdrawn", JSON, nullable=False, server_default="{}"),
    Column("embargo_until", Name, nullable=False, server_default=""),
    Column("embargo_visibility", BigInteger, nullable=False, server_default="-1"),
    Column("has_outdated_page", Boolean, nullable=False, server_default=false()),
    Column("screened", BigInteger, nullable=False, server_default="0"),
    *(Column(name, Boolean, nullable=False) for name in ("text_searchable", "born_digital", "dark")),
    *(Column(name, Boolean, nullable=False) for name in ("deleted", "online", "records_due")),
    *(Column(name, Boolean, nullable=False) for name in ("web_due", "solr_due", "done")),
    # So that a poll finds its work without reading the whole library.
    *(Index(f"volumes_by_{name}", "library", name, "id") for name in ("web_due", "solr_due", "done")),
    *(Index(f"volumes_by_{name}", "library", name, "id") for name in ("embargo_until", "screened")),
)

aggregations = Table(
    "aggregations",
    metadata,
    Column("library", Name, primary_key=True),
    Column("code", Name, primary_key=True),
    Column("name", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("parents", JSON, nullable=False),
    Column("changes", BigInteger, nullable=False),
    Column("built", BigInteger, nullable=False),  # the count of changes that its feeds show
    Column("listed", BigInteger),  # how many items they show; null if it never had feeds
    # In the whole library's row: the number of the latest change that withdrew an item.
    Column("withdrawal", BigInteger, nullable=False, server_default="0"),
)

memberships = Table(
    "memberships",
    metadata,
    Column("library", Name, primary_key=True),
    Column("item", Name, primary_key=True),
    Column("code", Name, primary_key=True),
    Column("implied", Boolean, nullable=False),
    Index("memberships_by_code", "library", "code", "item"),
)

volume_values = Table(
    "volume_values",
    metadata,
    *(Column(name, Name, primary_key=True) for name in ("library", "item", "field", "value")),
)

browse_values = Table(
    "browse_values",
    metadata,
    *(Column(name, Name, primary_key=True) for name in ("library", "code", "field", "value")),
    Column("total", BigInteger, nullable=False),
)

builder_log = Table(
    "builder_log",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("library", Name, nullable=False),
    Column("time", Double, nullable=False),
    Column("item", Name, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("kind", "package_class", "message", "detail")),
    Column("parent", BigInteger),
    Index("builder_log_by_time", "library", "time"),
    Index("builder_log_by_item", "library", "item"),
)

fda_reports = Table(
    "fda_reports",
    metadata,
    Column("library", Name, primary_key=True),
    Column("digest", Name, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("type", "package", "ieid", "date")),
    *(Column(name, Text, nullable=False) for name in ("account", "project", "message")),
    Column("warnings", Integer, nullable=False),
    Column("item", Name),
)
