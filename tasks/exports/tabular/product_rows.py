"""Makes each product's rows of a table's records, in the form that the assembly takes from any source."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import isal_zlib
from numpy.typing import NDArray

from tasks.exports.assembly import parts
from tasks.exports.assembly.parts import PartWriter
from tasks.exports.findings import Problem
from tasks.exports.mapping.table_mappings import TableMapping
from tasks.exports.products import ARCHIVE, PACKAGE, Product
from tasks.exports.tabular import arrays, opends
from tasks.exports.tabular.arrays import Rows, Texts
from tasks.exports.tabular.terms import ID, MEDIA, RECORDS, Layout

Digests = NDArray[np.int64]
_BREAKS = "[\t\r\n]"


def addresses_of(media: Rows) -> Texts:
    """Return what tells that two rows of media are of one file."""
    return media.either("accessURI", "identifier")


def write_archive_rows(tables: Mapping[str, Rows], layout: Layout, writer: PartWriter) -> None:
    """Write the rows of an archive, a column at a time."""
    ids, digests = tables[RECORDS][ID], np.zeros(len(tables[RECORDS]), np.int64)
    for table, rows in tables.items():
        own = ids if table == RECORDS else ids.take(rows.owners)
        lines = _tsv_lines(layout[table], rows, own)
        np.add.at(digests, rows.owners, _checksums(lines))
        keys = own if table == RECORDS else pa.repeat("", len(rows))
        writer.add_columns(ARCHIVE.name, table, keys, lines, addresses_of(rows) if table == MEDIA else None)
    _write_records(ARCHIVE, tables, digests, writer)


def _tsv_lines(table: TableMapping, rows: Rows, ids: Texts) -> Texts:
    """Return what `tsv_line` makes of each row. The tabs of the columns that it lacks are one piece."""
    pieces, tabs = [ids], ""
    for column in table.columns[1:]:
        if column.name in rows.columns:
            pieces += [tabs[1:]] if tabs else []
            pieces.append(_on_one_line(rows[column.name]))
        tabs = "" if column.name in rows.columns else tabs + "\t"
    last = f"{tabs[1:]}\n" if tabs else pc.binary_join_element_wise(pieces.pop(), "\n", "")
    return pc.binary_join_element_wise(*pieces, last, "\t")


def _on_one_line(texts: Texts) -> Texts:
    return pc.replace_substring_regex(texts, _BREAKS, " ") if arrays.has_control_bytes(texts) else texts


def _checksums(lines: Texts) -> Digests:
    return np.fromiter(map(isal_zlib.crc32, arrays.listed(lines.view(pa.binary()))), np.int64, len(lines))


def write_package_rows(tables: Mapping[str, Rows], writer: PartWriter) -> Iterator[tuple[str, int, Problem]]:
    """Write the rows of a package, a record at a time. Yield each problem after its table and position."""
    further: dict[int, dict[str, list[Mapping[str, str]]]] = defaultdict(lambda: defaultdict(list))
    digests = np.zeros(len(tables[RECORDS]), np.int64)
    for table in tables.keys() - {RECORDS, MEDIA}:
        for owner, row in zip(tables[table].owners.tolist(), tables[table].each(), strict=True):
            further[owner][table].append(row)
    for table in {RECORDS, MEDIA}.intersection(tables):
        for at, row in enumerate(tables[table].each()):
            problems: list[Problem] = []
            if table == RECORDS:
                writer.add(PACKAGE.name, made := opends.specimen_rows(row, further.pop(at, {}), problems))
            else:
                made = opends.media_rows(row, problems)
                writer.add_media(PACKAGE.name, row.get("accessURI") or row["identifier"], made)
            digests[tables[table].owners[at]] += sum(isal_zlib.crc32(line.encode()) for _, _, line in made)
            yield from ((table, at, problem) for problem in problems)
    _write_records(PACKAGE, tables, digests, writer)


def _write_records(
    product: Product, tables: Mapping[str, Rows], digests: Digests, writer: PartWriter
) -> None:
    """Tell the review of each record, of the events that have an id, and of the links to media."""
    records = tables[RECORDS]
    numbers, checksums = (pa.array(values).cast(pa.string()) for values in (records.numbers, digests))
    lines = pc.binary_join_element_wise(records[ID], _on_one_line(records["catalogNumber"]), checksums, "\t")
    writer.add_columns(product.name, parts.RECORDS, numbers, lines)
    if (named := arrays.are_filled(records["eventID"])).any():
        events = records.take(named)
        terms = [column.name for column in PACKAGE.tables["event"].columns if column.name in events.columns]
        marks = _checksums(pc.binary_join_element_wise(*(events[term] for term in terms), "\t")).tolist()
        marked = zip(arrays.listed(events[ID]), arrays.listed(events["eventID"]), marks, strict=True)
        writer.add(product.name, [(parts.EVENTS, "", msgspec.json.encode(one).decode()) for one in marked])
    if media := tables.get(MEDIA):
        ids, addresses, blank = records[ID].take(media.owners), addresses_of(media), pa.repeat("", len(media))
        cells = arrays.respelt(ids, lambda one: product.line([one])) if product is PACKAGE else blank
        writer.add_columns(product.name, parts.LINKS, ids, cells, addresses)
        writer.add_columns(product.name, parts.FOUND, blank, blank, addresses)
