"""Tells whether a page paints anything, without rendering it."""

import re
import warnings

import pikepdf

from tasks.common.formats.pdf import flate
from tasks.common.formats.pdf.streams import FLATE, as_list, filters_of

_TEXT_OPERATORS = ("Tj", "TJ", "'", '"')
_OPERATORS = " ".join((*_TEXT_OPERATORS, "S s f F f* B B* b b* sh BI ID EI Do"))
# Parsing a full page costs more than all the checks together, and nearly every page shows this at once.
_PLAINLY_PAINTS = re.compile(
    rb"[^(\s]\)\s*(?:Tj|'|\]\s*TJ)|[0-9A-Fa-f]{3}>\s*(?:Tj|\]\s*TJ)|\s(?:re|l|c|h)\s+[fSB]\*?\s"
)
_FIRST_BYTES = 2048
# A page with more content than this, or with forms nested deeper, is taken to paint something.
_MOST_BYTES = 1 << 20
_DEEPEST_FORM = 8


def is_blank(page: pikepdf.Page) -> bool:
    """Return whether the page has no text but spaces, and no picture, painted path or visible annotation."""
    try:
        if _paints(page.obj, as_list(page.obj.get("/Contents")), page.obj.get("/Resources"), 0):
            return False
        return all(note.get("/Subtype") == pikepdf.Name.Link for note in as_list(page.obj.get("/Annots")))
    except (pikepdf.PdfError, AttributeError, LookupError, TypeError, ValueError):
        # Content that cannot be read is not known to be blank.
        return False


def _paints(
    owner: pikepdf.Object, streams: list[pikepdf.Object], resources: pikepdf.Object | None, depth: int
) -> bool:
    if depth > _DEEPEST_FORM or _plainly_paints(streams):
        return True
    with warnings.catch_warnings(action="ignore"):
        instructions = pikepdf.parse_content_stream(owner, _OPERATORS)
    drawn = set()
    for instruction in instructions:
        operator = str(instruction.operator)
        if operator == "Do":
            drawn.add(str(instruction.operands[0]))
        elif operator not in _TEXT_OPERATORS or _has_text(instruction.operands[-1]):
            return True
    for name in drawn:
        if resources is None:
            return True
        form = resources.XObject[name]
        is_form = form.get("/Subtype") == pikepdf.Name.Form
        if not is_form or _paints(form, [form], form.get("/Resources", resources), depth + 1):
            return True
    return False


def _plainly_paints(streams: list[pikepdf.Object]) -> bool:
    if any(_PLAINLY_PAINTS.search(_first_bytes(stream, _FIRST_BYTES)) for stream in streams):
        return True
    allowance = _MOST_BYTES
    for stream in streams:
        content = _first_bytes(stream, allowance)
        allowance -= len(content)
        if allowance == 0 or _PLAINLY_PAINTS.search(content):
            return True
    return False


def _first_bytes(stream: pikepdf.Object, most: int) -> bytes:
    filters = filters_of(stream)
    if not filters:
        return stream.read_raw_bytes()[:most]
    if len(filters) == 1 and filters[0] in FLATE and "/DecodeParms" not in stream:
        return flate.first_bytes(stream.read_raw_bytes(), most)
    return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)[:most]


def _has_text(operand: object) -> bool:
    parts = as_list(operand) if isinstance(operand, pikepdf.Object) else []
    return any(bytes(part).strip(b" ") for part in parts if isinstance(part, pikepdf.String))
