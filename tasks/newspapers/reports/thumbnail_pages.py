"""Which thumbnail pages to make of a folder of PDFs, and what to call them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.common.errors import UsageError
from tasks.common.formats.contact_sheet import SheetPage, compose
from tasks.common.storage import Location, Write
from tasks.common.text import suggestion
from tasks.newspapers.naming.names import dates_in, is_pdf
from tasks.newspapers.sheet.rules import plain_name

_SEGMENTS = {
    "show_directory_only": 1,
    "show_directory_and_one_parent": 2,
    "show_directory_and_two_parents": 3,
    "show_directory_and_three_parents": 4,
    "show_full_path": 0,
}
_DEPTHS = ("root_folder_only", "search_subdirectories")
_BESIDE = "use_source_subdirectory_as_target"
_LONGEST_LABEL = 200


class ThumbnailPage(NamedTuple):
    """A JPEG to make, and the PDFs that it shows."""

    target: Location
    heading: str
    pdfs: list[Location]
    mode: Write = Write.REPLACE

    def __str__(self) -> str:
        return str(self.target)


@dataclass(frozen=True)
class PageOptions:
    """The general processing options.

    `segments` is how many folder names a label keeps; 0 keeps all.
    """

    subfolders: bool
    beside: bool
    segments: int

    @classmethod
    def parse(cls, typed: Iterable[str]) -> "PageOptions":
        """Read the options as typed. Raises UsageError for unknown or opposite ones."""
        names, known = {plain_name(name) for name in typed}, [*_DEPTHS, _BESIDE, *_SEGMENTS]
        for name in sorted(names.difference(known)):
            hint = suggestion(name, known).strip()
            raise UsageError(
                f"There is no general option {name!r}.", hint or f"Choose from {', '.join(known)}."
            )
        for rivals in (names.intersection(_DEPTHS), names.intersection(_SEGMENTS)):
            if len(rivals) > 1:
                raise UsageError(f"{' and '.join(sorted(rivals))} are opposites.", "Give only one of them.")
        segments = next((_SEGMENTS[name] for name in names if name in _SEGMENTS), 3)
        return cls("search_subdirectories" in names, _BESIDE in names, segments)


def plan_pages(
    source: Location, target: Location | None, options: PageOptions, days: DateRange | None
) -> list[ThumbnailPage]:
    """Return a thumbnail page for each folder of PDFs."""
    by_folder = defaultdict(list)
    for entry in source.walk(is_pdf):
        if "/" not in entry.relative or options.subfolders:
            by_folder[entry.location.parent].append(entry.location)
    pages: list[ThumbnailPage] = []
    taken = set()
    for folder, pdfs in by_folder.items():
        if days and folder != source and not any(day in days for day in dates_in(str(folder))):
            continue
        home, label = folder if options.beside or target is None else target, _label(folder, options.segments)
        # Two folders can end in the same names; neither page may overwrite the other.
        labels = (label if number == 1 else f"{label}-{number}" for number in range(1, len(pages) + 2))
        file = next(file for name in labels if (file := home / f"{name}_thumbnail_page.jpeg") not in taken)
        taken.add(file)
        pages.append(ThumbnailPage(file, f"PDF files in {folder}", pdfs))
    return pages


def _label(folder: Location, segments: int) -> str:
    names = [name for name in str(folder).removeprefix("s3://").split("/") if name]
    label = "_".join(names[-segments:]).translate(str.maketrans(" *$:\\", "---__"))
    return label.encode(errors="replace")[-_LONGEST_LABEL:].decode(errors="ignore")


def write_page(work: tuple[ThumbnailPage, list[SheetPage]]) -> None:
    """Put a page's tiles together, and write it."""
    page, tiles = work
    page.target.write_bytes(compose(page.heading, tiles), page.mode)
