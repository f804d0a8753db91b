"""A spreadsheet's mistakes. An error stops packaging; a warning does not."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tasks.common.dates import DateRange, parse_date
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.formats.tables import ERROR_VALUE, Table, column_key
from tasks.common.formats.worksheets import EXCEL_DIGITS
from tasks.common.text import plural, printable, suggestion
from tasks.newspapers.findings import SHEET_ERROR, SHEET_WARNING
from tasks.newspapers.naming.scheme import NamingScheme, default_scheme
from tasks.newspapers.sheet import opening
from tasks.newspapers.sheet.identifiers import doubts
from tasks.newspapers.sheet.numbering import numbering_mistakes
from tasks.newspapers.sheet.rules import ProcessingType, Rule, contradictions
from tasks.newspapers.sheet.titles import SWITCHES, UNKNOWN_KIND, TitleRow, rows_of

_NEEDED = ["MMSID", "title_parent", "title_code", "processing_type", "section_codes", "Access", "Magazine"]
_OPTIONAL = [
    "title_mets",
    "processing_rules",
    "processing_options",
    "edition_discriminators",
    "sequence_letters",
    "valid_from",
    "valid_to",
    "supplement_title_codes",
    "supplement_with_sequence",
    "edition_codes",
    "ignore_sequence",
]
_FOR_NUMBERING = re.compile("has(volume|issue|number)md|previous(volume|issue|number)(date|frequency)?")
_ONE_ROW_TYPES = (ProcessingType.PARENT_GROUPING, ProcessingType.CREATE_SIP_FOR_FOLDER)
_ERRORS_SHOWN = 20


def find_mistakes(
    table: Table, mmsid_suffix: str | None = None, scheme: NamingScheme | None = None
) -> list[Finding]:
    """Return a spreadsheet's errors and warnings, for names of this scheme."""
    scheme = scheme or default_scheme()
    mistakes = list(_header_mistakes(table, scheme))
    rows = rows_of(table)
    for row, (_, cells) in zip(rows, table.rows, strict=True):
        errors = list(_errors(row, mmsid_suffix))
        if len(cells) > len(table.columns):
            errors.append("It has more cells than the header: is there a separator inside a cell?")
        mistakes += [SHEET_ERROR.about(_name(row), message) for message in errors]
        warnings = [*([] if errors else _doubts(row)), *_warnings(row), *_code_warnings(row, scheme)]
        mistakes += [SHEET_WARNING.about(_name(row), message) for message in warnings]
    return mistakes + list(_overlaps(rows))


def refuse_errors(mistakes: Sequence[Finding], source: object) -> None:
    """Raise UsageError if any of the mistakes is an error."""
    errors = [f"  {item.subject}: {item.message}" for item in mistakes if item.code == SHEET_ERROR.code]
    if errors:
        lines = [f"{source} has {plural(len(errors), 'error')}:", *errors[:_ERRORS_SHOWN]]
        raise UsageError(
            "\n".join(lines), f"{SHEET_ERROR.remedy} `stackroom newspapers check` lists them all."
        )


def _name(row: TitleRow) -> str:
    return f"row {row.number} ({row.code})"


def unused_columns(table: Table) -> list[str]:
    """Return the names of the columns that nothing reads."""
    used = set(map(column_key, [*_NEEDED, *_OPTIONAL, *opening.COLUMNS, "Frequency"]))
    named = ((name, column_key(name)) for name in table.columns if name.strip())
    return [name for name, key in named if key not in used and not _FOR_NUMBERING.fullmatch(key)]


def _header_mistakes(table: Table, scheme: NamingScheme) -> Iterator[Finding]:
    keys = [column_key(name) for name in table.columns]
    used = {column_key(name): name for name in _NEEDED + _OPTIONAL}
    unused = {key: name for key, name in zip(keys, table.columns, strict=True) if key not in used}
    for key, name in used.items():
        if keys.count(key) > 1:
            yield SHEET_ERROR.about("header", f"There are two {name} columns.")
        elif key not in keys and table.rows and (name != "section_codes" or scheme.is_default):
            # Sheets have columns of their own, so most optional ones are missed only if one is very like.
            likeness = 0.6 if name in _NEEDED or name.startswith("valid") else 0.85
            near = difflib.get_close_matches(key, list(unused), 1, likeness)
            if near or name in _NEEDED:
                hint = f" Is it {unused[near[0]]}?" if near else ""
                yield SHEET_WARNING.about("header", f"There is no {name} column.{hint}")
    if not table.rows:
        yield SHEET_WARNING.about("header", "There are no rows under it.")


def mmsid_damage(mmsid: str, suffix: str | None) -> str | None:
    """Return how a spreadsheet program seems to have damaged an MMSID, or None."""
    if re.fullmatch(r"\d+([.,]\d+)?\s?[eE][+-]?\d+|\d[\d.,'\s]*[.,'\s]\d+", mmsid):
        return "has been turned into a number by a spreadsheet program, which loses its last digits"
    if mmsid.startswith(("#", "=")):
        return "is a formula or its error"
    if '"' in mmsid:
        return "has a double quote, which between pipes is text unless the header is quoted too"
    if suffix:
        return None if not mmsid or mmsid.endswith(suffix) else f"does not end in {suffix}"
    if mmsid.isdecimal() and len(mmsid) > EXCEL_DIGITS and not mmsid[EXCEL_DIGITS:].strip("0"):
        return "looks rounded to 15 digits, as Excel does (if yours do end in 0, set newspapers.mmsid_suffix)"
    return None


def _errors(row: TitleRow, mmsid_suffix: str | None) -> Iterator[str]:
    if damage := mmsid_damage(row.mmsid, mmsid_suffix):
        yield f"MMSID {row.mmsid} {damage}. Copy it again from the catalogue."
    for text in (row.mmsid, row.access, row.title(row.type_name)):
        if printable(text) != text:
            yield f"{printable(text)} holds a control character, which mets.xml cannot."
    for column in ("title_parent", "title_mets", "Access"):
        if ERROR_VALUE.fullmatch(row[column]):
            yield f"{column} is {row[column]}, the error of a formula. Type its value."
    days = []
    for column in ("valid_from", "valid_to"):
        try:
            days += [parse_date(row[column])] if row[column] else []
        except ValueError as error:
            yield f"{column}: {error}."
    if days != sorted(days):
        yield "valid_from is after valid_to."


def _doubts(row: TitleRow) -> Iterator[str]:
    for doubt in doubts(row.mmsid, row.access, Rule.MMSID_MAY_BE_TEXT in row.switches):
        yield f"It has {doubt}, so its issues will be held."


def _warnings(row: TitleRow) -> Iterator[str]:
    if row.type_name not in list(ProcessingType):
        hint = suggestion(row.type_name, ProcessingType)
        yield f"There is no processing type {row.type_name!r}, so the row is never used.{hint}"
    for column, known in SWITCHES.items():
        for name in row.names(column):
            if name not in known:
                yield f"{column} names {name!r}, which is unknown and has no effect.{suggestion(name, known)}"
    for first, second in contradictions(row.switches):
        yield f"{first} and {second} are opposites; the later one wins."
    if not row.title(row.type_name):
        yield "Its SIPs will have no title."
    if row.kind_and_entity[0] == UNKNOWN_KIND:
        yield f"Magazine is not 0 or 1, so its SIPs go to {UNKNOWN_KIND}/, which Rosetta does not watch."
    for column in ("has_volume_md", "has_issue_md", "has_number_md"):
        if row[column] not in ("", "0", "1"):
            yield f"{column} is not 0 or 1, so it counts as 0."
    yield from numbering_mistakes(row)
    yield from (f"{doubt}, so its issues stay closed." for doubt in opening.opening_of(row).doubts)


def _code_warnings(row: TitleRow, scheme: NamingScheme) -> Iterator[str]:
    sections, editions = row.codes("section_codes"), row.codes("edition_discriminators")
    # A sheet that lists its supplements may be any publisher's, and may be checked with no scheme given.
    has_default_names = scheme.is_default and not row.lists_supplements
    if has_default_names and not re.fullmatch("[A-Za-z0-9]{3,4}", row.code):
        yield "title_code is not 3 or 4 letters or digits, so no page will match it."
    elif not (row.code.isalnum() and (scheme.is_default or scheme.can_have_title(row.code))):
        yield "No name of the naming scheme can have this title_code, so no page will match it."
    for code in sections + editions:
        if not re.fullmatch("[A-Za-z0-9]{2,3}" if has_default_names else "[A-Za-z0-9]+", code):
            yield f"{code!r} is not a section code; join codes with +."
    takes_some = sections or row["sequence_letters"] or row.type_name == ProcessingType.CREATE_SIP_FOR_FOLDER
    if has_default_names and not takes_some:
        yield "section_codes is empty, so no page will be taken."
    listed = {code.upper() for code in row.codes("supplement_title_codes")}
    for entry in (
        entry for entry in row.codes("supplement_with_sequence") if entry[:-1].upper() not in listed
    ):
        yield f"supplement_with_sequence has {entry}, but supplement_title_codes has no {entry[:-1]}."
    if row.type_name == ProcessingType.PARENT_GROUPING_WITH_EDITION and not editions:
        yield "edition_discriminators is empty, so the row is never used."
    are_sections = not (row["edition_codes"] or scheme.has("edition"))
    if are_sections and editions and sections and editions[0] not in sections:
        yield f"The base edition {editions[0]} is not in section_codes, so its pages will be left out."


def _overlaps(rows: Sequence[TitleRow]) -> Iterator[Finding]:
    rivals: dict[object, list[tuple[DateRange, TitleRow]]] = defaultdict(list)
    for row in rows:
        pages = [row[column] for column in ("section_codes", "edition_discriminators", "sequence_letters")]
        key = row.code.upper(), row.type_name, () if row.type_name in _ONE_ROW_TYPES else tuple(pages)
        with suppress(ValueError, UsageError):
            rival = row.validity, row
            rivals[key].append(rival)
    for group in rivals.values():
        group.sort(key=lambda rival: rival[0].first)
        longest, earlier = group[0]
        for days, row in group[1:]:
            if days.first <= longest.last:
                yield SHEET_WARNING.about(
                    _name(row), f"Row {earlier.number} covers the same pages on the same dates."
                )
            if days.last > longest.last:
                longest, earlier = days, row
