"""The three products, and how each spells a row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tasks.common.errors import UsageError
from tasks.common.text import suggestion
from tasks.exports.mapping.table_mappings import TableMapping, load_mapping

_needs_quotes = re.compile('[,"\r\n]').search
_CSV_CELL = re.compile(r'(?:"((?:[^"]++|"")*+)"|([^,]*))(?:,|\n\Z)')
_BREAKS = re.compile("[\t\r\n]")


def csv_line(cells: Sequence[str]) -> str:
    """Return a row as a line of CSV.

    RFC 4180. Most rows need no quotes, which is quicker to see in the whole line than cell by cell.
    """
    line = ",".join(cells)
    if '"' in line or "\n" in line or "\r" in line:
        line = ",".join(
            ['"' + cell.replace('"', '""') + '"' if cell and _needs_quotes(cell) else cell for cell in cells]
        )
    elif line.count(",") >= len(cells):
        line = ",".join([f'"{cell}"' if cell and "," in cell else cell for cell in cells])
    return line + "\n"


def csv_cells(line: str) -> list[str]:
    """Return the cells of a line that `csv_line` wrote."""
    return [bare or quoted.replace('""', '"') for quoted, bare in _CSV_CELL.findall(line)]


def tsv_line(cells: Sequence[str]) -> str:
    """Return a row as a line of TSV. A tab or a line break in a cell becomes a space."""
    line = "\t".join(map(str.strip, cells))
    if line.count("\t") >= len(cells) or "\n" in line or "\r" in line:
        line = "\t".join([cell and _BREAKS.sub(" ", cell).strip() for cell in cells])
    return line + "\n"


def tsv_cells(line: str) -> list[str]:
    """Return the cells of a line that `tsv_line` wrote."""
    return line[:-1].split("\t")


@dataclass(frozen=True)
class Product:
    """A kind of file that is exported. Its tables are those of mappings/<name>.csv."""

    name: str
    extension: str
    table_extension: str
    separator: str
    line: Callable[[Sequence[str]], str]
    cells: Callable[[str], list[str]]

    @property
    def tables(self) -> dict[str, TableMapping]:
        """The mappings of its tables."""
        return load_mapping(self.name)

    @property
    def core(self) -> TableMapping:
        """The table with a row for each record."""
        return next(iter(self.tables.values()))

    @property
    def is_darwin_core(self) -> bool:
        """Whether it is an archive or a package, which have media and metadata, and are checked."""
        return self is not DOI_LIST

    def __reduce__(self) -> tuple[Callable[[str], "Product"], tuple[str]]:
        return product_named, (self.name,)


DOI_LIST = Product("doi-list", ".csv.gz", ".csv", ",", csv_line, csv_cells)
ARCHIVE = Product("dwca", ".zip", ".tsv", "\t", tsv_line, tsv_cells)
PACKAGE = Product("dwc-dp", ".zip", ".csv", ",", csv_line, csv_cells)
PRODUCTS = {product.name: product for product in (DOI_LIST, ARCHIVE, PACKAGE)}


def product_named(name: str) -> Product:
    """Return the product of a name, in any letter case and with any separators."""
    for product in PRODUCTS.values():
        if re.sub("[-_ ]", "", name.lower()) == product.name.replace("-", ""):
            return product
    raise UsageError(
        f"There is no product {name}.{suggestion(name, PRODUCTS)}", f"Choose from {', '.join(PRODUCTS)}."
    )
