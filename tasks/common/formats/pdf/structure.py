"""Opens a PDF with qpdf, allowing no repairs, and checks its objects, pages and streams."""

import io
import re
from collections.abc import Iterable
from typing import BinaryIO

import pikepdf

from tasks.common.formats.pdf.blank import is_blank
from tasks.common.formats.pdf.facts import DamageError, PdfFacts
from tasks.common.formats.pdf.references import check_references
from tasks.common.formats.pdf.streams import check_streams

# qpdf remarks on these, but common producers write them and no content is in doubt. The last is a Flate
# stream that lacks its ending, which `check_streams` judges.
_HARMLESS = re.compile(
    "object has offset 0|Resources is missing|reported number of objects|input stream is complete but output"
)


def examine(file: BinaryIO, decode_streams: bool) -> PdfFacts:
    """Return the facts of a sound file. Raises DamageError, or whatever qpdf makes of a damaged one."""
    try:
        pdf = pikepdf.open(file, attempt_recovery=False, access_mode=pikepdf.AccessMode.mmap)
    except pikepdf.PasswordError:
        return PdfFacts("it cannot be opened without a password", is_copy_protected=True)
    with pdf:
        pages = len(pdf.pages)
        if not pages:
            raise DamageError("it has no pages")
        if pdf.Root.Pages.get("/Count") != pages:
            raise DamageError("its page tree does not hold the number of pages that it claims")
        page = pdf.pages[0]
        width, height = _displayed_size(page)
        # Loading each object makes qpdf check its offset and its stream's length.
        objects = pdf.objects
        _refuse(pdf.get_warnings())
        check_streams(objects)
        _refuse(pdf.get_warnings())
        check_references(pdf, file)
        if decode_streams:
            _refuse(_syntax_problems(pdf))
        return PdfFacts(None, width, height, pages, is_blank(page), pdf.is_encrypted)


def _displayed_size(page: pikepdf.Page) -> tuple[int, int]:
    left, bottom, right, top = (float(edge) for edge in page.mediabox.as_list())
    width, height = int(abs(right - left)), int(abs(top - bottom))
    return (height, width) if int(page.obj.get("/Rotate", 0)) % 180 == 90 else (width, height)


def _syntax_problems(pdf: pikepdf.Pdf) -> list[str]:
    """Return what `qpdf --check` reports, apart from linearization hints, which only speed up display."""
    about_hints = set()
    if pdf.is_linearized:
        pdf.check_linearization(io.StringIO())
        about_hints = {f"WARNING: {warning}" for warning in pdf.get_warnings()}
    return [problem for problem in pdf.check_pdf_syntax() if problem not in about_hints]


def _refuse(problems: Iterable[object]) -> None:
    for problem in map(str, problems):
        if not _HARMLESS.search(problem):
            raise DamageError(problem)
