"""Made-up packages, for the demo, the tests and the benchmarks."""

import hashlib
import io
import textwrap
from collections.abc import Mapping, Sequence

from lxml import etree
from lxml.builder import ElementMaker

from tasks.builder.files.inventory import InventoryEntry
from tasks.builder.identifiers import Key
from tasks.builder.mets.alignment import Alignment
from tasks.builder.mets.document import METS, MODS, Mets, add, find_all
from tasks.builder.mets.rewriting import identify, set_catalogue_facts
from tasks.builder.xml_files import to_bytes
from tasks.common.storage import Location

LIBRARY_NAME = "Harbour Town Library"
_LOG = (
    "The keeper lit the lamp at dusk and trimmed it at midnight. A schooner with timber passed the point "
    "before the wind rose, and two fishing boats ran for shelter behind the breakwater.",
    "Fog lay on the channel until noon, and the bell was rung without a pause. The supply boat brought oil, "
    "flour and letters, and took away the broken barometer for repair.",
    "A gale from the south carried off the henhouse. In the morning a whale was seen beyond the reef, "
    "and the children were allowed to watch it through the telescope.",
)
_MINUTES = (
    "The board resolved to dredge the inner basin, and to ask the engineer for the cost of a second crane.",
    "The pilot reported that the buoy at the bar had dragged its mooring. The meeting closed at nine.",
)


def scan(heading: str, text: str, width: int = 1240, paper: str = "#f4ecd8") -> bytes:
    """Return a printed page as a TIFF."""
    from PIL import Image, ImageDraw, ImageFont

    page, unit = Image.new("RGB", (width, width * 7 // 5), paper), width / 31
    draw = ImageDraw.Draw(page)
    draw.text((3 * unit, 4 * unit), heading, "#4a1d16", ImageFont.load_default(1.8 * unit))
    draw.line((3 * unit, 7 * unit, 28 * unit, 7 * unit), "#4a1d16", 3)
    body = ImageFont.load_default(1.1 * unit)
    draw.multiline_text((3 * unit, 9 * unit), textwrap.fill(text, 46), "#222222", body, spacing=unit * 0.7)
    coded = io.BytesIO()
    page.save(coded, "TIFF", compression="tiff_lzw", dpi=(150, 150))
    return coded.getvalue()


def mets_for(
    key: Key,
    title: str,
    files: Mapping[str, bytes] = {},
    *,
    status: str = "COMPLETE",
    aggregations: Sequence[str] = (),
    visibility: int = 0,
    mods: Mapping[str, str] = {},
) -> bytes:
    """Return a METS that lists these files.

    `mods` has further values by their paths, like `originInfo/dateIssued`.
    """
    tag = ElementMaker(namespace=METS, nsmap={None: METS})
    wrap = tag.mdWrap(tag.xmlData(etree.Element(f"{{{MODS}}}mods")), MDTYPE="MODS")
    header = tag.metsHdr(CREATEDATE="2024-03-01T09:00:00Z")
    mets = Mets(tag.mets(header, tag.dmdSec(wrap, ID="DMD1"), tag.structMap(tag.div())))
    for path, text in {"titleInfo/title": title, "typeOfResource": "text", **mods}.items():
        element = find_all(mets.root, ".//mods:mods")[0]
        for name in path.split("/"):
            element = add(element, f"mods:{name}")
        element.text = text
    identify(mets, key)
    find_all(mets.root, "METS:metsHdr")[0].set("RECORDSTATUS", status)
    set_catalogue_facts(mets, aggregations, visibility, "")
    facts = {
        name: InventoryEntry(len(data), hashlib.md5(data, usedforsecurity=False).hexdigest())
        for name, data in files.items()
    }
    Alignment(mets, facts, facts, {}).carry_out(r".*\.(tiff?|png|jpg|jp2|txt)")
    return to_bytes(mets.root)


def deliver(inbound: Location, name: str, files: Mapping[str, bytes]) -> None:
    """Write a package into an inbound folder."""
    for file, data in files.items():
        (inbound / f"{name}/{file}").write_bytes(data)


def write_sample(inbound: Location, with_text: bool = False) -> None:
    """Deliver two sound packages, one with a Social Security number, and one whose scan was cut short.

    `with_text` gives each page a transcription, so that it needs no OCR.
    """
    log = {f"{page:05}.tif": scan(f"Lighthouse log, day {page}", text) for page, text in enumerate(_LOG, 1)}
    minutes = {
        f"{page:05}.tif": scan("Harbour board", text, paper="#e6edee")
        for page, text in enumerate(_MINUTES, 1)
    }
    for files, texts in ((log, _LOG), (minutes, _MINUTES)) if with_text else ():
        files.update({f"{page:05}.txt": f"{text}\n".encode() for page, text in enumerate(texts, 1)})
    minutes["members.html"] = (
        b"<h1>Members</h1><p>The chair, the treasurer, the engineer &amp; the pilot.</p>"
    )
    payroll = {"00001.tif": scan("Payroll", "Deckhand, number 000-12-3456, paid weekly.")}
    payroll["00001.txt"] = b"Payroll\nDeckhand, number 000-12-3456, paid weekly.\n"
    chart = {"00001.tif": scan("Chart of the bar", "Soundings in fathoms.")}
    packages = (
        ("The lighthouse keeper's log", log, "Gull Point Lighthouse", "1887", ["MARITIME", "DIARIES"]),
        ("Minutes of the harbour board: ships & cargoes", minutes, "Harbour Board", "1902", ["MARITIME"]),
        ("Payroll of the ferry company", payroll, "Ferry Company", "1951", ["MARITIME"]),
        ("Chart of the bar", chart, "Harbour Board", "1899", ["MARITIME"]),
    )
    for number, (title, files, creator, year, codes) in enumerate(packages, 1):
        key = Key(f"DEMO{number:06}", "00001")
        mods = {"name/namePart": creator, "originInfo/dateIssued": year, "language/languageTerm": "English"}
        mets = mets_for(key, title, files, aggregations=codes, mods=mods)
        sent = {name: data[: len(data) // 2] for name, data in files.items()} if files is chart else files
        deliver(inbound, str(key), {**sent, key.mets_name: mets})
