"""Deliveries as publishers make them: whole issues in one PDF, zips, and two publishers side by side."""

import io
import zipfile
from pathlib import Path

import pikepdf

from tasks.common.storage import locate
from tests.support.library import ROW, page, pdf, put

_TWO_PUBLISHERS = """
[newspapers]
sorted = "sorted"
ready = "ready"
review = "review"
filed = "filed"

[newspapers.publishers.bugle]
ftp = "ftp/bugle"
spreadsheet = "bugle.csv"

[newspapers.publishers.Coast-News]
ftp = "ftp/coast"
spreadsheet = "coast.csv"
naming = { patterns = "{title}/{date:%Y-%m-%d}/{page}.pdf", date_shifts = { VCN = 1 } }
"""


def whole_issue(*labels):
    """Return a PDF with a page for each label. None gives a blank page."""
    issue, output = pikepdf.new(), io.BytesIO()
    sources = [pikepdf.open(io.BytesIO(pdf(label))) if label else None for label in labels]
    for source in sources:
        issue.pages.append(source.pages[0]) if source is not None else issue.add_blank_page()
    issue.save(output, deterministic_id=True)
    return output.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """Return a zip of these files: names, each a page of its own, or their bytes by name."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", method) as archive:
        for name in files:
            archive.writestr(name, files[name] if isinstance(files, dict) else pdf(name))
    return output.getvalue()


def two_publishers():
    """Set two publishers up in the current folder. Each has a sound issue, and one with a gap."""
    Path("stackroom.toml").write_text(_TWO_PUBLISHERS)
    for name, code in (("bugle", "HBU"), ("coast", "VCN")):
        Path(f"{name}.csv").write_text("\n".join(map("|".join, [ROW, (ROW | {"title_code": code}).values()])))
    put(locate("ftp/bugle"), [page(1), page(2, day="20210306")])
    put(locate("ftp/coast"), ["VCN/2021-03-05/1.pdf", "VCN/2021-03-06/2.pdf", "proof.pdf"])
