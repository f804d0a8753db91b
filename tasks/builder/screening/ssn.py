"""Finds what may be Social Security numbers in a text or a table."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

# Word processors put dashes for hyphens, and U+FFFD is such a dash in an unknown encoding.
_DASH, _SPACE = "[-\u2010-\u2015\u2212\ufffd]", "[ \xa0\u2009\u202f]"
_GAP = rf"{_SPACE}?{_DASH}(?:[ \t]{{0,80}}(?:\r?\n|\r){{1,2}}[ \t]{{0,80}}|{_SPACE})?"
# No number starts with 9. Those from 773 up have been given out since 2011.
_NUMBER = re.compile(
    rf"[0-8](?<![0-9].)(?<![0-9]-.)[0-9]{{2}}(?:{_GAP}[0-9]{{2}}{_GAP}|(?P<spaced>{_SPACE})[0-9]{{2}}{_SPACE})"
    r"[0-9]{4}(?!-?[0-9])"
)
_NO = r"(?:numbers?|num|nbr|nos?|#)"
# The first letter stands alone so that the search is quick. It starts a word, or a part of one in camel case.
_LABEL = (
    r"[Ss](?:(?<![A-Za-z].)|(?<=[a-z]S))"
    rf"(?i:\.? ?s\.? ?ns?|san|\.? ?s[._ ]{{0,2}}{_NO}|oc(?:ial)?[\s._-]{{0,3}}sec(?:urity)?"
    rf"(?:[\s._-]{{0,3}}(?:account|acct|card|id))?(?:[\s._-]{{0,3}}{_NO})?)(?![A-Za-z])"
)
_HEADING = re.compile(_LABEL)
_NAMED = re.compile(
    rf"{_LABEL}(?i:[ _]{_NO})?(?:[^\w$]|_){{0,40}}(?:(?:is|was|value)\W{{1,3}})?"
    r"[0-8][0-9]{2}[-. /]?[0-9]{2}[-. /]?[0-9]{4}\b"
)
# A spreadsheet drops leading zeros, and may add a decimal.
_CELL = re.compile(r"'?((?:[0-8][0-9]{2}|[1-9][0-9]?)[0-9]{6}|[0-8][0-9]{2}[./][0-9]{2}[./][0-9]{4})(\.0+)?")
_BARE = re.compile(r"(?<!\S)[0-8][0-9]{8}(?!\S)")
_OF_MONEY = re.compile(r"tax|wage|withh|benefit|pa(id|y)|amount|income|contrib|\$", re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]+")
_CONTEXT, _LONGEST_HEADING, _LONGEST_LINE, _LINES_BELOW = 60, 40, 10_000, 3


def has_ssn(text: str) -> bool:
    """Return whether a text may hold a number."""
    return any(matches_in_context(text))


def has_label(text: str) -> bool:
    """Return whether a text says "SSN", "Social Security" or the like."""
    return bool(_HEADING.search(text))


def matches_in_context(text: str) -> Iterator[str]:
    """Yield each possible number in brackets, with the words around it, on one line."""
    is_labelled = has_label(text)
    numbers = (one for one in _NUMBER.finditer(text) if is_labelled or not _is_among_figures(one))
    named = _NAMED.finditer(text) if is_labelled else ()
    found = {one.end(): one for one in chain(named, numbers) if not _is_blank_form(one[0])}
    rows = list(_in_delimited(text)) if is_labelled else []
    if is_labelled and not rows:
        found = {one.end(): one for one in _under_headings(text)} | found
    for end, match in sorted(found.items()):
        yield _in_context(text, match.start(), end)
    yield from rows


def in_columns(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield each number without dashes in a column that is headed "SSN" or the like, in its row."""
    columns = set[int]()
    for row in rows:
        for index, cell in enumerate(row):
            if _is_heading(cell):
                columns.add(index)
            elif index in columns and _CELL.fullmatch(cell := cell.strip()) and not _is_blank_form(cell):
                before = " ".join([*row[:index], ""])
                yield _in_context(
                    " ".join([before + cell, *row[index + 1 :]]), len(before), len(before + cell)
                )


def _is_heading(cell: str) -> bool:
    return len(cell.strip()) <= _LONGEST_HEADING and has_label(cell) and not _OF_MONEY.search(cell)


def _is_blank_form(number: str) -> bool:
    return re.sub("[^0-9]", "", number).startswith("00000")


def _is_among_figures(match: re.Match[str]) -> bool:
    """Return whether three groups with spaces between are only a part of a row of figures."""
    if not match["spaced"]:
        return False
    before = re.split("[\r\n]", match.string[max(0, match.start() - _CONTEXT) : match.start()])[-1]
    after = re.split("[\r\n]", match.string[match.end() : match.end() + _CONTEXT])[0]
    runs = re.findall(r"(?<!\S)(?:[0-9][0-9.,]* +)+$", before) + re.findall(
        r"^(?: +[0-9][0-9.,]*)+(?!\S)", after
    )
    # One figure beside a name may be a year of birth, or the number of a row or a house.
    return len(" ".join(runs).split()) > any(map(str.isalpha, before + after))


def _lines_with_labels(text: str) -> Iterator[re.Match[str]]:
    return (line for line in _LINE.finditer(text) if len(line[0]) <= _LONGEST_LINE and has_label(line[0]))


def _in_delimited(text: str) -> Iterator[str]:
    """Read the text as a table, from the first line in which a cell is a heading."""
    for line in _lines_with_labels(text):
        delimiter = max("\t;|,", key=line[0].count)
        if delimiter in line[0] and any(map(_is_heading, line[0].split(delimiter))):
            lines = (one[0][:_LONGEST_LINE] for one in _LINE.finditer(text, line.start()))
            yield from in_columns(_rows(lines, delimiter))
            return


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    """A stray quotation mark makes a cell too long for the parser, and the rest is then split plainly."""
    try:
        yield from csv.reader(lines, delimiter=delimiter)
    except csv.Error:
        yield from (line.replace('"', "").split(delimiter) for line in lines)


def _under_headings(text: str) -> Iterator[re.Match[str]]:
    """Nine digits in the lines just below a heading, as in a typed table."""
    left = 0
    for line in _LINE.finditer(text):
        if left and (found := list(_BARE.finditer(text, *line.span()))):
            yield from (one for one in found if not _is_blank_form(one[0]))
            left = _LINES_BELOW
        elif has_label(line[0]) and not _OF_MONEY.search(line[0]):
            left = _LINES_BELOW
        elif left and line[0].strip():
            left -= 1


def _in_context(text: str, start: int, end: int) -> str:
    first, last = max(0, start - _CONTEXT), end + _CONTEXT
    around = f"{text[first:start]}[{text[start:end]}]{text[end:last]}"
    around = f"{'…' if first else ''}{around}{'…' if last < len(text) else ''}"
    return " ".join("".join(one if one.isprintable() else " " for one in around).split())
