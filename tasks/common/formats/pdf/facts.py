"""What inspecting a PDF shows."""

from typing import NamedTuple


class PdfFacts(NamedTuple):
    """A verdict on a PDF, and what it holds. A damaged file's other facts keep their defaults.

    `width` and `height` are the first page's, in whole points, as displayed. `is_blank` says that the first
    page paints nothing. `is_copy_protected` says that the file is encrypted, whatever it permits.
    """

    problem: str | None = None
    width: int = 0
    height: int = 0
    pages: int = 1
    is_blank: bool = False
    is_copy_protected: bool = False


class DamageError(Exception):
    """A fault in the file's bytes. The message says what it is, in words for a finding."""
