"""A first look at one file, on a worker: its checksums, and whether it is what its name says."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import BinaryIO, NamedTuple, TypeVar

from tasks.builder import findings, names
from tasks.builder.derivatives import images
from tasks.builder.derivatives.images.frames import TooManyPagesError
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.files.downloads import check_download
from tasks.builder.files.inventory import SCREENING, InventoryEntry
from tasks.builder.intake.checksums.computing import checksum
from tasks.builder.screening import extracting, pasted, text
from tasks.builder.screening.image_metadata import gps
from tasks.builder.screening.ssn import has_ssn, matches_in_context
from tasks.builder.screening.words import digest_of_words
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.formats import pdf
from tasks.common.processes.sandbox import OverLimitError, Sandbox, UnparsableError
from tasks.common.storage import Location
from tasks.common.storage.base import md5_of
from tasks.common.text import Decoded, read_text

Result = TypeVar("Result")

# The words of a blank page, and the files with which a vendor's tools say that they are done.
_MAY_BE_EMPTY = ("", ".txt", ".pro", ".hocr", ".log", ".done", ".ok", ".complete", ".ready")
_PLAIN_TEXTS = (".txt", ".csv", ".tsv", ".md", ".vtt", ".srt", ".log")
_DOCUMENTS = (*names.MARKUP, ".pdf", ".docx", ".pptx", ".xlsx", ".odt", ".ods", ".odp")

_sandbox = Sandbox(os.cpu_count() or 1)


class FileToExamine(NamedTuple):
    """A file to examine.

    `algorithms` are those of the checksums, besides MD5, that came with the file.
    """

    name: str
    location: Location
    algorithms: tuple[str, ...] = ()
    known: InventoryEntry | None = None


@dataclass(frozen=True, slots=True)
class ExaminedFile:
    """What was found of a file.

    `needs_cleaning` marks a text or image to be rewritten before it is served.
    """

    facts: InventoryEntry
    checksums: dict[str, str]
    needs_cleaning: bool = False
    finding: Finding | None = None


def sandboxed(
    settings: BuilderSettings, function: Callable[..., Result], file: BinaryIO, *arguments: object
) -> Result:
    """Run a parser on a file in the sandbox, within the builder's limits of time and memory."""
    limits = settings.step_seconds, settings.step_memory_mb
    return _sandbox.parse(function, file, *arguments, seconds=limits[0], megabytes=limits[1])


def pdf_reader(settings: BuilderSettings) -> pdf.PdfReader:
    """Return a PDF reader with the builder's limits of time and memory."""
    return pdf.PdfReader(settings.step_seconds, settings.step_memory_mb)


def refusal(name: str, error: UnparsableError) -> Finding:
    """Return the fault for a file that could not be parsed."""
    kind = findings.OVER_LIMIT if isinstance(error, OverLimitError) else findings.UNREADABLE_FILE
    reason = str(error).replace("the parser did not finish", "a step did not finish").rstrip(".")
    return kind.about(name, f"{reason[:1].upper()}{reason[1:]}.")


def examine(settings: BuilderSettings, thorough: bool, subject: FileToExamine) -> ExaminedFile:
    """Hash, measure and screen one file.

    Masters are decoded only if it is `thorough`, since making their derivatives will do that.
    """
    with subject.location.open() as file:
        facts = InventoryEntry(os.fstat(file.fileno()).st_size, md5_of(file))
        checksums = {"md5": facts.md5} | {name: checksum(file, name) for name in subject.algorithms}
        known = subject.known if subject.known and subject.known.md5 == facts.md5 else None
        if known and known.screened >= SCREENING and not known.unread:
            return ExaminedFile(known, checksums)
        try:
            facts = known or _measured(settings, thorough, subject.name, file, facts)
            facts, needs_cleaning = screened(settings, subject.name, file, facts)
        except UnparsableError as error:
            return ExaminedFile(facts, checksums, finding=refusal(subject.name, error))
        needs_cleaning |= bool(facts.width) and images.is_misnamed(file, names.extension(subject.name))
        doubt = findings.SUSPECT_IMAGE.about(subject.name) if facts.is_suspect else None
        return ExaminedFile(facts, checksums, needs_cleaning and not known, doubt)


def count_pages(settings: BuilderSettings, image: Location) -> int:
    """Return how many pages an image has at least. If it cannot be read, `examine` will say why."""
    try:
        with image.open() as file:
            return len(sandboxed(settings, images.frames_of, file, settings.most_pixels, settings.most_pages))
    except TooManyPagesError:
        return settings.most_pages + 1
    except UnparsableError:
        return 1


def _is_part(name: str) -> bool:
    is_aside = names.is_record(names.as_delivered(name)) or name.lower().endswith(".qc.jpg")
    return names.is_reading(name) or not is_aside


def _measured(
    settings: BuilderSettings, thorough: bool, name: str, file: BinaryIO, facts: InventoryEntry
) -> InventoryEntry:
    ending = names.extension(name) if _is_part(name) else ""
    if ending in names.IMAGES:
        limits = settings.most_pixels, settings.most_pages
        first, *others = sandboxed(settings, images.frames_of, file, *limits)
        decoded = [first, *others] if thorough or ending not in names.MASTERS else []
        suspect = [sandboxed(settings, images.is_suspect, file, frame) for frame in decoded]
        return replace(
            facts, width=first.width, height=first.height, pages=len(others) + 1, is_suspect=any(suspect)
        )
    if ending == ".pdf":
        if pdf.is_cut_short(file):
            raise UnparsableError("it has no end-of-file mark, so it was probably cut short")
        pages = pdf_reader(settings).page_count(file) or 0
        is_suspect = bool(pages) and sandboxed(settings, images.is_suspect_pdf, file)
        return replace(facts, pages=pages, is_suspect=is_suspect)
    if ending not in _MAY_BE_EMPTY and _has_only_zeros(file):
        raise UnparsableError("it has nothing but zeros" if facts.size else "it is empty")
    check_download(file, ending)
    return facts


def _has_only_zeros(file: BinaryIO) -> bool:
    file.seek(0)
    return not any(chunk.strip(b"\0") for chunk in iter(lambda: file.read(1 << 16), b""))


def screened(
    settings: BuilderSettings, name: str, file: BinaryIO, facts: InventoryEntry
) -> tuple[InventoryEntry, bool]:
    """Add what the gate must know of a file to its facts. Also says if it is text that needs cleaning."""
    facts, ending = replace(facts, screened=SCREENING), names.extension(name)
    if not _is_part(name) or (facts.source and ending not in (".txt", ".pdf")):
        return facts, False
    if ending in names.IMAGES:
        tags = sandboxed(settings, extracting.screen, file, name)
        limits = settings.most_pixels, settings.most_pages
        spare = sandboxed(settings, images.spare_directories, file, *limits) if ending in names.TIFFS else ()
        facts = replace(
            facts, has_position=tags.has_position, has_preview=tags.has_preview, spare_images=spare
        )
        return replace(facts, ssn=facts.ssn or bool(tags.matches), unread=tags.unread), False
    if ending == ".txt":
        data, (words, encoding) = supplied_text(file)
        cleaned = text.clean(words)
        encoding = "" if encoding.startswith("utf-8") else encoding
        facts = replace(
            facts, ssn=has_ssn(words) or has_ssn(cleaned), is_blank=not cleaned, encoding=encoding
        )
        return replace(facts, words=digest_of_words(cleaned)), cleaned.encode() != data
    if ending == ".pdf" and facts.pages:
        facts = replace(facts, has_position=sandboxed(settings, gps.pdf_has_position, file))
    found = _screening(settings, name, file)
    told = {
        one: getattr(found, one)
        for one in ("unread", "is_blank", "is_ocr_markup", "is_active", "scanned", "words")
    }
    return replace(facts, ssn=bool(found.matches), **told), False


def _screening(
    settings: BuilderSettings, name: str, file: BinaryIO, keeps_texts: bool = False
) -> extracting.Screening:
    reader = None
    if settings.ocr:
        reader = pasted.PictureReader(Engine.of(settings, settings.ocr_language), settings.step_seconds)
    try:
        return sandboxed(settings, extracting.screen, file, name, reader, keeps_texts)
    except UnparsableError as error:
        return extracting.Screening(unread=f"{name} could not be read: {error}.")


def matches_in(settings: BuilderSettings, name: str, location: Location) -> list[str]:
    """Return the possible Social Security numbers in a file, each in its context, for a person to read."""
    with location.open() as file:
        if names.extension(name) != ".txt":
            return _screening(settings, name, file).matches
        words = supplied_text(file)[1].text
    found = matches_in_context(words if has_ssn(words) else text.clean(words))
    return list(islice(found, extracting.MOST_MATCHES))


def texts_in(settings: BuilderSettings, name: str, location: Location) -> list[str]:
    """Return all the words of a file.

    Raises UnparsableError unless its kind can be read whole, in any script.
    """
    ending = names.extension(name)
    with location.open() as file:
        if ending in _PLAIN_TEXTS:
            return [supplied_text(file)[1].text]
        if ending in _DOCUMENTS and not (found := _screening(settings, name, file, keeps_texts=True)).unread:
            return found.texts or []
    raise UnparsableError("its words cannot be read")


def supplied_text(file: BinaryIO) -> tuple[bytes, Decoded]:
    """Return a text file's bytes, and what they say. Raises UnparsableError."""
    if os.fstat(file.fileno()).st_size > text.LARGEST_TEXT:
        raise OverLimitError(f"it is over {text.LARGEST_TEXT >> 20} MiB")
    file.seek(0)
    data = file.read()
    try:
        return data, read_text(data)
    except UsageError as error:
        raise UnparsableError(f"{error.message} {error.remedy}") from None
