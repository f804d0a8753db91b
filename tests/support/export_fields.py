"""Renews docs/reference/export-fields.md from the mapping tables: `python -m tests.support.export_fields`."""

from tasks.exports.products import PRODUCTS
from tests.support import PROJECT

PAGE = PROJECT / "docs/reference/export-fields.md"


def reference():
    lines = [PAGE.read_text().partition("\n## doi-list\n")[0]]
    for product in PRODUCTS.values():
        lines.append(f"## {product.name}\n")
        for table in product.tables.values():
            lines += [
                f"### {table.name}{product.table_extension}\n",
                "| Column | Source | Rule |",
                "|---|---|---|",
            ]
            for column in (table.rows, *table.skips, *table.terms, *table.columns):
                rule = f"{column.rule}:{column.argument}".rstrip(":").replace("|", "\\|")
                source = column.source and f"`{column.source}`".replace("|", "\\|")
                lines.append(f"| {column.name} | {source} | {rule} |")
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference())
