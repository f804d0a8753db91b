"""Begins a mapping of columns, with guesses and sample values for a person to correct."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from tasks.exports.tabular import arrays
from tasks.exports.tabular.columns import HEADINGS, ColumnRule
from tasks.exports.tabular.sheet import Sheet
from tasks.exports.tabular.spellings import DATES, DAY_FIRST, MONTH_FIRST, spelt_date
from tasks.exports.tabular.terms import (
    ID,
    IDENTIFICATIONS,
    KEY,
    LABELS,
    MEDIA,
    NAMING,
    RECORDS,
    SENSITIVE,
    term_key,
    terms_of,
)

_BLOCKS_SAMPLED, _SAMPLES, _LONGEST_SAMPLE = 4, 3, 60
_CLOSE_ENOUGH = 88
# Remarks and notes are not guessed, since they are often not meant for the public.
_USUAL_HEADINGS = {
    ID: "guid uuid",
    "catalogNumber": "catno catalogueno catalogno cataloguenumber barcode accessionno accessionnumber regno "
    "registrationnumber specimenno specimennumber specimenid inventorynumber",
    "scientificName": "name taxon taxonname species speciesname latinname determination identification",
    "scientificNameAuthorship": "author authors authority authorship",
    "vernacularName": "commonname",
    "recordedBy": "collector collectors collectedby leg legit observer",
    "recordNumber": "collectorno collectornumber collectionnumber collno",
    "eventDate": "date collected datecollected collectiondate collectingdate colldate",
    "identifiedBy": "det detby determiner determinedby",
    "dateIdentified": "detdate datedet determined datedetermined determinationdate",
    "decimalLatitude": "lat latitude",
    "decimalLongitude": "lon long lng longitude",
    "coordinateUncertaintyInMeters": "uncertainty accuracy",
    "geodeticDatum": "datum",
    "minimumElevationInMeters": "elevation altitude alt elev altitudem elevationm",
    "minimumDepthInMeters": "depth depthm",
    "locality": "place location site",
    "stateProvince": "state province",
    "individualCount": "count individuals",
    "institutionCode": "institution herbarium museum",
    "collectionCode": "collection",
    "license": "licence",
    "accessURI": "url uri link image imageurl",
    "creator": "photographer",
    SENSITIVE: "restricted confidential protected",
    "current": "iscurrent accepted",
}
_GUESSES = {key: term for term, keys in _USUAL_HEADINGS.items() for key in keys.split()}
_OF_ONE_TABLE = {IDENTIFICATIONS: {"date": "dateIdentified"}, MEDIA: {"date": "CreateDate", "name": "title"}}

MappingRow = dict[str, str]


def known_headings(rules: Sequence[ColumnRule]) -> set[str]:
    """Return the `term_key`s by which a header is told from a title: terms, usual names and mapped ones."""
    terms = {key for table in (RECORDS, MEDIA, IDENTIFICATIONS) for key in terms_of(table)}
    return terms | set(_GUESSES) | {term_key(heading) for rule in rules for heading in rule.headings}


def starter_mapping(sheets: Mapping[str, Sheet]) -> list[MappingRow]:
    """Return a row for each column, and one for each term that GBIF needs and no column seems to have."""
    rows = [row for table, sheet in sheets.items() for row in _rows(table, sheet, sheets[RECORDS])]
    rows += _missing([row for row in rows if row["table"] == LABELS[RECORDS]])
    return [dict.fromkeys(HEADINGS, "") | row for row in rows]


def _rows(table: str, sheet: Sheet, records: Sheet) -> Iterator[MappingRow]:
    blocks, terms = list(islice(sheet.blocks, _BLOCKS_SAMPLED)), terms_of(table)
    taken = {terms.get(term_key(heading)) for heading in sheet.header}
    for at, heading in enumerate(sheet.header):
        columns = (arrays.listed(arrays.trimmed(block.cells[at]).unique()) for block in blocks)
        values = [*dict.fromkeys(value for column in columns for value in column if value)]
        term, note = terms.get(term_key(heading), ""), ""
        if not term and (guess := _guess(table, heading, values, records)) not in taken:
            taken.add(guess or None)
            term, note = guess, "A guess: check it." if guess else ""
        if term in DATES and any(spelt_date("", value).code for value in values):
            note += f" Some dates could mean two days. Put {DAY_FIRST} or {MONTH_FIRST} under format."
        if heading:
            samples = " | ".join(" ".join(value.split())[:_LONGEST_SAMPLE] for value in values[:_SAMPLES])
            if table != RECORDS and not term and terms_of(RECORDS).get(term_key(heading)) in NAMING:
                term = KEY
            note = note.strip() or ("" if term else "Not published.")
            yield {"table": LABELS[table], "column": heading, "term": term, "samples": samples, "note": note}


def _guess(table: str, heading: str, values: list[str], records: Sheet) -> str:
    from rapidfuzz import fuzz, process

    key, terms = term_key(heading), terms_of(table)
    guess = _OF_ONE_TABLE.get(table, {}).get(key) or _GUESSES.get(key, "")
    if (
        table != RECORDS
        and heading in records.header
        and (guess in NAMING or (key.endswith("id") and key != "id"))
    ):
        return KEY
    if SENSITIVE in key:
        guess = SENSITIVE
    if key == "species" and values and all(value.islower() and " " not in value for value in values):
        guess = "specificEpithet"
    if not guess and (
        close := process.extractOne(key, [*terms], scorer=fuzz.ratio, score_cutoff=_CLOSE_ENOUGH)
    ):
        guess = terms[close[0]]
    return guess if guess in terms.values() else ""


def _missing(rows: list[MappingRow]) -> Iterator[MappingRow]:
    columns = {row["term"]: row["column"] for row in rows}

    def joined(separator: str, *terms: str) -> str:
        return separator.join(f"{{{columns[term]}}}" for term in terms if term in columns)

    def row(term: str, value: str, note: str) -> MappingRow:
        return {"table": LABELS[RECORDS], "term": term, "value": value, "note": note}

    if ID not in columns:
        built = joined(":", "institutionCode", "collectionCode", "catalogNumber")
        note = "It must never change. If the records were published before, build it as it was then."
        yield row(
            ID, built if "catalogNumber" in columns else "", f"Name its columns, as in ABC:{{Number}}. {note}"
        )
    if "basisOfRecord" not in columns:
        yield row(
            "basisOfRecord", "PreservedSpecimen", "A guess: it may be HumanObservation or FossilSpecimen."
        )
    if "scientificName" not in columns and "genus" in columns:
        name = joined(" ", "genus", "specificEpithet", "infraspecificEpithet", "scientificNameAuthorship")
        yield row("scientificName", name, "A guess: check it.")
