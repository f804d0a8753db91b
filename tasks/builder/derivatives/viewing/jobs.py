"""Makes the views that no load has left, from the files that are served. Runs on a worker."""

import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from typing import BinaryIO, NamedTuple

import msgspec

from tasks.builder import findings
from tasks.builder.derivatives import ocr, programs
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.derivatives.viewing import pdf_pages, scans, views
from tasks.builder.derivatives.viewing.pending import Source, ViewBatch, ViewJob, ViewKind
from tasks.builder.derivatives.viewing.scans import MasterFacts
from tasks.builder.derivatives.viewing.served_words import ServedText
from tasks.builder.derivatives.viewing.views import MadeView, View
from tasks.builder.derivatives.viewing.word_boxes import PageWords, Word, words_in_markup
from tasks.builder.derivatives.viewing.work_area import OCR, WorkArea
from tasks.builder.files.examining import sandboxed
from tasks.builder.library import Library
from tasks.builder.screening import pdf_text, text
from tasks.builder.screening.ssn import has_ssn
from tasks.builder.xml_files import parse_xml
from tasks.common.errors import StackroomError
from tasks.common.findings import Finding
from tasks.common.processes.helper import limit_time
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage.base import md5_of
from tasks.common.text import decode

# A PDF may have thousands of pages that are all as slow.
_MOST_SECONDS_TO_DRAW = 60


def make_views(library: Library, batch: ViewBatch) -> list[Finding]:
    """Carry out a batch, leave the results in the item's work area, and return what staff should know."""
    with ExitStack() as stack:
        maker = _Maker(library, batch, stack)
        return [finding for job in batch.jobs if (finding := maker.run(job))]


class _Maker:
    """Carries out jobs, and fetches the files that they share once."""

    def __init__(self, library: Library, batch: ViewBatch, stack: ExitStack) -> None:
        self._library, self._settings, self._stack = library, library.settings, stack
        self._key, self._area = batch.key, WorkArea.of(library, batch.key)
        self._folder, self._models = library.folder_of(batch.key), batch.models
        self._opened: dict[Source, BinaryIO] = {}
        self._master, self._served = cache(self._read_master), cache(self._read_text)

    def run(self, job: ViewJob) -> Finding | None:
        steps: dict[ViewKind, Callable[[ViewJob], None]] = {
            ViewKind.SCAN: self._scan,
            ViewKind.PDF_PAGE: self._pdf_page,
            ViewKind.RECORDING: self._recording,
        }
        try:
            steps[job.kind](job)
        except UnparsableError as error:
            for name in filter(None, (job.view, job.ocr)):
                self._area.note_failure(name)
            page = f", page {job.page + 1}" if job.kind is ViewKind.PDF_PAGE else ""
            reason = str(error).rstrip(".")
            return findings.NOT_TILED.about(
                f"{self._key}/{job.source.name}{page}", f"{reason[:1].upper()}{reason[1:]}."
            )
        return None

    def _open(self, source: Source) -> BinaryIO:
        if source not in self._opened:
            try:
                file = self._stack.enter_context((self._folder / source.name).open())
            except FileNotFoundError:
                raise UnparsableError(f"{source.name} is missing") from None
            if md5_of(file) != source.md5:
                raise UnparsableError(f"{source.name} has changed since it was loaded")
            self._opened[source] = file
        return self._opened[source]

    def _read_master(self, master: tuple[str, str] | None) -> MasterFacts:
        """A master that has moved on, as to tape, only costs the PDF its true size."""
        root = master and (self._library.archive if master[0] == "archive" else self._folder)
        if master and root:
            with suppress(OSError, StackroomError, UnparsableError), (root / master[1]).open() as file:
                return sandboxed(self._settings, scans.master_facts, file)
        return MasterFacts()

    def _read_text(self, source: Source) -> tuple[ServedText, bool]:
        """The text, and whether the gate has seen a possible Social Security number in it."""
        (file := self._open(source)).seek(0)
        served = decode(file.read(), source.name)
        return ServedText(served), has_ssn(served)

    def _reader(self) -> Engine | None:
        is_lacking = programs.lacking(programs.packages_for_ocr(self._models), self._settings)
        return None if is_lacking else Engine.of(self._settings, self._models)

    def _scan(self, job: ViewJob) -> None:
        settings, engine = self._settings, self._reader() if job.ocr else None
        limits, wanted = (
            (settings.most_pixels, settings.most_pages),
            _Wanted(bool(job.view), engine, settings.step_seconds),
        )
        made, alto = sandboxed(
            settings, _read_scan, self._open(job.source), limits, self._master(job.master), wanted
        )
        if made:
            self._area.keep_view(job.view, made)
        if alto:
            self._area.keep_ocr(job.ocr, alto)
        elif job.ocr:
            self._area.note_failure(job.ocr)

    def _pdf_page(self, job: ViewJob) -> None:
        seconds = min(self._settings.step_seconds, _MOST_SECONDS_TO_DRAW)
        settings = self._settings.model_copy(update={"step_seconds": seconds})
        boxes = (
            (settings.jpeg_width, settings.jpeg_height),
            (settings.thumbnail_width, settings.thumbnail_height),
        )
        (view, files), said, words = sandboxed(
            settings, pdf_pages.draw_page, self._open(job.source), job.page, *boxes, settings.most_pixels
        )
        if job.ocr and (alto := self._ocr_of_pdf_page(job)):
            said, words = text.words_of(parse_xml(alto)), words_in_markup(alto, view.size, 1)
        if job.text:
            said, words = self._as_served(job.text, text.clean(said), words)
        if job.text and said:
            view = msgspec.structs.replace(view, has_words=True)
            files |= {
                views.TEXT: said.encode("utf-8" if said.isascii() else "utf-8-sig"),
                views.WORDS: msgspec.json.encode(PageWords.of(words, view.size)),
            }
        self._area.keep_view(job.view, MadeView(view, files))

    def _as_served(self, source: Source, said: str, found: list[Word]) -> tuple[str, list[Word]]:
        """A page's text and words, less whatever the PDF's served text does not have."""
        served, was_flagged = self._served(source)
        words = served.on_one_of_its_pages(found)
        boxed = " ".join(word.text for word in words)
        said = said if served.has_passage(said) else text.clean(boxed)
        # Another reading may put the same digits in other groups.
        return ("", []) if not was_flagged and has_ssn(f"{said}\n\n{boxed}") else (said, words)

    def _ocr_of_pdf_page(self, job: ViewJob) -> bytes:
        with suppress(FileNotFoundError):
            return (self._area.folder / (job.ocr + OCR)).read_bytes()
        if not (engine := self._reader()):
            return b""
        return sandboxed(self._settings, _read_pdf_page, self._open(job.source), job.page, engine)

    def _recording(self, job: ViewJob) -> None:
        seconds = 0.0
        with suppress(UnparsableError):  # it is still a download
            seconds = sandboxed(self._settings, _duration, self._open(job.source), job.source.name[-5:])
        self._area.keep_view(job.view, MadeView(View(seconds=seconds), {}))


class _Wanted(NamedTuple):
    """What to make of a scan: its view, and OCR within `seconds`."""

    view: bool
    engine: Engine | None
    seconds: float


def _read_scan(
    file: BinaryIO, limits: tuple[int, int], master: MasterFacts, wanted: _Wanted
) -> tuple[MadeView | None, bytes]:
    picture, alto = scans.served_picture(file, limits, master), b""
    made = scans.view_of(picture, master.is_bitonal) if wanted.view else None
    if wanted.engine:
        limit_time(wanted.seconds)
        with suppress(programs.ProgramError):  # the page has its text, and only lacks the boxes
            alto = ocr.read_page(picture, wanted.engine, "")[1]
    return made, alto


def _read_pdf_page(file: BinaryIO, page: int, engine: Engine) -> bytes:
    try:
        return ocr.read_page(pdf_text.picture_of(file, page), engine, "")[1]
    except programs.ProgramError:
        return b""


def _duration(file: BinaryIO, ending: str) -> float:
    from tinytag import TinyTag

    seconds = TinyTag.get(f"recording{ending}", file, tags=False).duration or 0
    return round(seconds, 3) if 0 < seconds < math.inf else 0
