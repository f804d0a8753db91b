"""Parses the lines of a checksum file, as md5sum and its kin, certutil and spreadsheets write them."""

import csv
import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from tasks.builder.intake.checksums.stated import CRC32

_ALGORITHM_OF_LENGTH = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_VALUE = "(?P<value>" + "|".join(f"[0-9a-f]{{{length}}}" for length in _ALGORITHM_OF_LENGTH) + ")"
_LABEL = r"(?:md5|sha[\d-]+)"
_PLAIN_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_VALUE}(?:\s+\*?-)?(?P<path>)",
        rf"\\?{_VALUE}[ \t]+\*?(?P<path>[^\t]+)",
        rf"\\?{_LABEL} ?\((?P<path>.+)\) ?= ?{_VALUE}",
        rf"{_LABEL} +{_VALUE} +(?P<path>.+)",
    )
]
_EXACTFILE = re.compile(r"(?P<value>[0-9a-f]{8,}) \?(?P<algorithm>[\w-]+)\*(?P<path>.+)", re.IGNORECASE)
_SFV = re.compile(r'"?(?P<path>.+?)"?\s+(?P<value>[0-9a-f]{8})', re.IGNORECASE)
_PATH_FIRST = re.compile(rf"(?P<path>[^,;\t]*?[^,;\t :=])[ :=]+{_VALUE}", re.IGNORECASE)
_IS_VALUE, _IS_LABEL = re.compile(_VALUE, re.IGNORECASE), re.compile(_LABEL, re.IGNORECASE)
_IS_SIZE = re.compile(r"\d*")
_IN_PAIRS = re.compile("(?:[0-9a-f]{2} ){15,}[0-9a-f]{2}", re.IGNORECASE)
_LIKE_A_PATH = re.compile(r".*\.(?=\d*[A-Za-z])\w{1,8}")
_PATH_HEADING = re.compile(r"(?i)(relative|full)?[ _-]?(file[ _-]?)?(name|path)|file")
_VALUE_HEADING = re.compile(
    rf"(?i)(file[ _-]?)?({_LABEL}[ _-]?(sum|hash|checksum|digest)?|(check[ _-]?sum|hash|digest)"
    rf"([ _-]?(value|\(?{_LABEL}\)?))?)"
)
_OTHER_LIST_HEADING = re.compile(r"(?i)|#|no\.?|.*(size|bytes|length|modified|algorithm|extension|folder).*")
# Much of a checksum is there, so the line is no heading or remark.
_SPOILT = re.compile("[0-9a-f]{20}", re.IGNORECASE)
_LONGEST_LINE = 4096


class Line(NamedTuple):
    """One line of a checksum file.

    `path` is empty where a checksum stands alone, and `algorithm` where the line cannot be read.
    """

    number: int
    path: str = ""
    algorithm: str = ""
    value: str = ""


class ListFormat(Enum):
    """What a file's first line shows it to be. A `DATA_TABLE` has checksums among columns of other things."""

    LIST = auto()
    FCIV = auto()
    DATA_TABLE = auto()
    OTHER = auto()


def form_of(text: str) -> ListFormat:
    """Return what a text is, by its first line that is no comment."""
    _, line = next(_written(text), (0, ""))
    if any(form.fullmatch(line) for form in (*_PLAIN_FORMS[1:], _EXACTFILE)):
        return ListFormat.LIST
    cells = _cells(line)
    of_headings = (_PATH_HEADING, _VALUE_HEADING, _OTHER_LIST_HEADING)
    for path, value, other in (of_headings, (_LIKE_A_PATH, _IS_VALUE, _IS_SIZE)):
        if any(map(path.fullmatch, cells)) and any(map(value.fullmatch, cells)):
            if all(any(one.fullmatch(cell) for one in (path, value, other)) for cell in cells):
                return ListFormat.LIST
            # With no heading, nothing says that the digits are a checksum of the file.
            return ListFormat.DATA_TABLE if value is _VALUE_HEADING else ListFormat.OTHER
    return ListFormat.OTHER


def parse_sfv(text: str) -> Iterator[Line]:
    """Yield each line of a Simple File Verification list: a name, and then its CRC."""
    for number, line in _written(text):
        found = _SFV.fullmatch(line)
        yield Line(number, found["path"], CRC32, found["value"].lower()) if found else Line(number)


def _written(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split("\r\n|[\r\n]", text), 1):
        if (line := line.strip()[:_LONGEST_LINE]) and not line.startswith(("#", ";")):
            yield number, line


def parse(text: str) -> Iterator[Line]:
    """Yield each checksum of a file, and each line that seems to be a spoilt one."""
    path_column, value_columns = None, list[int]()
    for number, line in _written(text):
        if labelled := _EXACTFILE.fullmatch(line):
            yield _labelled_line(number, labelled)
            continue
        plain = line.replace(" ", "") if _IN_PAIRS.fullmatch(line) else line
        if found := next(
            filter(None, (form.fullmatch(plain) for form in (*_PLAIN_FORMS, _PATH_FIRST))), None
        ):
            path = found["path"].replace("\\\\", "\\") if line.startswith("\\") else found["path"]
            yield _line(number, "" if _IS_LABEL.fullmatch(path) else path, found["value"])
            continue
        cells = _cells(line)
        stated = [cell for place, cell in enumerate(cells) if place in value_columns] or cells
        values = [cell for cell in stated if _IS_VALUE.fullmatch(cell)]
        paths = [cell for cell in cells if _LIKE_A_PATH.fullmatch(cell)]
        paths = cells[path_column : path_column + 1] if path_column is not None else paths
        if values and paths:
            yield from (_line(number, paths[0], value) for value in values)
        elif _SPOILT.search(line):
            yield Line(number)
        elif headings := [place for place, cell in enumerate(cells) if _PATH_HEADING.fullmatch(cell)]:
            # Of `Name` and `Path`, the second says more.
            path_column = max(headings, key=lambda place: "path" in cells[place].lower())
            value_columns = [place for place, cell in enumerate(cells) if _VALUE_HEADING.fullmatch(cell)]


def of_record(number: int, record: Mapping[str, object]) -> Iterator[Line]:
    """Yield the checksums among some named values, if another of them is a file's name."""
    texts = {key: value.strip() for key, value in record.items() if isinstance(value, str)}
    if headings := [key for key in texts if _PATH_HEADING.fullmatch(key) and texts[key]]:
        path = texts[max(headings, key=lambda key: "path" in key.lower())]
        for key, value in texts.items():
            if _VALUE_HEADING.fullmatch(key) and _IS_VALUE.fullmatch(value):
                yield _line(number, path, value)


def _labelled_line(number: int, found: re.Match[str]) -> Line:
    """ExactFile also writes algorithms that we lack, some with the length of one that we have."""
    algorithm, value = found["algorithm"].lower().replace("-", ""), found["value"].lower()
    is_known = algorithm == (_ALGORITHM_OF_LENGTH | {8: CRC32}).get(len(value))
    return Line(number, found["path"], algorithm, value) if is_known else Line(number)


def _cells(line: str) -> list[str]:
    delimiter = "\t" if "\t" in line else max(",;|", key=line.count)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]


def _line(number: int, path: str, value: str) -> Line:
    return Line(number, path, _ALGORITHM_OF_LENGTH[len(value)], value.lower())
