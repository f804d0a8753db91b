"""What we need from PDFs: a verdict, pictures and text. The native parsers run in the sandbox.

A verdict comes from `markers`, `structure`, `streams` (with `flate` and `jpeg`), `references` and
`validator`, in turn.
"""

from tasks.common.formats.pdf.facts import PdfFacts
from tasks.common.formats.pdf.markers import is_cut_short
from tasks.common.formats.pdf.reader import PdfReader

__all__ = ["PdfFacts", "PdfReader", "is_cut_short"]
