"""Reading masters and coding derivatives. All of it runs in the sandbox.

`frames` finds a file's pages, `damage` checks a page's bytes, `decoding` gives its pixels, and `coding` makes
derivatives of them.
"""

from tasks.builder.files.images.coding import fitted, layer_rates, shrunk, to_jp2, to_jpeg
from tasks.builder.files.images.decoding import decode, is_suspect
from tasks.builder.files.images.frames import frames_of
from tasks.builder.files.images.model import Frame, Picture, Size

__all__ = [
    "Frame",
    "Picture",
    "Size",
    "decode",
    "fitted",
    "frames_of",
    "is_suspect",
    "layer_rates",
    "shrunk",
    "to_jp2",
    "to_jpeg",
]
