"""Files that are in no issue, and which issue each seems to belong to, going by its name and folders."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from rapidfuzz.distance import OSA

from tasks.common.storage import Entry
from tasks.newspapers.naming.names import IssueKey, as_code, compact, compact_date, is_litter, is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.sheet.supplements import Supplements
from tasks.newspapers.sorting.uploads import final_name, is_temporary

_YEAR, _TWO, _BETWEEN = "((?:19|20)[0-9]{2})", "([0-9]{2})", "[-_. ]?"
_YEAR_FIRST = re.compile(f"(?=({_YEAR}{_BETWEEN}{_TWO}{_BETWEEN}{_TWO}))")
_YEAR_LAST = re.compile(f"(?=({_TWO}{_BETWEEN}{_TWO}{_BETWEEN}{_YEAR}))")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAY, _NAMED = "(?<![0-9])(?P<day>[0-9]{1,2})(?:ST|ND|RD|TH)?", f"(?P<month>{'|'.join(_MONTHS)})[A-Z]*"
_WRITTEN_OUT = [
    re.compile(pattern.replace("YEAR", "(?P<year>(?:19|20)[0-9]{2})").replace(" ", "[-_., ]*"))
    for pattern in (
        f"{_DAY} {_NAMED} YEAR",
        f"{_NAMED} {_DAY} YEAR",
        f"YEAR {_NAMED} {_DAY}",
        f"{_DAY}[-_.](?P<month>[0-9]{{1,2}})[-_.]YEAR",
        f"YEAR[-_.](?P<month>[0-9]{{1,2}})[-_.]{_DAY}",
    )
]
_MOST_WORDS = 8
_FOLDERS_READ = 4
_ANY_DIGITS = re.compile("[0-9]{6,9}")
_NUMBER = re.compile(r"[\W_]*(?:(?:PAGE|PG)[\W_]*)?([A-Z]{0,2})[\W_]?([0-9]{1,4})")
_ONLY_A_PAGE = re.compile(r"(?:(?:PAGE|PG)[\W_]*)?([A-Z]?)[\W_]?([0-9]{1,4})(?:\.[A-Z0-9]+)*")


class Stray(NamedTuple):
    """A file that is in no issue.

    `place` is where it lies, and `modified` is in nanoseconds since 1970, or 0 if it has gone.
    """

    place: str
    size: int
    modified: int

    @classmethod
    def of(cls, file: Entry) -> "Stray":
        """Return the stray for a listed file."""
        return cls(str(file.location), file.size, file.modified)

    @property
    def name(self) -> str:
        return self.place.rpartition("/")[2]

    @property
    def is_an_upload(self) -> bool:
        return is_temporary(self.place)


class NameReading(NamedTuple):
    """One way to read a name, in capitals: the words before its date, that date, and any page after it.

    `titles` are what else may be its title code, in full.
    """

    words: tuple[str, ...]
    digits: str
    letters: str = ""
    number: int | None = None
    titles: tuple[str, ...] = ()

    def section_after(self, code: str) -> str | None:
        """Return what follows the title code, or None if the name lacks that code."""
        for position, word in enumerate(self.words):
            if word.startswith(code) and len(word) <= len(code) + 3:
                return "".join(self.words[position:])[len(code) :]
        return "" if code in self.titles else None


def readings(path: str, scheme: NamingScheme) -> list[NameReading]:
    """Return every way in which a file's path could be that of a dated page."""
    folder, _, name = path.rpartition("/")
    if is_litter(name):
        return []
    # An upload, a checksum or a picture is named after its page.
    meant = name if is_pdf(name) else final_name(name) or f"{name.rpartition('.')[0] or name}.pdf"
    if page := scheme.read(f"{folder}/{meant}"):
        code = page.code.upper()
        words = (code, page.section.upper()) if page.section else ()
        return [NameReading(words, compact(page.day), page.letters.upper(), page.number, (code,))]
    text, found = unicodedata.normalize("NFKC", scheme.sorted_name(path)).upper(), []
    in_its_form = [(start, end, compact(day)) for start, end, day in scheme.dates_in(text)]
    titles = (*(title.upper() for title in scheme.titles_in(path)), *re.findall("[A-Z0-9]+", text))
    for start, end, digits in dict.fromkeys([*_dates(text), *in_its_form]):
        number = _NUMBER.match(text, end)
        letters, its_number = (number[1], int(number[2])) if number else ("", None)
        # Where a section follows the code directly, a word need only start with the code.
        words_before = tuple(re.findall("[A-Z0-9]+", text[:start])) if scheme.has("section") else ()
        others = () if scheme.is_default else (*titles, *_endings(text[:start]))
        found.append(NameReading(words_before, digits, letters, its_number, others))
    if not folder or (is_temporary(path) and not final_name(name)):
        return found
    return _with_folders(found, path, scheme)


def _with_folders(by_name: Sequence[NameReading], path: str, scheme: NamingScheme) -> list[NameReading]:
    """Return a name's readings, with the titles in its folders, and their dates if it has none itself."""
    *folders, name = unicodedata.normalize("NFKC", path).upper().split("/")[-_FOLDERS_READ - 1 :]
    # The name's own words come first, then those of the nearest folder.
    titles = tuple(title for text in (name, *reversed(folders)) for title in _runs_of_words(text))
    found = [one._replace(titles=(*one.titles, *titles)) for one in by_name]
    if any(compact_date(one.digits) for one in by_name):
        return found
    text, page = "_".join(folders), _ONLY_A_PAGE.fullmatch(name)
    letters, number = (page[1], int(page[2])) if page else ("", None)
    in_its_form = [(start, end, compact(day)) for start, end, day in scheme.dates_in(text)]
    dates = sorted([*in_its_form, *_dates(text)], key=lambda one: -one[0])
    days = dict.fromkeys(digits for _, _, digits in dates if compact_date(digits))
    return found + [NameReading((), digits, letters, number, titles) for digits in days]


def _runs_of_words(text: str) -> list[str]:
    """Return each run of a text's words, put together as a title in full would be."""
    words = re.findall(r"[^\W_]+", text)[: 2 * _MOST_WORDS]
    return ["".join(words[start:end]) for start in range(len(words)) for end in range(len(words), start, -1)]


def issue_in_path(path: str, scheme: NamingScheme, codes: Iterable[str]) -> IssueKey | None:
    """Return the issue of one of these title codes that a misnamed file and its folders name."""
    known = {code.upper(): code for code in sorted(codes, reverse=True)}
    for reading in readings(path, scheme):
        code = next((known[title] for title in reading.titles if title in known), None)
        if code and (day := compact_date(reading.digits)):
            return IssueKey(day, code)
    return None


def _endings(text: str) -> list[str]:
    """Return the last word, the last two and so on, each run together, as a title in full may be."""
    words = re.split(r"[\W_]+", text)[-_MOST_WORDS:]
    return [as_code("".join(words[start:])) for start in range(len(words))]


def _dates(text: str) -> list[tuple[int, int, str]]:
    """Return where each possible date starts and ends, and its digits as yyyyMMdd if they spell a day."""
    found = [(*one.span(1), one[2] + one[3] + one[4]) for one in _YEAR_FIRST.finditer(text)]
    for one in _YEAR_LAST.finditer(text):
        found += [(*one.span(1), one[4] + one[3] + one[2]), (*one.span(1), one[4] + one[2] + one[3])]
    for one in (match for pattern in _WRITTEN_OUT for match in pattern.finditer(text)):
        month = _MONTHS.index(one["month"]) + 1 if one["month"] in _MONTHS else int(one["month"])
        found.append((*one.span(), f"{one['year']}{month:02}{int(one['day']):02}"))
    if real := [one for one in found if compact_date(one[2])]:
        return real
    if not (run := _ANY_DIGITS.search(text)):
        return []
    digits = run[0]
    spellings = [f"20{digits}", f"20{digits[4:]}{digits[2:4]}{digits[:2]}"] if len(digits) == 6 else [digits]
    return [(*run.span(), spelling) for spelling in spellings]


def is_mistyped_code(typed: str, code: str) -> bool:
    """Return whether a code has one letter wrong, added or dropped, or two changed round."""
    return OSA.distance(typed.upper(), code.upper(), score_cutoff=1) == 1


def mistakable(day: date) -> set[str]:
    """Return, as MMdd, the dates that get typed for this one: any year's, or day and month changed round."""
    return {f"{day:%m%d}", f"{day:%d%m}"}


def is_mistyped_date(digits: str, day: date) -> bool:
    """Return whether these digits are a likely slip for this day."""
    if (typed := compact_date(digits)) is None:
        return OSA.distance(digits, compact(day), score_cutoff=1) == 1
    is_changed_round = (typed.year, typed.day, typed.month) == (day.year, day.month, day.day)
    return typed != day and (is_changed_round or (typed.month, typed.day) == (day.month, day.day))


def codes_of(issue: IssueKey, supplements: Supplements) -> dict[str, str]:
    """Return the title codes that an issue's files may come under, each with the code that its pages get."""
    own = {code.upper(): code.upper() for code, insert in supplements.items() if issue.code in insert.parents}
    standing_in = {
        code: other for code, insert in supplements.items() for other in insert.stands_in_for if other in own
    }
    return standing_in | own | {issue.code.upper(): issue.code.upper()}


class Suspect(NamedTuple):
    """A stray whose name has an issue's date and one of its title codes, or all but if it `is_mistyped`.

    Its page would have the title `code` and the `section`, which is empty if the name has none.
    """

    file: Stray
    reading: NameReading
    code: str
    section: str
    is_mistyped: bool

    def versions(self, pages: Iterable[PageFile], back: int = 0) -> list[PageFile]:
        """Return the issue's files of the page that the stray names, or of one `back` numbers before it."""
        letters, number = self.reading.letters, self.reading.number
        return [
            page
            for page in pages
            if page.id.code.upper() == self.code
            # A letter dropped from the code takes the section's first with it.
            and page.id.section.upper().endswith(self.section)
            # A P before the number may be short for "page".
            and page.id.letters.upper() in (letters, letters.removeprefix("P"))
            and page.id.number + back == number
        ]

    def would_continue(self, pages: Sequence[PageFile]) -> bool:
        """Return whether its page is absent, and comes after one that is there, or after a spread."""
        return not self.versions(pages) and bool(self.versions(pages, 1) or self.versions(pages, 2))


def suspects(file: Stray, day: date, codes: Mapping[str, str], scheme: NamingScheme) -> Iterator[Suspect]:
    """Yield the stray as a suspect, if its name fits this day and one of the `codes_of` an issue."""
    page, may_be_mistyped = scheme.read(file.place), is_pdf(file.name) and not file.is_an_upload
    found = []
    for reading in readings(file.place, scheme):
        for code in sorted(codes):
            has_code = page.code.upper() == code if page else reading.section_after(code) is not None
            has_day = reading.digits == compact(day)
            is_near = (has_code and is_mistyped_date(reading.digits, day)) or (
                has_day and page is not None and is_mistyped_code(page.code, code)
            )
            if (has_code and has_day) or (is_near and may_be_mistyped):
                section = page.section.upper() if page else reading.section_after(code) or ""
                found.append(Suspect(file, reading, codes[code], section, not (has_code and has_day)))
    yield from sorted(found, key=lambda one: one.is_mistyped)[:1]


class Strays:
    """Files by the month and day in their names, so that an issue need not look through all."""

    def __init__(self, files: Iterable[Stray], scheme: NamingScheme) -> None:
        self._by_day: dict[str, set[Stray]] = defaultdict(set)
        for file in files:
            for reading in readings(file.place, scheme):
                self._by_day[reading.digits[4:] if compact_date(reading.digits) else ""].add(file)

    def near(self, day: date) -> list[Stray]:
        """Return the files whose date is this day, may be a slip for it, or is no date."""
        return sorted(set[Stray]().union(*(self._by_day.get(key, ()) for key in ("", *mistakable(day)))))
