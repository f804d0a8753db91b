"""The three reports on a folder of page PDFs. They change nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from tasks.common.formats.pdf import PdfReader
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Entry, Location
from tasks.newspapers.naming.names import PageName
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.packaging.sip.sequence import gaps, starts_a_wrap
from tasks.newspapers.sheet.supplements import Supplements
from tasks.newspapers.sheet.titles import Titles

SEPARATOR = "-" * 80


class KnownTitles(NamedTuple):
    """The titles and sections that the spreadsheet and supplement table have, and how files name them."""

    titles: Titles
    supplements: Supplements
    scheme: NamingScheme

    def title_of(self, code: str) -> str:
        """Return a title's own code, or a supplement's parent's."""
        return self.supplements[code].parent if code in self.supplements else code

    def sections_of(self, code: str) -> set[str]:
        """Return the sections and editions that rows list for a code."""
        rows = [*self.titles.all_rows(code), *self.titles.all_rows(self.title_of(code))]
        columns = "section_codes", "edition_discriminators"
        typed = {section for row in rows for column in columns for section in row.codes(column)}
        return {"", *typed} | {section.upper() for section in typed}


def list_files(files: Sequence[Entry], known_titles: KnownTitles) -> Iterator[str]:
    """Yield the lines of a report that lists the files, with the known and unknown codes."""
    previous = None
    for file in files:
        page = known_titles.scheme.read(file.relative)
        group = (page.code, page.section, page.day) if page else ()
        if previous not in (None, group):
            yield SEPARATOR
        previous = group
        yield str(file.location)
    yield from _codes_and_bad_names(files, known_titles)


def _codes_and_bad_names(files: Sequence[Entry], known_titles: KnownTitles) -> Iterator[str]:
    pages = [known_titles.scheme.read(file.relative) for file in files]
    pairs = {(page.code, page.section) for page in pages if page}
    codes = {known_titles.title_of(code) for code, _ in pairs}
    known_codes = codes & known_titles.titles.codes
    known = {
        f"{known_titles.title_of(code)}/{section}"
        for code, section in pairs
        if section in known_titles.sections_of(code)
    }
    lists = {
        "Recognised title codes": known_codes,
        "Unrecognised title codes": codes - known_codes,
        "Recognised title and section codes": known,
        "Unrecognised title and section codes": {
            f"{known_titles.title_of(code)}/{section}" for code, section in pairs
        }
        - known,
        "Badly named files": {
            str(file.location) for file, page in zip(files, pages, strict=True) if not page
        },
    }
    for heading, items in lists.items():
        yield from ("", f"{heading}:", *(f"    {item}" for item in sorted(items)))


def statistical_audit(files: Sequence[Entry], known_titles: KnownTitles) -> Iterator[str]:
    """Yield the lines of a report that counts pages by day and title, with gaps and duplicates."""
    versions: dict[PageName, list[str]] = defaultdict(list)
    for file in files:
        if page := known_titles.scheme.read(file.relative):
            versions[page].append(file.name)
    in_order = sorted(
        versions, key=lambda page: (page.day, page.code, page.section, page.letters, page.number)
    )
    totals: dict[date, int] = defaultdict(int)
    yield "date|total_files|title_code|out-of-sequence-files|duplicate-files"
    for day, of_day in groupby(in_order, lambda page: page.day):
        for code, of_title in groupby(of_day, lambda page: page.code):
            pages = list(of_title)
            breaks = [position for position, _ in gaps(pages) if not starts_a_wrap(pages[position], position)]
            beside = sorted({side for position in breaks for side in (position - 1, position) if side >= 0})
            out_of_sequence = ",".join(versions[pages[position]][0] for position in beside)
            duplicates = ",".join(
                name for page in pages if len(versions[page]) > 1 for name in versions[page]
            )
            yield f"{'' if totals[day] else day}|{len(pages)}|{code}|{out_of_sequence}|{duplicates}"
            totals[day] += len(pages)
        yield f"|{totals[day]}"
    yield from _codes_and_bad_names(files, known_titles)
    first, last = min(totals, default=date.max), max(totals, default=date.min)
    days = [first + timedelta(offset) for offset in range((last - first).days + 1)]
    yield from ("", "Dates with no files:", *(f"    {day}" for day in days if day not in totals))
    yield from ("", "Date|Total for date", *(f"{day}|{totals.get(day, 0)}" for day in days))


def metadata_report(reader: PdfReader, file: Location) -> list[str]:
    """Return the lines of a PDF's metadata and text."""
    with file.open() as handle:
        try:
            metadata, text = reader.metadata_and_text(handle)
        except UnparsableError as error:
            return [SEPARATOR, str(file), f"Cannot be read: {error}"]
    return [
        SEPARATOR,
        str(file),
        *(f"{label}: {value}" for label, value in metadata.items()),
        "Text:",
        *text.splitlines(),
    ]
