"""Parses a line of a checksum file, as md5sum, BSD's md5, OpenSSL, certutil and spreadsheets write it."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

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
_PATH_FIRST = re.compile(rf"(?P<path>[^,;\t]*?[^,;\t :=])[ :=]+{_VALUE}", re.IGNORECASE)
_IS_VALUE, _IS_LABEL = re.compile(_VALUE, re.IGNORECASE), re.compile(_LABEL, re.IGNORECASE)
_IN_PAIRS = re.compile("(?:[0-9a-f]{2} ){15,}[0-9a-f]{2}", re.IGNORECASE)
_LIKE_A_PATH = re.compile(r".*\.(?=\d*[A-Za-z])\w{1,8}")
_PATH_HEADING = re.compile(r"(?i)(relative|full)?[ _-]?(file[ _-]?)?(name|path)|file")
# Much of a checksum is there, so the line is no heading or remark.
_SPOILT = re.compile("[0-9a-f]{20}", re.IGNORECASE)
_LONGEST_LINE = 4096


class Line(NamedTuple):
    """`path` is empty where a checksum stands alone, and `algorithm` where the line cannot be read."""

    number: int
    path: str = ""
    algorithm: str = ""
    value: str = ""


def starts_like_a_list(text: str) -> bool:
    """Whether the first line that is no comment has a checksum and a path, as checksum tools write them."""
    _, line = next(_written(text), (0, ""))
    return any(form.fullmatch(line) for form in _PLAIN_FORMS[1:])


def _written(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split("\r\n|[\r\n]", text), 1):
        if (line := line.strip()[:_LONGEST_LINE]) and not line.startswith(("#", ";")):
            yield number, line


def parse(text: str) -> Iterator[Line]:
    """Yield each checksum of a file, and each line that seems to be a spoilt one."""
    path_column = None
    for number, line in _written(text):
        plain = line.replace(" ", "") if _IN_PAIRS.fullmatch(line) else line
        if found := next(
            filter(None, (form.fullmatch(plain) for form in (*_PLAIN_FORMS, _PATH_FIRST))), None
        ):
            path = found["path"].replace("\\\\", "\\") if line.startswith("\\") else found["path"]
            yield _line(number, "" if _IS_LABEL.fullmatch(path) else path, found["value"])
            continue
        cells = _cells(line)
        values = [cell for cell in cells if _IS_VALUE.fullmatch(cell)]
        paths = [cell for cell in cells if _LIKE_A_PATH.fullmatch(cell)]
        paths = cells[path_column : path_column + 1] if path_column is not None else paths
        if values and paths:
            yield from (_line(number, paths[0], value) for value in values)
        elif _SPOILT.search(line):
            yield Line(number)
        elif headings := [place for place, cell in enumerate(cells) if _PATH_HEADING.fullmatch(cell)]:
            # Of `Name` and `Path`, the second says more.
            path_column = max(headings, key=lambda place: "path" in cells[place].lower())


def _cells(line: str) -> list[str]:
    delimiter = "\t" if "\t" in line else max(",;|", key=line.count)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]


def _line(number: int, path: str, value: str) -> Line:
    return Line(number, path, _ALGORITHM_OF_LENGTH[len(value)], value.lower())
