"""The "page unavailable" sheet that stands in a SIP for an empty file."""

from collections.abc import Sequence


def one_page_pdf(
    width: int, height: int, drawing: str, resources: str = "", more: Sequence[bytes] = ()
) -> bytes:
    """Return a PDF whose bytes never vary, unlike a library's: SIPs are compared by MD5 across releases.

    `drawing` may use the font /F1. The objects in `more` are numbered from 5.
    """
    font = "/Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >> >>"
    page = f"/MediaBox [0 0 {width} {height}] /Resources << {font} {resources} >> /Contents 4 0 R"
    return pdf_of(page, [stream_object("", drawing.encode("latin-1")), *more])


def pdf_of(page: str, more: Sequence[bytes]) -> bytes:
    """Return a PDF of one page, whose dictionary has the entries in `page`. `more` is numbered from 4."""
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R {page} >>".encode(),
        *more,
    ]
    pdf, offsets = bytearray(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(len(pdf))
        pdf += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    size, table = len(objects) + 1, b"".join(b"%010d 00000 n \n" % offset for offset in offsets)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (size, len(pdf))
    return bytes(pdf) + b"xref\n0 %d\n0000000000 65535 f \n%b%b" % (size, table, trailer)


def stream_object(entries: str, data: bytes) -> bytes:
    """Return the body of a PDF stream object."""
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(data), data)


PAGE_UNAVAILABLE = one_page_pdf(
    595,
    842,
    "0.6 G 40 40 515 762 re S\n"
    "BT /F1 44 Tf 146 450 Td (Page unavailable) Tj ET\n"
    "BT /F1 16 Tf 150 410 Td (The publisher did not supply this page intact.) Tj ET",
)
