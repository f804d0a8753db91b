"""An item's tiles, word boxes and searchable PDF, for one publication: those that stay, and those to add.

Nothing is decoded here, since the web folder is locked meanwhile. What is lacking is left as pending jobs.
"""

import io
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import BinaryIO

import msgspec

from tasks.builder import names
from tasks.builder.derivatives.images import tiles
from tasks.builder.derivatives.viewing import views
from tasks.builder.derivatives.viewing.pending import PAGES_PER_ROUND, PendingJobs, ViewJob, ViewKind
from tasks.builder.derivatives.viewing.scans import likely_dpi
from tasks.builder.derivatives.viewing.searchable_pdf import PdfPage, write_pdf
from tasks.builder.derivatives.viewing.served_words import ServedText
from tasks.builder.derivatives.viewing.views import View
from tasks.builder.derivatives.viewing.word_boxes import PageWords, words_in_file
from tasks.builder.derivatives.viewing.work_area import FAILURE, OCR, PENDING, VIEW, WaitingView, WorkArea
from tasks.builder.files.examining import sandboxed
from tasks.builder.languages import ocr_models
from tasks.builder.library import Library
from tasks.builder.web import view_sources
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.view_sources import PageSource
from tasks.common.processes.batches import batched, in_threads
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Entry
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.text import to_json

_RECORD = f"{names.VIEWS}/views.json"
_THREADS = 8


class _Record(msgspec.Struct):
    """What an item has on the web. `words` says of each page's boxes whether there are any."""

    format: int = views.FORMAT
    address: str = ""
    views: dict[str, View] = {}
    words: dict[str, bool] = {}
    pdf: str = ""


def path_of(view: str, file: str = "") -> str:
    """Return the path of a view's folder, or of one of its files, in its item's folder on the web."""
    return f"{names.VIEWS}/{view}/{file}".removesuffix("/")


def _words_path(name: str) -> str:
    return f"{names.VIEWS}/{name}.json"


class ItemViews:
    """The views of an item. `there` is its folder on the web, and `stack` closes the files that are opened.

    `kept` are the files that stay as they are, and `new` opens each that is to be written.
    """

    def __init__(
        self, library: Library, item: PublishedItem, there: Mapping[str, Entry], stack: ExitStack
    ) -> None:
        self._settings, self._item, self._there, self._stack = library.settings, item, there, stack
        self._area = WorkArea.of(library, item.volume.key)
        self._waiting: dict[str, Entry] = {}
        self.pages = view_sources.page_sources(item, self._settings)
        self.recordings = view_sources.recordings(item)
        self._jobs = [*(page.job for page in self.pages if page.job), *self.recordings.values()]
        self._old, self._now = self._read_record(), _Record(address=self._settings.base_url)
        self.kept: set[str] = set()
        self.new: dict[str, Callable[[], BinaryIO]] = {}
        self.pdf, self.pdf_size = "", 0
        self._keep_what_is_current()

    def _read_record(self) -> _Record:
        """A record that is lost, damaged or in another format only has the views made again."""
        if _RECORD in self._there:
            with suppress(FileNotFoundError, msgspec.DecodeError):
                record = msgspec.json.decode(self._there[_RECORD].location.read_bytes(), type=_Record)
                if record.format == views.FORMAT:
                    return record
        return _Record()

    def _keep_what_is_current(self) -> None:
        for name in (job.view for job in self._jobs if job.view in self._old.views):
            files = {path_of(name, file) for file in self._old.views[name].files}
            if files <= self._there.keys():
                self.kept |= files
                self._take(name, self._old.views[name], is_new=self._old.address != self._now.address)
        for name in (page.words for page in self.pages if page.words in self._old.words):
            if not self._old.words[name]:
                self._now.words[name] = False
            elif _words_path(name) in self._there:
                self._now.words[name] = True
                self.kept.add(_words_path(name))
        there = self._there.get(self._pdf_path)
        if there and self._old.pdf and self._old.pdf == self._pdf_name():
            self._now.pdf, self.pdf, self.pdf_size = self._old.pdf, self._pdf_path, there.size
            self.kept.add(self._pdf_path)
        self._add_record()

    def _take(self, name: str, view: View, is_new: bool) -> None:
        self._now.views[name], info = view, path_of(name, tiles.INFO)
        if view.is_tiled and (is_new or info not in self._there):
            address = f"{self._settings.base_url}{self._item.volume.key.folder}/{path_of(name)}"
            self._add(info, to_json(tiles.info(address, view.size)))
        elif view.is_tiled:
            self.kept.add(info)

    def _add(self, path: str, data: bytes) -> None:
        self.new[path] = partial(io.BytesIO, data)

    def _add_record(self) -> None:
        if self._now.views and self._now == self._old:
            self.kept.add(_RECORD)
            self.new.pop(_RECORD, None)
        elif self._now.views:
            self.kept.discard(_RECORD)
            self._add(_RECORD, msgspec.json.encode(self._now, order="deterministic"))

    def add_what_is_ready(self) -> None:
        """Take in the views that wait in the work area, find their words, and make the PDF if it is due."""
        self._waiting = self._area.listing()
        ready = (job.view for job in self._jobs if job.view + VIEW in self._waiting)
        chosen = [name for name in dict.fromkeys(ready) if name not in self._now.views][:PAGES_PER_ROUND]
        for name, waiting in zip(chosen, in_threads(self._open_view, chosen, _THREADS), strict=True):
            self._take(name, waiting.view, is_new=True)
            self.new |= {path_of(name, file): partial(_opened, waiting, file) for file in waiting.view.files}
        unboxed = [page for page in self.pages if page.words and page.words not in self._now.words]
        for page, boxes in zip(unboxed, in_threads(self._boxes, unboxed, _THREADS), strict=True):
            if boxes:
                self._now.words[page.words] = bool(boxes.words)
            if boxes and boxes.words:
                self._add(_words_path(page.words), msgspec.json.encode(boxes))
        if (name := self._pdf_name()) != self._now.pdf and not self._pending(ViewKind.SCAN):
            self._make_pdf(name)
        self._add_record()

    def _open_view(self, name: str) -> WaitingView:
        file = self._waiting[name + VIEW].location
        return WaitingView(file, self._stack.enter_context(file.open()))

    def _boxes(self, page: PageSource) -> PageWords | None:
        """None while the page's view or OCR is yet to be made."""
        assert page.job
        view = self._now.views.get(page.job.view)
        markup = self._item.entries[page.markup] if page.markup else self._waiting.get(page.job.ocr + OCR)
        if not (view and markup):
            return None
        found = []
        with suppress(UnparsableError), markup.location.open() as file:
            found = sandboxed(self._settings, words_in_file, file, view.size, likely_dpi(view.size, view.dpi))
        return PageWords.of(ServedText(self._item.texts[page.text]).on_its_page(found), view.size)

    def view_of(self, job: ViewJob | None) -> View | None:
        """Return the view that a job makes, if the web is to have it."""
        return self._now.views.get(job.view) if job else None

    def has_failed(self, job: ViewJob) -> bool:
        """Return whether a job's view could not be made."""
        return job.view + FAILURE in self._waiting

    def words_of(self, page: PageSource) -> str:
        """Return the path of a scan's boxes, if it has any."""
        return _words_path(page.words) if self._now.words.get(page.words) else ""

    def read(self, path: str) -> bytes:
        """Return a file that is kept or new."""
        return self.new[path]().read() if path in self.new else self._there[path].location.read_bytes()

    @property
    def _pdf_path(self) -> str:
        return f"{names.VIEWS}/{self._item.volume.key}.pdf"

    def _scans(self) -> list[PageSource]:
        return [page for page in self.pages if page.job and page.job.kind is ViewKind.SCAN]

    def _pdf_name(self) -> str:
        """A name for all that shapes the PDF. Empty if there can be none, as while a page has no view."""
        scans, facts = self._scans(), self._item.facts
        if not (scans and all(self.view_of(page.job) for page in scans)):
            return ""
        texts = [facts[page.text].md5 if page.text else "" for page in scans]
        parts = [(page.label, page.job and page.job.view, self.words_of(page)) for page in scans]
        return views.name_from("searchable", self._item.volume.title, parts, texts)

    def _make_pdf(self, name: str) -> None:
        file = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
        write_pdf(file, self._item.volume.title, self._pdf_pages(self._scans()))
        self._now.pdf, self.pdf, self.pdf_size = name, self._pdf_path, file.tell()
        self.kept.discard(self._pdf_path)
        self.new[self._pdf_path] = partial(_rewound, file)

    def _pdf_pages(self, scans: Sequence[PageSource]) -> Iterator[PdfPage]:
        for some in batched(scans, _THREADS):
            yield from in_threads(self._pdf_page, some, _THREADS)

    def _pdf_page(self, page: PageSource) -> PdfPage:
        view, words = self.view_of(page.job), self.words_of(page)
        assert page.job
        assert view
        assert view.picture
        picture = self.read(path_of(page.job.view, view.picture.name))
        boxes = msgspec.json.decode(self.read(words), type=PageWords) if words else None
        return PdfPage(page.label, view, picture, self._item.texts.get(page.text, ""), boxes)

    def _pending(self, kind: ViewKind | None = None) -> list[ViewJob]:
        """The jobs, or those of one kind, that have something left to make."""
        unboxed = {page.job.ocr for page in self.pages if page.job and page.words not in self._now.words}
        pending = {}
        for job in (one for one in self._jobs if kind in (None, one.kind) and not self.has_failed(one)):
            view = "" if job.view in self._now.views else job.view
            needs_ocr = job.ocr in unboxed if job.kind is ViewKind.SCAN else bool(view)
            ocr = job.ocr if needs_ocr and job.ocr + FAILURE not in self._waiting else ""
            if view or ocr:
                pending[view, ocr] = msgspec.structs.replace(job, view=view, ocr=ocr)
        return list(pending.values())

    def settle_work_area(self) -> None:
        """Once the item is published: leave the jobs that are pending, and clear what they do not need."""
        pending, settings = self._pending(), self._settings
        needed = {name for job in pending for name in (job.view + VIEW, job.ocr + OCR)}
        if pending:
            models = ocr_models(self._item.description.languages, settings.ocr_models, settings.ocr_language)
            (self._area.folder / PENDING).write_bytes(msgspec.json.encode(PendingJobs(pending, models)))
            # What failed is tried again, but only once the rest is done and the item is next published.
            needed |= {PENDING, *(name for name in self._waiting if name.endswith(FAILURE))}
            needed |= {name for name in self._waiting if name.endswith(TEMPORARY_SUFFIX)}  # being written
        self._area.remove([file for name, file in self._waiting.items() if name not in needed])


def _opened(waiting: WaitingView, file: str) -> BinaryIO:
    return io.BytesIO(waiting.read(file))


def _rewound(file: BinaryIO) -> BinaryIO:
    file.seek(0)
    return file
