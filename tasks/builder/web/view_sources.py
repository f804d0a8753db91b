"""Which served file each page of an item is shown from. Nothing here reads or writes.

A view is made only from what the web serves of its page, and is named after those bytes. So one of a page
that was replaced or withdrawn is no longer wanted, and one of an unchanged page is never made twice.
"""

from dataclasses import dataclass

from tasks.builder import names
from tasks.builder.derivatives.planning import text_of_pdf
from tasks.builder.derivatives.viewing import views
from tasks.builder.derivatives.viewing.pending import Source, ViewJob, ViewKind
from tasks.builder.files.groups import is_image, stem_of
from tasks.builder.files.inventory import Agreement
from tasks.builder.mets.structure import Part
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.published import PublishedItem


@dataclass(frozen=True, slots=True)
class PageSource:
    """One page, and the `job` that would make all of its view. A page with nothing to show has none.

    A scan's boxes are called `words`, and come from `markup`, or else from the OCR that the job names.
    """

    label: str
    part: Part | None
    job: ViewJob | None = None
    words: str = ""
    markup: str = ""

    @property
    def text(self) -> str:
        """The name of the text that the METS gives it, if any."""
        return (self.part.text or "") if self.part else ""


def page_sources(item: PublishedItem, settings: BuilderSettings) -> list[PageSource]:
    """Return an item's pages: those of its METS, and then those of its PDFs."""
    pages = [_scan(item, part, settings) or _page_as_pdf(item, part, settings) for part in item.pages]
    documents = _documents(item)
    is_one_work = not item.pages and (len(documents) == 1 or names.are_numbered(documents))
    for name, label in documents.items():
        for index in range(min(item.facts[name].pages, settings.most_pages - len(pages))):
            shown_as = f"Page {len(pages) + 1}" if is_one_work else f"{label}, page {index + 1}"
            pages.append(PageSource(shown_as, None, _pdf_job(item, name, index, settings)))
    return pages


def recordings(item: PublishedItem) -> dict[str, ViewJob]:
    """Return the jobs that measure an item's audio and video, by the names of those files."""
    files = (name for part in item.downloads for name in part.files if names.recording_kind(name))
    return {
        name: ViewJob(
            ViewKind.RECORDING, _source(item, name), views.name_from("recording", item.facts[name].md5)
        )
        for name in files
    }


def _source(item: PublishedItem, name: str) -> Source:
    return Source(name, item.facts[name].md5)


def _scan(item: PublishedItem, part: Part, settings: BuilderSettings) -> PageSource | None:
    if not (chosen := _image(item, part)):
        return None
    best = _source(item, chosen)
    view = views.scan_name(best.md5)
    text = item.facts[part.text] if part.text and item.texts.get(part.text, "").strip() else None
    markup = _markup(item, part, best.name) if text else ""
    ocr = views.ocr_name(best.md5) if text and not markup and settings.ocr else ""
    job = ViewJob(ViewKind.SCAN, best, view, ocr, _master(item, best.name))
    boxes = item.facts[markup].md5 if markup else ocr
    words = views.name_from("words", view, boxes, text.md5) if text and boxes else ""
    return PageSource(part.label, part, job, words, markup)


def _image(item: PublishedItem, part: Part) -> str | None:
    """Return the page's largest served JPEG or JPEG 2000, unless a supplied one shows something else."""
    facts = item.facts
    served = [
        name for name in part.files if is_image(name) and names.extension(name) in (".jp2", *names.JPEGS)
    ]
    differing = [
        name for name in served if any(found is not Agreement.SAME for _, found in facts[name].agreements)
    ]
    # Whatever was supplied beside our own JPEG 2000 is the vendor's choice of what to show.
    supplied = [name for name in served if name != part.jpeg and not facts[name].source]
    return max(
        differing or supplied or served, key=lambda name: (facts[name].width, name != part.jpeg), default=None
    )


def _master(item: PublishedItem, image: str) -> tuple[str, str] | None:
    name = item.facts[image].source
    if name in item.stored.files:
        return "resources", name
    archived = item.stored.with_masters.get(name)
    return ("archive", f"{archived.deposit}/{name}") if archived and archived.deposit else None


def _markup(item: PublishedItem, part: Part, image: str) -> str:
    """Return the page's ALTO or hOCR: that from which its text was made, if there are several."""
    beside = [
        name for name in (*part.files, *item.stored.groups.on_page(stem_of(image))) if name in item.facts
    ]
    found = [name for name in beside if item.facts[name].is_ocr_markup or name.lower().endswith(names.ALTO)]
    found = [name for name in found if not item.facts[name].is_blank]
    source = item.facts[part.text].source if part.text else ""
    return source if source in found else next(iter(found), "")


def _is_pdf(item: PublishedItem, name: str) -> bool:
    return names.extension(name) == ".pdf" and item.facts[name].pages > 0


def _page_as_pdf(item: PublishedItem, part: Part, settings: BuilderSettings) -> PageSource:
    """A page that has no image may be a PDF."""
    name = part.first(lambda one: _is_pdf(item, one) and item.facts[one].pages == 1)
    return PageSource(part.label, part, _pdf_job(item, name, 0, settings) if name else None)


def _documents(item: PublishedItem) -> dict[str, str]:
    """Return the labels of the PDFs that get pages. One about as long as the scans is the same book."""
    # Withdrawn scans count too, or withdrawing them would bring out the PDF's copies.
    stored = item.stored
    scans = sum(
        any(is_image(one) or stored.files[one].pages == 1 for one in page.files) for page in stored.pages
    )
    seen = {item.facts[name].md5 for page in item.pages for name in page.files if item.facts[name].pages == 1}
    labels = {}
    for part in (*item.downloads, *item.pages):
        for name in (one for one in part.files if _is_pdf(item, one)):
            if (facts := item.facts[name]).md5 not in seen and scans < facts.pages / 2:
                # Numbered pages may be alike, as those that stand in for lost ones are.
                seen.update(() if names.are_numbered([name]) else [facts.md5])
                labels[name] = part.label or names.stem(name)
    return labels


def _pdf_job(item: PublishedItem, name: str, index: int, settings: BuilderSettings) -> ViewJob:
    its_text = item.names.get(text_of_pdf(name))
    text = _source(item, its_text) if its_text in item.texts and its_text else None
    facts = item.facts[name]
    ocr = views.ocr_name(facts.md5, index) if text and settings.ocr and index in facts.scanned else ""
    view = views.name_from("pdf", facts.md5, index, text.md5 if text else "")
    return ViewJob(ViewKind.PDF_PAGE, _source(item, name), view, ocr, page=index, text=text)
