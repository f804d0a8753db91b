"""Reads the pictures that are pasted into documents, by OCR. Runs in the sandbox."""

import base64
import hashlib
import io
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes

from tasks.builder.derivatives import ocr, programs
from tasks.builder.derivatives.images import Picture
from tasks.builder.derivatives.tesseract import Engine
from tasks.common.processes.helper import limit_time

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PICTURES = 1000
UNOPENED = "a picture that cannot be opened"
# In pixels: what nine digits need, and what a logo seldom passes.
_LEGIBLE_WIDTH, _LEGIBLE_HEIGHT, _LARGEST_LOGO = 80, 14, 100_000
_LARGEST_LOGO_BYTES = 20_000
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "JPEG2000")
_DATA_URI = re.compile(
    rb"data:([\w.+-]+/[\w.+-]+)(?:;[\w=.-]+)*?;base64,((?:[A-Za-z0-9+/\s]+|%[0-9A-F]{2}|&#\w+;)++)",
    re.IGNORECASE,
)
_RTF_PICTURE = re.compile(
    rb"\\(?:png|jpeg)blip[^}]{0,500}?(?:\{[^{}]*\}\s*)?((?:89504e47|ffd8ff)[0-9a-f\s]+)", re.I
)


class UnreadError(Exception):
    """A picture that is too large to pass for a logo could not be read. The message says why."""


@dataclass
class PictureReader:
    """Reads the pictures of one file, each once. `seconds` is the limit for each."""

    engine: Engine
    seconds: float
    _seen: set[bytes] = field(default_factory=set)

    def words_in_file(self, data: bytes) -> str:
        """Return the words of a coded picture. Raises UnreadError."""
        from PIL import Image, ImageSequence

        try:
            with Image.open(io.BytesIO(data), formats=_FORMATS) as opened:
                frames = ImageSequence.Iterator(opened) if opened.format == "TIFF" else [opened]
                return "\n".join(self.words_in(frame) for frame in frames)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            if len(data) > _LARGEST_LOGO_BYTES:
                raise UnreadError(UNOPENED) from None
            return ""

    def words_in(self, image: "Image", is_shown_small: bool = False) -> str:
        """Return the words of a picture. Raises UnreadError."""
        if max(image.size) < _LEGIBLE_WIDTH or min(image.size) < _LEGIBLE_HEIGHT:
            return ""
        pixels = _on_white(image)
        if (digest := hashlib.sha256(pixels.tobytes()).digest()) in self._seen:
            return ""
        self._seen.add(digest)
        if len(self._seen) > MOST_PICTURES:
            reason = f"over {MOST_PICTURES:,} pictures"
        elif not shutil.which(self.engine.program):
            reason = "pictures, and Tesseract was not there to read them"
        else:
            limit_time(self.seconds)
            try:
                return ocr.read_page(Picture(pixels, 0), self.engine, "")[0]
            except programs.ProgramError as error:
                reason = f"a picture that OCR could not read: {error}"
        if is_shown_small or image.width * image.height <= _LARGEST_LOGO:
            return ""
        raise UnreadError(reason)


def _on_white(image: "Image") -> "Image":
    from PIL import Image

    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L")


def in_data_uris(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the media type and the bytes of each `data:` address in base64."""
    for found in _DATA_URI.finditer(data):
        digits = re.sub(rb"&#\w+;|[^A-Za-z0-9+/]", b"", unquote_to_bytes(found[2]))
        whole = len(digits) - (len(digits) % 4 == 1)
        yield found[1].decode().lower(), base64.b64decode(digits[:whole] + b"==")


def in_rtf(data: bytes) -> Iterator[bytes]:
    """Yield the PNG and JPEG pictures of an RTF file."""
    for found in _RTF_PICTURE.finditer(data):
        digits = b"".join(found[1].split())
        yield bytes.fromhex(digits[: len(digits) & ~1].decode())
