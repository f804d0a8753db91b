"""A page that draws what the file lacks is damaged, and so are PDFs that were joined end to end."""

import io
import re

import pikepdf
import pytest

from tests.support.library import pdf
from tests.support.pdfs import inspect, made, saved

MISSING = "99 0 R"
PICTURE = "/Subtype/Image/Width 1/Height 1/BitsPerComponent 8"
FORM = "/Subtype/Form/BBox[0 0 9 9]"


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def document(page, *objects):
    """One page with these entries. The other objects are numbered from 4."""
    tree = ["<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Count 1/Kids[3 0 R]>>"]
    bodies = [*tree, f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]{page}>>", *objects]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(bodies) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + trailer).encode()


def drawing(xobject, *objects, content="/X Do"):
    return document(f"/Contents 4 0 R/Resources<</XObject<</X {xobject}>>>>", stream(content), *objects)


def using(category, resource, content):
    return document(f"/Contents 4 0 R/Resources<</{category}<</X {resource}>>>>", stream(content))


def updated(data, lead=b""):
    """With an incremental update that adds an object."""
    previous = int(re.findall(rb"startxref\s+(\d+)", data)[-1])
    with pikepdf.open(io.BytesIO(data)) as opened:
        size, root = int(opened.trailer.Size), opened.Root.objgen[0]
    start, added = len(data + lead), f"{size} 0 obj\n(note)\nendobj\n"
    table = f"xref\n{size} 1\n{start:010} 00000 n \n"
    trailer = f"trailer\n<</Size {size + 1}/Root {root} 0 R/Prev {previous}>>\n"
    return data + lead + f"{added}{table}{trailer}startxref\n{start + len(added)}\n%%EOF\n".encode()


DAMAGED = {
    "content": document(f"/Contents {MISSING}"),
    "part of the content": document(f"/Contents[4 0 R {MISSING}]", stream("")),
    "picture": drawing(MISSING),
    "mask": drawing("5 0 R", stream("x", f"{PICTURE}/ColorSpace/DeviceGray/SMask {MISSING}")),
    "profile": drawing("5 0 R", stream("x", f"{PICTURE}/ColorSpace[/ICCBased {MISSING}]")),
    "picture in a form": drawing("5 0 R", stream("/Y Do", f"{FORM}/Resources<</XObject<</Y {MISSING}>>>>")),
    "form's resources": drawing("5 0 R", stream("/Y Do", f"{FORM}/Resources {MISSING}")),
    "all pictures": document(f"/Contents 4 0 R/Resources<</XObject {MISSING}>>", stream("/X Do")),
    "resources": document(f"/Contents 4 0 R/Resources {MISSING}", stream("/X Do")),
    "font": document(f"/Contents 4 0 R/Resources<</Font<</F {MISSING}>>>>", stream("BT /F 9 Tf (a) Tj ET")),
    "font program": using(
        "Font", f"<</DescendantFonts[<</FontDescriptor<</FontFile2 {MISSING}>>>>]>>", "/X 9 Tf"
    ),
    "graphics state": using("ExtGState", MISSING, "/X gs"),
    "colour space": using("ColorSpace", f"[/ICCBased {MISSING}]", "/X cs"),
    "pattern": using("Pattern", MISSING, "/Pattern cs 1 /X scn"),
}
SOUND = {
    "no content": document(""),
    "a picture": drawing("5 0 R", stream("x", f"{PICTURE}/ColorSpace/DeviceGray/DecodeParms null")),
    "a missing picture that is not drawn": drawing(MISSING, content="0 0 1 1 re f"),
    "null content": document("/Contents null"),
    "a null mask": drawing("5 0 R", stream("x", f"{PICTURE}/ColorSpace/DeviceGray/SMask null")),
    "a missing colour space that is not used": using("ColorSpace", MISSING, "/DeviceRGB cs 0 0 0 scn"),
    "a missing thumbnail": document(f"/Thumb {MISSING}"),
    "a form in itself": drawing("5 0 R", stream("/X Do", f"{FORM}/Resources<</XObject<</X 5 0 R/Y null>>>>")),
    "an attached PDF": document("", stream(document("").decode())),
    "linearized": saved(pdf(), linearize=True),
    "linearized, with an attached PDF": saved(
        document("/PieceInfo 4 0 R", stream(document("").decode())), linearize=True, compress_streams=False
    ),
    "updated twice": updated(updated(made())),
    "linearized, then updated": updated(made(linearize=True)),
    "updated under a header of its own": updated(made(), b"%PDF-1.4\n"),
}


@pytest.mark.parametrize("what", DAMAGED)
def test_a_page_that_draws_a_missing_object_is_damaged(what):
    assert "missing from the file" in inspect(DAMAGED[what]).problem


@pytest.mark.parametrize("what", SOUND)
def test_a_sound_file_passes(what):
    assert inspect(SOUND[what]).problem is None


@pytest.mark.parametrize("between", [b"", b"\r\n", bytes(300), b"\n--boundary\n"], ids=len)
@pytest.mark.parametrize("saving", [{}, {"linearize": True}], ids=["plain", "linearized"])
def test_pdfs_that_were_joined_are_refused(saving, between):
    files = [made(**saving), made(rotate=9, **saving), saved(pdf(), **saving)]
    assert "joined end to end" in inspect(files[0] + between + files[1]).problem
    assert all(inspect(first + between + second).problem for first in files for second in files)
