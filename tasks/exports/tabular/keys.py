"""Finds what tells a table's records apart, and what joins the further tables to them."""

import re
from collections.abc import Mapping, Sequence

from tasks.common.errors import UsageError
from tasks.common.formats.tables import column_key
from tasks.exports.tabular.columns import ColumnRule, Formula, MappedSheet, map_sheet
from tasks.exports.tabular.sheet import Sheet
from tasks.exports.tabular.terms import ID, KEY, NAMING, RECORDS, term_key, terms_of

_LIKE_A_KEY = re.compile(".+(id|no|nr|number|key)|barcode")


def map_sheets(sheets: Mapping[str, Sheet], rules: Sequence[ColumnRule]) -> dict[str, MappedSheet]:
    """Give every sheet its terms and its key. Raises UsageError if records could not be told apart."""
    mapped = {table: map_sheet(sheet, table, rules) for table, sheet in sheets.items()}
    records = mapped[RECORDS]
    if ID not in records.formulas or not records.formulas[ID].columns:
        raise UsageError(
            f"{records.sheet.name} has no column for occurrenceID, by which each record is known for good.",
            "Build one from columns such as the catalogue number: `stackroom export columns` starts a "
            "mapping for --columns.",
        )
    keys = {table: _keys(records, further) for table, further in mapped.items() if table != RECORDS}
    for table, (ours, theirs) in keys.items():
        if records.formulas.setdefault(KEY, ours).parts != ours.parts:
            raise UsageError(
                "The further tables are joined to the records by different columns.",
                "Give them the same one, and map it to the term key in every table.",
            )
        mapped[table].formulas[KEY] = theirs
    return mapped


def _keys(records: MappedSheet, further: MappedSheet) -> tuple[Formula, Formula]:
    """Return the key in the records, and that in a further table."""
    ours, theirs = records.formulas, further.formulas
    if key := theirs.get(KEY):
        heading = further.sheet.header[key.columns[0]] if len(key.parts) == len(key.columns) == 1 else ""
        return ours.get(KEY) or _counterpart(records, heading) or ours[ID], key
    headings = {at: further.sheet.header[at] for at in further.unpublished}
    shared = {at: found for at, heading in headings.items() if (found := _counterpart(records, heading))}
    for term in NAMING:
        for at in (at for at in shared if _term_of(headings[at]) == term):
            return shared[at], Formula((at,))
    # Each table may number its own rows, and have its own notes.
    named = [at for at in shared if _LIKE_A_KEY.fullmatch(column_key(headings[at]))]
    if len(named) == 1:
        return shared[named[0]], Formula((named[0],))
    raise UsageError(
        f"It is not clear which column of {further.sheet.name} names each row's record.",
        "Call it occurrenceID or catalogNumber, or map a column of each table to the term key.",
    )


def _term_of(heading: str) -> str | None:
    return ID if term_key(heading) == "coreid" else terms_of(RECORDS).get(term_key(heading))


def _counterpart(records: MappedSheet, heading: str) -> Formula | None:
    """Return what a further table's heading means in the records: a term that names them, or a column."""
    if (term := _term_of(heading)) in NAMING and term in records.formulas:
        return records.formulas[term]
    at = records.position(heading) if heading else None
    return None if at is None else Formula((at,))
