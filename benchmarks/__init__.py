"""The benchmarks. Each part is a module whose `rows` yields lines of the table."""

PARTS = (
    "start",
    "newspapers",
    "names",
    "real_pages",
    "s3",
    "s3_requests",
    "exports",
    "export_variants",
    "export_job",
    "export_table",
    "builder",
    "builder_library",
    "builder_search",
    "items",
    "preservation",
    "desk",
    "saturation",
)
