"""The one way in to the PDF parsers, each of which runs in the sandbox."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO, TypeVar

from tasks.common.formats.pdf.facts import PdfFacts
from tasks.common.formats.pdf.markers import problem_with_markers
from tasks.common.formats.pdf.validator import rejection
from tasks.common.processes import sandbox

Result = TypeVar("Result")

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


@dataclass(frozen=True, slots=True)
class PdfReader:
    """Reads PDFs under the `pdf` settings. Its repr is part of the fingerprint of a packaged issue."""

    timeout_seconds: float = 60
    memory_mb: int = 4096
    decode_streams: bool = False
    validator: tuple[str, ...] = ()
    validator_pass_pattern: str | None = None

    def inspect(self, file: BinaryIO) -> PdfFacts:
        """Return a verdict on the file. Raises StackroomError if the outside validator gives none."""
        if problem := problem_with_markers(file):
            return PdfFacts(problem)
        try:
            facts = self._parse(_examine, file, self.decode_streams)
        except sandbox.UnparsableError as error:
            return PdfFacts(_without_stream_name(str(error)))
        if facts.problem or not self.validator:
            return facts
        limits = self.timeout_seconds, self.memory_mb
        return facts._replace(problem=rejection(file, self.validator, self.validator_pass_pattern, *limits))

    def page_count(self, file: BinaryIO) -> int | None:
        """Return the number of pages, or None if the file needs a password.

        Raises UnparsableError only if a viewer could not repair it.
        """
        return self._parse(_count_pages, file)

    def page_digests(self, file: BinaryIO) -> tuple[str, ...]:
        """Return a digest of each page of a sound file, or "" for a blank one. Raises UnparsableError."""
        return self._parse(_digest_pages, file)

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


def _examine(file: BinaryIO, decode_streams: bool) -> PdfFacts:
    # Imported here so that only the sandbox loads the parsers.
    from tasks.common.formats.pdf.structure import examine

    return examine(file, decode_streams)


def _digest_pages(file: BinaryIO) -> tuple[str, ...]:
    from tasks.common.formats.pdf.each_page import page_digests

    return page_digests(file)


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
