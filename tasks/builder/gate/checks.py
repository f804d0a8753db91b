"""The checks that an item passes before it is public."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tasks.builder import findings, names
from tasks.builder.derivatives.comparing import agreement_of, pairs_in
from tasks.builder.derivatives.making import pdfs_awaiting_ocr
from tasks.builder.files.groups import Groups, is_image, stem_of
from tasks.builder.files.inventory import Agreement, InventoryEntry
from tasks.builder.mets import dfg
from tasks.builder.mets.contents import labels_in, linked_chapters
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import Mets
from tasks.builder.mets.restrictions import quoted, restrictions
from tasks.builder.mets.structure import FileNames, parts_of
from tasks.builder.screening.ssn import matches_in_context
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import parse_xml
from tasks.common.gate import Check, Problem
from tasks.common.text import digest


@dataclass(frozen=True)
class ItemToPublish:
    """An item as it would be published. `files` has its archived masters too."""

    mets_name: str
    mets: Mets
    marc: bytes
    files: Mapping[str, InventoryEntry]
    groups: Groups
    downloads: set[str]
    settings: BuilderSettings

    def is_served(self, name: str) -> bool:
        """Return whether the file, or what is made of it, would be on the web."""
        return name in self.downloads or self.groups.is_on_a_page(name) or names.is_searchable_text(name)


def restricted_by_metadata(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem for each statement in the METS that is not plainly open."""
    return map(restriction, restrictions(item.mets))


def restriction(wording: str) -> Problem:
    """Return the problem that a statement on access makes."""
    return Problem(findings.RESTRICTED, (), f"The METS says {quoted(wording)}.", digest(wording))


def matches_in_metadata(mets: Mets, marc: bytes, files: Mapping[str, InventoryEntry]) -> list[str]:
    """Return the possible numbers in what is shown of the METS: its description, labels and file names."""
    folder = FileNames(files)
    parts = [*parts_of(mets, folder), *parts_of(mets, folder, downloads=True)]
    shown = [value for values in ItemDescription(mets).fields.values() for value in values]
    shown += [ItemDescription(mets).title, *(label for label, _ in ItemDescription(mets).serial)]
    shown += [text for part in parts for text in (part.label, part.division, *part.files, *part.links)]
    shown += labels_in(linked_chapters(mets))
    shown += [subfield.text or "" for subfield in parse_xml(marc).iter("{*}subfield")]
    return sorted({match for text in set(shown) for match in matches_in_context(text)})


def numbers_in_metadata(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem if the description, which is public too, may hold a Social Security number."""
    if matches := matches_in_metadata(item.mets, item.marc, item.files):
        yield Problem(
            findings.POSSIBLE_SSN, (item.mets_name,), "Its description may hold one.", digest(matches)
        )


def numbers_in_files(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem for each text that may hold a Social Security number.

    It stands for the images and documents that the text is of.
    """
    flagged = [name for name, facts in item.files.items() if facts.ssn and item.is_served(name)]
    covered = set[str]()
    for name in sorted(flagged, key=lambda one: (names.extension(one) != ".txt", names.natural_order(one))):
        if name not in covered or names.extension(name) == ".txt":
            others = item.groups.showing_the_same(name) - {name}
            covered |= others
            detail = "OCR found it in the page's image." if names.is_reading(name) else ""
            if is_image(name):
                detail = "Its metadata, or an earlier text of its page, held one. Look at the image."
            yield Problem(findings.POSSIBLE_SSN, (name, *sorted(others)), detail, item.files[name].md5)


def pages_without_images(item: ItemToPublish) -> Iterator[Problem]:
    """Yield one problem for the pages that would be empty, since their images are elsewhere or never came."""
    needs_images = dfg.is_in_profile(item.mets)
    empty = [
        str(number)
        for number, page in enumerate(parts_of(item.mets, FileNames(item.files)), 1)
        if (needs_images or any(names.is_page_image(link.partition("?")[0]) for link in page.links))
        and all(map(item.groups.is_text, page.files))
    ]
    if empty:
        detail = f"Pages with no image: {names.listing(empty)}."
        yield Problem(findings.EMPTY_PAGES, (item.mets_name,), detail, digest(empty))


def unread_pages(item: ItemToPublish) -> Iterator[Problem]:
    """Yield one problem for all the pages and documents that have not been read.

    A page counts as read once OCR has been over it, whatever words came with it.
    """
    unread: dict[str, str] = {}
    for name in filter(is_image, sorted(item.files, key=names.natural_order)):
        texts = (
            item.files[one] for one in item.groups.on_page(stem_of(name)) if names.extension(one) == ".txt"
        )
        if not any(is_image(text.source) for text in texts):
            unread.setdefault(stem_of(name), name)
    waiting = [*unread.values(), *filter(item.is_served, pdfs_awaiting_ocr(item.files))]
    if item.settings.convert_office:
        documents = filter(item.is_served, filter(names.is_office, item.files))
        waiting += [name for name in documents if not item.groups.derivatives(name)]
    if waiting and item.settings.ocr:
        detail = f"Not yet read: {names.listing(waiting)}."
        yield Problem(findings.PAGES_UNREAD, tuple(waiting), detail, _md5s(item, *waiting))


def unread_files(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem for each download that could not be screened, such as a PDF with a password."""
    for name, facts in item.files.items():
        if facts.unread and item.is_served(name):
            yield Problem(findings.FILE_UNREAD, (name,), facts.unread, facts.md5)


def suspect_images(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem for each image at whose picture the decoder had to guess."""
    for name, facts in item.files.items():
        if facts.is_suspect and item.is_served(name):
            yield Problem(findings.SUSPECT_IMAGE, (name,), evidence=facts.md5)


def altered_copies(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem for each access copy that may be redacted, while its original would be public too."""
    for pair in pairs_in(item.files, item.groups):
        if agreement_of(pair, item.files) is Agreement.ALTERED:
            detail = f"It differs from {pair.original}."
            yield Problem(findings.ALTERED_COPY, (pair.copy,), detail, _md5s(item, pair.copy, pair.original))
    for name, facts in item.files.items():
        if facts.had_altered_copy:
            detail = "An older copy that came with it differs from it. Ours is made from the master."
            yield Problem(findings.ALTERED_COPY, (name,), detail, facts.md5)


def outdated_files(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem for each file that may still show what was replaced or withdrawn.

    A page is redacted in vain if the PDF of the whole book still has it. The pages make one problem.
    """
    served = [name for name, facts in item.files.items() if facts.outdated_by and item.is_served(name)]
    of_pages = sorted(filter(item.groups.is_on_a_page, served), key=names.natural_order)
    others = ([name] for name in served if not item.groups.is_on_a_page(name))
    for files in filter(None, (*others, of_pages)):
        detail = f"Older than what was replaced or withdrawn, and may still show it: {names.listing(files)}."
        # With the cause, so that the next replacement asks again.
        evidence = digest(sorted((item.files[name].md5, item.files[name].outdated_by) for name in files))
        yield Problem(findings.OUTDATED_FILE, tuple(files), detail, evidence)


def pages_left_out(item: ItemToPublish) -> Iterator[Problem]:
    """Yield a problem for each page or download that its folder has come again without."""
    covered = set[str]()
    # By what is made of them too, since a TIFF may have several pages.
    for name in sorted(item.files, key=lambda one: (not is_image(one), names.natural_order(one))):
        delivered = item.groups.origin(name)
        facts = item.files.get(delivered)
        if facts and facts.is_left_out and name not in covered and item.is_served(name):
            covered |= item.groups.showing_the_same(name)
            shown = name if item.groups.is_on_a_page(name) else delivered
            detail = f"Its folder came again without {names.as_delivered(delivered)}."
            yield Problem(findings.PAGE_LEFT_OUT, (shown,), detail, facts.md5)


def _md5s(item: ItemToPublish, *files: str) -> str:
    return digest(sorted(item.files[name].md5 for name in files))


CHECKS: tuple[Check[ItemToPublish], ...] = (
    restricted_by_metadata,
    numbers_in_metadata,
    numbers_in_files,
    pages_without_images,
    unread_pages,
    unread_files,
    suspect_images,
    altered_copies,
    outdated_files,
    pages_left_out,
)
