"""What the names of page files, issue folders and SIPs stand for."""

import functools
import re
from datetime import date
from typing import NamedTuple

_EIGHT_DIGITS = re.compile(r"(?<![0-9])[0-9]{8}(?![0-9])")


class IssueKey(NamedTuple):
    """One title on one day: the folder `<yyyyMMdd>/<code>`."""

    day: date
    code: str

    def __str__(self) -> str:
        return f"{compact(self.day)}/{self.code}"

    @classmethod
    def of(cls, folder: str) -> "IssueKey":
        """Return the issue of a folder such as `20210305/DOM`."""
        digits, _, code = folder.partition("/")
        return cls(date.fromisoformat(digits), code)


class PageName(NamedTuple):
    """Which page a file is. Two files with equal PageNames are versions of one page.

    `code` is the title's. `section` is a section or an edition, such as ED1; the spreadsheet says which.
    """

    code: str
    section: str
    day: date
    letters: str
    number: int

    @property
    def label(self) -> str:
        return f"{self.letters}{self.number}"

    @property
    def in_any_section(self) -> tuple[str, date, str, int]:
        return self.code, self.day, self.letters, self.number


class NameParts(NamedTuple):
    """All that a file's name says.

    `last` is its last page's number: 5 for `...-004-005.pdf`. A name with no page number `is_whole`: the file
    has all of its issue or section, and counts as page 1. `year` is that of the `issue` number.
    """

    page: PageName
    last: int
    is_whole: bool = False
    edition: str = ""
    revision: int = 0
    issue: str = ""
    year: str = ""
    text: str = ""


def as_code(title: str) -> str:
    """Return a title's letters and digits, which are its code where names have the title in full."""
    return title if title.isalnum() else "".join(filter(str.isalnum, title))


def is_litter(name: str) -> bool:
    """Return whether a name is one that file browsers drop in any folder that they show or copy."""
    return name.startswith("._") or name.lower() in (".ds_store", "thumbs.db", "desktop.ini")


def is_pdf(name: str) -> bool:
    """Return whether a name is that of a PDF."""
    return name[-4:].lower() == ".pdf" and not is_litter(name)


def compact(day: date) -> str:
    """Return a date as `yyyyMMdd`."""
    return day.isoformat().replace("-", "")


@functools.lru_cache(maxsize=4096)
def compact_date(text: str) -> date | None:
    """Return the real calendar date that `yyyyMMdd` spells, if any."""
    try:
        return date(int(text[:4]), int(text[4:6]), int(text[6:])) if _EIGHT_DIGITS.fullmatch(text) else None
    except ValueError:
        return None


def dates_in(text: str) -> list[date]:
    """Return the dates that a text has as `yyyyMMdd`."""
    return [day for digits in _EIGHT_DIGITS.findall(text) if (day := compact_date(digits))]


def issue_of_sip(folder_name: str) -> IssueKey | None:
    """Return the issue of a SIP, whose name starts `<yyyyMMdd>_<code>`, or None."""
    digits, code, *_ = [*folder_name.split("_"), ""]
    day = compact_date(digits)
    return IssueKey(day, code) if day and code.strip(".") else None
