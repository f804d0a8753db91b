"""The standard names of page files, issue folders and SIPs, which all steps after sorting go by."""

import functools
import re
from datetime import date
from typing import NamedTuple

_PAGE = re.compile(r"([A-Za-z0-9]{5,7})-([0-9]{8})-([A-Za-z]{0,2})([0-9]{1,4}).*\.[Pp][Dd][Ff]", re.DOTALL)
# A greater number after a page's own is a version or a time, not the end of a range.
_MOST_NAMED = 7
_SECOND_NUMBER = re.compile(r"[-_+&][A-UW-Z]{0,2}([0-9]{1,4})(?![0-9])")  # V2 is a version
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
    """The parts of a page's name. Two files whose parts are equal are versions of one page.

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


@functools.lru_cache(maxsize=4096)
def parse_page_name(name: str) -> PageName | None:
    """Return the parts of a name like `DOMED1-20210305-001.pdf`, or None for any other."""
    match = _PAGE.fullmatch(name)
    if match is None or (day := compact_date(match[2])) is None:
        return None
    block = match[1]
    split = 4 if len(block) == 7 else 3
    return PageName(block[:split], block[split:], day, match[3], int(match[4]))


def last_number(name: str) -> int:
    """Return a well-named file's last page number: 5 for `...-004-005.pdf`, and 4 for `...-004.pdf`."""
    page = _PAGE.fullmatch(name)
    if page is None:
        return 0
    second = _SECOND_NUMBER.match(name, page.end(4))
    return max(int(page[4]), int(second[1]) if second and int(second[1]) <= int(page[4]) + _MOST_NAMED else 0)


def renumbered(name: str, number: int) -> str:
    """Return the name that another page of the same series would have."""
    return _PAGE.sub(lambda page: f"{page[1]}-{page[2]}-{page[3]}{number:0{len(page[4])}}.pdf", name)


def issue_of_sip(folder_name: str) -> IssueKey | None:
    """Return the issue of a SIP, whose name starts `<yyyyMMdd>_<code>`, or None."""
    digits, code, *_ = [*folder_name.split("_"), ""]
    day = compact_date(digits)
    return IssueKey(day, code) if day and code.strip(".") else None
