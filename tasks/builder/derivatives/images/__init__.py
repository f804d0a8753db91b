"""Reading masters and coding derivatives. All of it runs in the sandbox.

`frames` finds a file's pages, `damage` checks a page's bytes, `decoding` gives its pixels, and `coding` makes
derivatives of them, as do `high_throughput` and `tiles`. `likeness` compares two images of a page.
`embedded` checks the pictures in a PDF.
"""

from tasks.builder.derivatives.images.coding import fitted, layer_rates, shrunk, to_jp2, to_jpeg
from tasks.builder.derivatives.images.decoding import decode, is_suspect
from tasks.builder.derivatives.images.embedded import is_suspect_pdf
from tasks.builder.derivatives.images.formats import is_misnamed
from tasks.builder.derivatives.images.frames import frames_of, spare_directories
from tasks.builder.derivatives.images.high_throughput import to_jph
from tasks.builder.derivatives.images.picture import CREDIBLE_DPI, Frame, Picture, Size

__all__ = [
    "CREDIBLE_DPI",
    "Frame",
    "Picture",
    "Size",
    "decode",
    "fitted",
    "frames_of",
    "is_misnamed",
    "is_suspect",
    "is_suspect_pdf",
    "layer_rates",
    "shrunk",
    "spare_directories",
    "to_jp2",
    "to_jpeg",
    "to_jph",
]
