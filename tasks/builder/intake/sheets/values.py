"""What the cells of a row say: several values, dates and collections."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress

from tasks.builder.identifiers import WHOLE_LIBRARY, is_institution, parse_code
from tasks.common.dates import parse_date
from tasks.common.text import digest

_ONE_DAY = re.compile(
    r"([^\W\d]+day,? )?(\d{4}[-/. ]\w+[-/. ]\d\d?|\w+[-/., ]+\w+[-/., ]+\d{4}|\d{8})([T ]00:00(:00)?)?"
)
_IN_FIGURES = re.compile(r"\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d{5}")
_LONGEST_CODE = 48


def several(cell: str, also_at: str = "") -> list[str]:
    """Return a cell's different values. A comma parts them only if asked, since names have commas."""
    parts = (" ".join(part.split()) for part in re.split(f"[;|\n{also_at}]", cell))
    return list(dict.fromkeys(filter(None, parts)))


def plain(text: str) -> str:
    """Return a form that is the same however a name is capitalised and spaced."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def without_zeros(text: str) -> str:
    """Return a number without the zeros before it, as Excel saves it. Any other text stays as it is."""
    return text.lstrip("0") or "0" if text.isdecimal() else text


def iso_day(cell: str) -> str:
    """Return the one day that a cell names, as yyyy-mm-dd, or an empty string."""
    with suppress(ValueError):
        return parse_date(cell).isoformat() if _ONE_DAY.fullmatch(cell) else ""
    return ""


def is_ambiguous_date(cell: str) -> bool:
    """Return whether a cell is a date in figures that may mean several days, as 03/04/1950 may."""
    return bool(_IN_FIGURES.fullmatch(cell)) and not iso_day(cell)


def collection_code(name: str, known: Mapping[str, str]) -> str:
    """Return the code of a collection that is given by name. `known` has codes by `plain` names and codes."""
    if code := known.get(plain(name)):
        return code
    letters = "".join(one for one in unicodedata.normalize("NFKD", name) if not unicodedata.combining(one))
    words = re.findall(r"[^\W_]+", letters.replace("&", " and ").upper())
    code = "-".join(word for word in words if word.isascii())
    if len(code) > _LONGEST_CODE or not (words and "".join(words).isascii()):
        code = f"{code[:_LONGEST_CODE]}-{digest(plain(name))[:8].upper()}".lstrip("-")
    is_reserved = is_institution(code) or code == WHOLE_LIBRARY or not parse_code(code)
    return f"C-{code}" if is_reserved else code
