"""A made-up publisher's delivery, for the demo, the tests and the benchmarks."""

import random
from datetime import date, timedelta

from tasks.common.storage import Location, Write
from tasks.newspapers.naming.names import compact
from tasks.newspapers.packaging.sip.placeholder import one_page_pdf, stream_object

SPREADSHEET = """\
# Made-up titles for trying stackroom.
MMSID|title_parent|title_mets|processing_type|title_code|edition_discriminators|section_codes|sequence_letters|Access|Magazine
9910000000012836|The Harbour Bugle||parent_grouping|HBU|ED1+ED2|ED1+TAB||200|0
9910000000022836|The Harbour Bugle|TV week|supplement_grouping|HBU||ED1|T|200|0
9910000000032836|Valley & Coast News||parent_grouping|VCN||ED1||200|0
9910000000042836|Plains Farmer||parent_grouping|PLF||ED1||200|0
9910000000052836|Garden Monthly||parent_grouping|GDM||ED1||200|1
"""
SUPPLEMENTS = '[{"code": "HBH", "parent": "HBU", "group": "Homes", "rank": 1, "stands_in_for": []}]\n'
FIRST_DAY = date(2021, 3, 4)

_WORDS = "the harbour council voted to mend a wharf after spring tides while farmers met at hall and rain"
_WIDTH, _HEIGHT = 842, 1191


def page_pdf(headline: str, kilobytes: int = 20, wide: bool = False) -> bytes:
    """Return a newspaper page: a headline, a photograph of about that size, and columns of text."""
    chance = random.Random(headline)
    width, side = _WIDTH * (2 if wide else 1), int((kilobytes * 1000) ** 0.5)
    picture = f"/Subtype /Image /Width {side} /Height {side} /ColorSpace /DeviceGray /BitsPerComponent 8"
    drawing = [
        f"BT /F1 54 Tf 40 1100 Td <{headline.encode('ascii', 'replace').hex()}> Tj ET",
        "q 480 0 0 330 40 730 cm /Im Do Q",
    ]
    for left in range(40, width - 200, 255):
        top = 700 if left < 500 else 1050
        lines = (f"({' '.join(chance.choices(_WORDS.split(), k=6))})'" for _ in range((top - 40) // 20))
        drawing.append(f"BT /F1 14 Tf 20 TL {left} {top} Td {' '.join(lines)} ET")
    photograph = stream_object(picture, chance.randbytes(side * side))
    return one_page_pdf(width, _HEIGHT, "\n".join(drawing), "/XObject << /Im 5 0 R >>", [photograph])


def delivery() -> dict[str, bytes]:
    """Return two days' files by their path in the FTP folder. The second day has the faults."""
    files: dict[str, bytes] = {}

    def pages(block: str, day: str, numbers: range, letters: str = "", wide: int = 0) -> None:
        for number in numbers:
            label = f"{letters}{number:0{3 - len(letters)}}"
            files[f"{block}-{day}-{label}.pdf"] = page_pdf(f"{block} {day} page {label}", wide=number == wide)

    first, second = compact(FIRST_DAY), compact(FIRST_DAY + timedelta(1))
    for day in (first, second):
        pages("HBUED1", day, range(1, 13))
        pages("VCNED1", day, range(1, 9), wide=4 if day == first else 0)
        pages("PLFED1", day, range(1, 7))
    pages("HBUED2", first, range(1, 4))
    pages("HBUED1", first, range(1, 5), "T")
    pages("HBUTAB", first, range(1, 5))
    pages("HBHED1", first, range(1, 4))
    pages("GDMED1", first, range(1, 11))
    pages("GDMED1", second, range(1, 5))
    del files[f"VCNED1-{first}-005.pdf"]  # page 4 is a spread, so this is no gap
    del files[f"HBUED1-{second}-007.pdf"]
    files[f"VCNED1-{second}-003.pdf"] = files[f"VCNED1-{second}-003.pdf"][:9000]
    files[f"PLFED1-{second}-002.pdf"] = b""
    files[f"resent/GDMED1-{second}-001.pdf"] = page_pdf("A corrected cover")
    files[f"ZZZED1-{second}-001.pdf"] = page_pdf("A title nobody has heard of")
    files["front page FINAL.pdf"] = page_pdf("A proof")
    return files


def write_sample(root: Location) -> None:
    """Write the delivery and its tables. Files that are there stay, since someone may be trying them out."""
    files = {f"ftp/{name}": data for name, data in delivery().items()}
    files |= {"titles.csv": SPREADSHEET.encode(), "supplements.json": SUPPLEMENTS.encode()}
    for name, data in files.items():
        if not (root / name).exists():
            (root / name).write_bytes(data, Write.CREATE)
