"""The view of a page: the files from which it is shown, and what must be known to use them."""

from typing import Literal, NamedTuple

import msgspec

from tasks.builder.derivatives.images import Size, tiles
from tasks.common.text import digest

FORMAT = 1
"""Part of every view's name, so that raising it has them all made again."""
THUMBNAIL, IMAGE, TEXT, WORDS = "thumbnail.jpg", "page.jpg", "text.txt", "words.json"


class PdfPicture(msgspec.Struct, frozen=True):
    """A page's picture for the searchable PDF: a JPEG, or the bare data of a Group 4 fax."""

    kind: Literal["bitonal", "grey", "colour"]
    size: Size

    @property
    def name(self) -> str:
        """The name of its file."""
        return "pdf-picture.g4" if self.kind == "bitonal" else "pdf-picture.jpg"


class View(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known of a view. `size` is that of the tiled image, and `dpi` is 0 if unknown.

    A scan has a `picture`. A page of a PDF has a thumbnail and an image of `image_size`, and may have words.
    A recording has only its `seconds`.
    """

    size: Size = (0, 0)
    dpi: int = 0
    picture: PdfPicture | None = None
    image_size: Size | None = None
    has_words: bool = False
    seconds: float = 0

    @property
    def is_tiled(self) -> bool:
        """Whether it is of a page."""
        return all(self.size)

    @property
    def files(self) -> list[str]:
        """The paths of its files, but for `info.json`, which depends on the site's address."""
        found = tiles.service_files(self.size) if self.is_tiled else []
        if self.picture:
            found.append(self.picture.name)
        if self.image_size:
            found += [THUMBNAIL, IMAGE]
        if self.has_words:
            found += [TEXT, WORDS]
        return found


class MadeView(NamedTuple):
    """A view that has just been made, with its files by their paths."""

    view: View
    files: dict[str, bytes]


def name_from(*parts: object) -> str:
    """Return the name of what is made from these parts, such as the MD5s of its sources."""
    return digest(FORMAT, *parts)[:20]


def scan_name(md5: str) -> str:
    """Return the name of the view of a served image."""
    return name_from("scan", md5)


def ocr_name(md5: str, page: int = 0) -> str:
    """Return the name of our OCR of a served image, or of a page of a PDF."""
    return name_from("ocr", md5, page)
