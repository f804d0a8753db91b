"""What we need from PDFs: a verdict, pictures and text. The native parsers run in the sandbox."""

import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, TypeVar

from tasks.common import sandbox

Result = TypeVar("Result")

_HEADER = re.compile(rb"%PDF-(1\.[0-7]|2\.0)(?!\d)")
_TAIL_BYTES = 1024
# qpdf remarks on these, but common producers write them and no content is in doubt.
_HARMLESS = re.compile("object has offset 0|Resources is missing|reported number of objects")
_WIDEST_PICTURE = 1190
_METADATA = {
    "Title": "Title",
    "Author": "Author",
    "Subject": "Subject",
    "Keywords": "Keywords",
    "Creator": "Creator",
    "Producer": "Producer",
    "Creation Date": "CreationDate",
    "Modification Date": "ModDate",
    "Trapped": "Trapped",
}


class PdfFacts(NamedTuple):
    """`width` and `height` are the first page's, in whole points, as displayed."""

    problem: str | None = None
    width: int = 0
    height: int = 0
    pages: int = 1
    is_blank: bool = False
    is_copy_protected: bool = False


@dataclass(frozen=True, slots=True)
class PdfReader:
    timeout_seconds: float = 60
    memory_mb: int = 4096
    decode_streams: bool = False

    def inspect(self, file: BinaryIO) -> PdfFacts:
        size = os.fstat(file.fileno()).st_size
        if size == 0:
            return PdfFacts("the file is empty")
        if not _HEADER.match(os.pread(file.fileno(), 16, 0)):
            return PdfFacts("it does not start with a PDF header of version 1.0 to 1.7 or 2.0")
        if is_cut_short(file):
            return PdfFacts("it has no end-of-file mark, so it was probably cut short")
        try:
            return PdfFacts(None, *self._parse(_check_structure, file, self.decode_streams))
        except sandbox.UnparsableError as error:
            return PdfFacts(_without_stream_name(str(error)))

    def page_count(self, file: BinaryIO) -> int | None:
        """None if it needs a password. Raises UnparsableError only if a viewer could not repair it."""
        return self._parse(_count_pages, file)

    def pictures(self, file: BinaryIO, height: int, most: int) -> list[bytes]:
        """A JPEG of each page, up to `most`. Raises UnparsableError."""
        return self._parse(_render, file, height, most)

    def cover(self, file: BinaryIO, width: int, height: int) -> bytes:
        """A JPEG of the first page that fits this size. Raises UnparsableError."""
        return self._parse(_render, file, height, 1, width)[0]

    def metadata_and_text(self, file: BinaryIO) -> tuple[dict[str, str], str]:
        """Raises UnparsableError."""
        return self._parse(_extract, file)

    def _parse(self, function: Callable[..., Result], file: BinaryIO, *arguments: object) -> Result:
        return sandbox.parse(
            function, file, *arguments, seconds=self.timeout_seconds, megabytes=self.memory_mb
        )


def is_cut_short(file: BinaryIO) -> bool:
    size = os.fstat(file.fileno()).st_size
    return b"%%EOF" not in os.pread(file.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))


def _count_pages(file: BinaryIO) -> int | None:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(file) as pdf:
            return len(pdf)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            return None
        raise


def _without_stream_name(message: str) -> str:
    return re.sub(r"stream <[^>]*>[:,]? ?", "", message).strip()


def _check_structure(file: BinaryIO, decode_streams: bool) -> tuple[int, int]:
    import pikepdf

    with pikepdf.open(file, attempt_recovery=False, access_mode=pikepdf.AccessMode.mmap) as pdf:
        if not pdf.pages:
            raise ValueError("it has no pages")
        if pdf.Root.Pages.get("/Count") != len(pdf.pages):
            raise ValueError("its page tree does not hold the number of pages that it claims")
        page = pdf.pages[0]
        left, bottom, right, top = (float(edge) for edge in page.mediabox.as_list())
        turned = int(page.obj.get("/Rotate", 0)) % 180 == 90
        # Loading each object makes qpdf check its offset and its stream's length.
        len(pdf.objects)
        problems = pdf.check_pdf_syntax() if decode_streams else pdf.get_warnings()
        for problem in problems:
            if not _HARMLESS.search(str(problem)):
                raise ValueError(problem)
    width, height = int(abs(right - left)), int(abs(top - bottom))
    return (height, width) if turned else (width, height)


def _render(file: BinaryIO, height: int, most: int, width: int = _WIDEST_PICTURE) -> list[bytes]:
    import pypdfium2

    pictures = []
    with pypdfium2.PdfDocument(file) as pdf:
        for index in range(min(len(pdf), most)):
            page = pdf[index]
            scale = min(height / page.get_height(), width / page.get_width())
            picture = io.BytesIO()
            drawn = page.render(scale=scale).to_pil().convert("RGB")
            # The renderer rounds up.
            drawn.crop((0, 0, min(drawn.width, width), min(drawn.height, height))).save(
                picture, "JPEG", quality=88
            )
            pictures.append(picture.getvalue())
            page.close()
    return pictures


def _extract(file: BinaryIO) -> tuple[dict[str, str], str]:
    import pypdfium2

    with pypdfium2.PdfDocument(file) as pdf:
        metadata = {"Page Count": str(len(pdf))}
        metadata |= {label: pdf.get_metadata_value(key) for label, key in _METADATA.items()}
        return metadata, "\n".join(page.get_textpage().get_text_range() for page in pdf)
