"""What a library's web folder has of an item's pages, as a viewer would find it."""

import io
import json

import pypdfium2
from PIL import Image, ImageDraw, ImageFont

from tasks.builder.identifiers import key_of
from tests.support.builder import ONE, opened

BASE_URL = "http://localhost:8000/"


def manifest(builder, item=ONE):
    return json.loads(builder.served(item)["iiif-manifest.json"])


def fetch(builder, url):
    return (builder.web / url.removeprefix(BASE_URL)).read_bytes()


def services(builder, item=ONE):
    """The address of each canvas's image service, or None."""
    bodies = [canvas["items"][0]["items"][0]["body"] for canvas in manifest(builder, item)["items"]]
    return [body["service"][0]["id"] if "service" in body else None for body in bodies]


def tiled_sizes(builder, item=ONE):
    infos = [one and json.loads(fetch(builder, f"{one}/info.json")) for one in services(builder, item)]
    return [info and (info["width"], info["height"]) for info in infos]


def whole_page(builder, service):
    return opened(fetch(builder, f"{service}/full/max/0/default.jpg"))


def views(builder, item=ONE):
    """The files that only the web has, by their paths."""
    return {name: data for name, data in builder.served(item).items() if name.startswith("iiif-pages/")}


def boxes(builder, item=ONE):
    """Each page's word boxes, in no order."""
    others = ("info.json", "views.json")
    files = views(builder, item).items()
    return [json.loads(data) for name, data in files if name.endswith(".json") and not name.endswith(others)]


def searchable_pdf(builder, item=ONE):
    return pypdfium2.PdfDocument(views(builder, item)[f"iiif-pages/{key_of(item)}.pdf"])


def texts_of(pdf):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pdf]


def letter(size=(1400, 2000), words="The ferry leaves at noon on Monday"):
    """A page of print, in grey."""
    page = Image.new("L", size, 240)
    for top in range(100, size[1] - 100, 120):
        ImageDraw.Draw(page).text((80, top), words, 20, ImageFont.load_default(60))
    return page


def alto(*lines, size=(200, 300), unit="pixel"):
    """ALTO whose words are 20 wide and 10 high, 30 apart, in lines that are 20 apart."""
    rows = "".join(
        "<TextLine>"
        + "".join(
            f'<String CONTENT="{word}" HPOS="{10 + 30 * place}" VPOS="{10 + 20 * row}"'
            ' WIDTH="20" HEIGHT="10"/>'
            for place, word in enumerate(line.split())
        )
        + "</TextLine>"
        for row, line in enumerate(lines)
    )
    page = f'<Page WIDTH="{size[0]}" HEIGHT="{size[1]}">' if size else "<Page>"
    return (
        '<alto xmlns="http://www.loc.gov/standards/alto/ns-v2#">'
        f"<Description><MeasurementUnit>{unit}</MeasurementUnit></Description>"
        f"<Layout>{page}<PrintSpace><TextBlock>{rows}</TextBlock></PrintSpace></Page></Layout></alto>"
    ).encode()


def typed_pdf(*pages, turned=0):
    """A PDF of 200 by 300 points, with one line of real text on each page."""
    import pikepdf

    pdf = pikepdf.new()
    font = pikepdf.Dictionary(
        Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
    )
    for words in pages:
        page = pdf.add_blank_page(page_size=(200, 300))
        page.Resources, page.Rotate = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font)), turned
        page.Contents = pdf.make_stream(f"BT /F 12 Tf 20 260 Td ({words}) Tj ET".encode())
    pdf.save(data := io.BytesIO(), deterministic_id=True)
    return data.getvalue()
