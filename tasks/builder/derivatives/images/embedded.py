"""Checks a PDF's streams, and holds its pictures to the same rules as image files."""

from typing import TYPE_CHECKING, BinaryIO

from tasks.builder.derivatives.images import damage
from tasks.builder.derivatives.images.formats import rewound
from tasks.builder.derivatives.images.zeros import BLOCK

if TYPE_CHECKING:
    from tasks.common.formats.pdf.streams import PictureChecks


def is_suspect_pdf(file: BinaryIO) -> bool:
    """Return whether we cannot tell if a PDF is damaged. Raises DamageError if a stream plainly is."""
    import pikepdf

    from tasks.common.formats.pdf.streams import check_streams

    try:
        pdf = pikepdf.open(rewound(file))
    except pikepdf.PdfError:
        return True  # a viewer could repair it, but its streams cannot be reached
    with pdf:
        return check_streams(pdf.objects, _CHECKS)


_CHECKS: "PictureChecks" = {
    "/DCTDecode": damage.check_jpeg,
    "/JPXDecode": lambda data, _: damage.check_jp2(data),
    "/CCITTFaxDecode": lambda data, _: damage.check_runs(data),
    # It has no rule against zeros, though encoders hardly write so many.
    "/JBIG2Decode": lambda data, _: bytes(BLOCK) in data,
}
