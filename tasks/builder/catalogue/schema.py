"""The catalogue's tables. One ledger serves any number of libraries, each known by its name.

A change here needs a migration in `tasks/items/ledger/migrations/versions/`, which made these tables.
"""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text, false

from tasks.items.ledger.schema import Name, metadata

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
    Index("volume_values_by_value", "library", "field", "value", "item"),
)

listings = Table(
    "listings",
    metadata,
    Column("library", Name, primary_key=True),
    Column("item", Name, primary_key=True),
    Column("issued", Name, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("serial", "picture")),
    Column("fields", JSON, nullable=False),
    Column("sets", Text, nullable=False),  # its aggregations when it last changed, each between spaces
    Column("changed", Double, nullable=False),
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
