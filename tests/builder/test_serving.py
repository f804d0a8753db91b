"""Nothing that was delivered runs on the library's site, and all of it can be found."""

import io
import mimetypes
from urllib.parse import unquote

import pikepdf
import pytest
from lxml import html
from PIL import Image

from tasks.builder.identifiers import key_of
from tests.support import pdfs
from tests.support.builder import ONE, coded, codes, contents, drawing, jpeg, labels, opened, tiff

SCRIPT = b"<script>alert(1)</script>"
XHTML = b'<script xmlns="http://www.w3.org/1999/xhtml">alert(1)</script>'


def pdf_with_a_script(tmp_path):
    (file := tmp_path / "script.pdf").write_bytes(pdfs.made())
    with pikepdf.open(file, allow_overwriting_input=True) as pdf:
        pdf.Root.OpenAction = pikepdf.Dictionary(S=pikepdf.Name.JavaScript, JS="app.alert(1)")
        pdf.save(file)
    return file.read_bytes()


def downloads(builder):
    """The bytes behind each link of an item's page, by the name that a browser saves them under."""
    folder = (builder.web / key_of(ONE).page).parent
    links = html.fromstring(builder.page()).xpath("//a[@download]")
    return {
        link.get("download"): unquote(link.get("href")).partition(key_of(ONE).title_folder + "/")[2]
        for link in links
    }, folder


def test_what_could_run_is_only_downloaded(builder, tmp_path):
    active = dict.fromkeys(
        ("page.html", "index.htm", "a.XHTML", "b.shtml", "no-extension", "film.mp4"), SCRIPT
    )
    active |= {
        "map.svg": b'<svg xmlns="http://www.w3.org/2000/svg">' + SCRIPT + b"</svg>",
        "sw.js": b"alert(1)",
    }
    active |= {"shell.php": b"<?php ?>", ".htaccess": b"Options +ExecCGI", "web.config": b"<configuration/>"}
    active |= {"1.alto.xml": b"<alto>" + XHTML + b"</alto>", "form.pdf": pdf_with_a_script(tmp_path)}
    inert = {"table.csv": b"a,b", "plain.pdf": pdfs.made()}
    builder.load(files={"1.tif": tiff(), "shell.php.jpg": jpeg(2), "cgi-bin/a.csv": b"c"} | active | inert)

    links, folder = downloads(builder)
    for name, data in active.items():
        assert (links[name].count("."), mimetypes.guess_type(links[name])[0]) == (
            1,
            "application/octet-stream",
        )
        assert (folder / links[name]).read_bytes() == data
    assert [links[name] for name in inert] == [f"00001/{name}" for name in inert]
    assert [name for name in builder.served() if ".php" in name or "cgi-bin/" in name] == []
    for source in html.fromstring(builder.page()).xpath("//img/@src"):
        assert (folder / unquote(source).partition(key_of(ONE).title_folder + "/")[2]).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Смотритель зажёг лампу на закате, и шхуна прошла мимо мыса до начала ветра."),
        (
            "cp1250",
            "Strážce majáku rozsvítil lampu za soumraku a loď se dřevem proplula kolem útesů před bouří.",
        ),
        ("shift_jis", "灯台守は夕暮れに灯りをともし、材木を積んだ帆船が風の出る前に岬を通り過ぎた。"),
    ],
)
def test_text_in_any_encoding_is_served_so_that_a_browser_reads_it(builder, encoding, text):
    delivered = text.encode(encoding)
    [finding] = builder.load(files={"1.tif": tiff(), "1.txt": delivered}).findings("TEXT_ENCODING")
    assert delivered.decode(finding["message"].split()[-1].rstrip(".")) == text
    assert (text in builder.page(), builder.served()["1.txt"]) == (True, f"{text}\n".encode("utf-8-sig"))
    assert delivered in contents(builder.archive).values()


def test_no_gps_position_is_published(builder):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (29.0, 39.0, 7.0)})
    files = {"1.jpg": coded(drawing(), "JPEG", exif=exif), "2.png": coded(drawing(2), "PNG", exif=exif)}
    builder.load(files=files)
    images = [opened(data) for name, data in builder.served().items() if name.endswith((".jpg", ".png"))]
    assert (len(images), any(image.getexif().get_ifd(0x8825) for image in images)) == (
        11,
        False,
    )  # with tiles
    assert set(files.values()) <= set(contents(builder.archive).values())


def test_no_embedded_thumbnail_is_published(builder):
    unredacted = coded(drawing(2).resize((60, 80)), "JPEG")
    delivered = coded(drawing(), "JPEG", exif=Image.Exif().tobytes() + unredacted)
    builder.load(files={"1.jpg": delivered})
    served = builder.served()["1.jpg"]
    assert (unredacted[-99:] in served, opened(served).tobytes()) == (False, opened(delivered).tobytes())
    assert delivered in contents(builder.archive).values()


def test_every_file_ends_as_a_page_a_download_or_a_finding(builder):
    pages = {"algorithm.jpg": jpeg(1), "map.bmp": coded(drawing(2), "BMP"), "rhythm.tif": tiff(3)}
    builder.send(ONE, pages | {"notes.db": b"x", "table.csv": b"a"})
    result = builder.load(files={})
    assert [one["subject"] for one in result.findings("NOT_SHOWN")] == [f"{ONE}/notes.db"]
    assert (codes(result), len(labels(builder.mets())), list(downloads(builder)[0])) == (
        ["NOT_SHOWN"],
        3,
        ["table.csv"],
    )
    assert len(html.fromstring(builder.page()).xpath("//figure/img")) == 3


def test_a_photograph_in_a_pdf_is_served_without_its_position(builder):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (29.0, 39.0, 1.0)})
    with pikepdf.open(io.BytesIO(coded(drawing(), "PDF"))) as pdf:
        pdf.pages[0].Resources.XObject.image.write(
            coded(drawing(), "JPEG", exif=exif), filter=pikepdf.Name.DCTDecode
        )
        pdf.save(saved := io.BytesIO())
    builder.load(files={"a.pdf": saved.getvalue()})
    with pikepdf.open(io.BytesIO(builder.served()["a.pdf"])) as pdf:
        photograph = opened(pdf.pages[0].Resources.XObject.image.read_raw_bytes())
    assert (photograph.getexif().get_ifd(0x8825), photograph.tobytes()) == ({}, opened(jpeg()).tobytes())
