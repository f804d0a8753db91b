"""What each page of a sound PDF holds, for a file that is a whole issue."""

import hashlib
from typing import BinaryIO

import pikepdf

from tasks.common.formats.pdf.blank import is_blank
from tasks.common.formats.pdf.streams import as_list

_DEEPEST_FORM = 8


def page_digests(file: BinaryIO) -> tuple[str, ...]:
    """Return a digest of what each page draws, or "" for a blank one. Pages with equal digests are copies."""
    known: dict[tuple[int, int], str] = {}

    def digest(streams: list[pikepdf.Object], resources: object, depth: int) -> str:
        md5 = hashlib.md5(usedforsecurity=False)
        for stream in (one for one in streams if isinstance(one, pikepdf.Stream)):
            md5.update(stream.read_raw_bytes())
        # Scanned and placed pages all have the same few instructions, and differ only in what those draw.
        for kind in ("/XObject", "/Pattern") if isinstance(resources, pikepdf.Dictionary) else ():
            assert isinstance(resources, pikepdf.Dictionary)
            named = resources.get(kind)
            for name, drawn in sorted(named.items()) if isinstance(named, pikepdf.Dictionary) else ():
                if isinstance(drawn, pikepdf.Stream):
                    if drawn.objgen not in known:
                        known[drawn.objgen] = str(drawn.objgen)  # for a form that leads back to itself
                        if depth < _DEEPEST_FORM:
                            known[drawn.objgen] = digest([drawn], drawn.get("/Resources"), depth + 1)
                    md5.update(f"{name}{known[drawn.objgen]}".encode(errors="replace"))
        return md5.hexdigest()

    def of_page(page: pikepdf.Page) -> str:
        # The halves of a spread share their content, and differ in the part of it that they show.
        shown = [float(edge) for edge in page.cropbox.as_list()]
        notes = [note.objgen for note in as_list(page.obj.get("/Annots")) if not page.obj.get("/Contents")]
        return f"{digest(as_list(page.obj.get('/Contents')), page.obj.get('/Resources'), 0)}{shown}{notes}"

    with pikepdf.open(file, attempt_recovery=False, access_mode=pikepdf.AccessMode.mmap) as pdf:
        return tuple("" if is_blank(page) else of_page(page) for page in pdf.pages)
