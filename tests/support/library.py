"""A library's newspaper folders, on disk or S3, and the commands that work on them."""

import io
import json
import re
from dataclasses import dataclass
from functools import cache, cached_property

from lxml import etree

from tasks.common.storage import Location
from tasks.newspapers.sample import page_pdf
from tests.support.commands import stackroom

DAY = "20210305"
MARKER = "ready-for-ingestion-FOLDER-COMPLETED"
ROW = {
    "MMSID": "9910000000012836",
    "title_parent": "Bugle",
    "processing_type": "parent_grouping",
    "title_code": "HBU",
    "section_codes": "ED1",
    "Access": "200",
    "Magazine": "0",
}
BUGLE = f"newspaper/{DAY}_HBU_parent_grouping__Bugle"
_FLAGS = {
    "run": "ftp sorted ready review spreadsheet",
    "sort": "ftp sorted review spreadsheet",
    "package": "sorted ready review spreadsheet",
    "reconcile": "ftp sorted ready review spreadsheet",
    "file": "ready filed",
    "rebuild-record": "ready filed",
    "clean-ftp": "ftp ready filed",
    "forget": "ready",
}
_TIME = re.compile(r"\d{4}-\d\d-\d\d[_ ]\d\d[-:]\d\d[-:]\d\d(-\d{3})?")


@cache
def pdf(label="page", wide=False):
    """Return a small valid page, whose bytes depend on its label."""
    return page_pdf(label, kilobytes=1, wide=wide)


def page(number, block="HBUED1", day=DAY):
    """Return a page's file name."""
    return f"{block}-{day}-{number:>03}.pdf"


def pages(*numbers, block="HBUED1", day=DAY):
    """Return the file names of several pages."""
    return [page(number, block, day) for number in numbers]


def put(folder, names, data=None, modified=None):
    """Write files with these names, by default each a page of its own."""
    for name in [names] if isinstance(names, str) else names:
        (folder / name).write(io.BytesIO(pdf(name) if data is None else data), modified=modified)


def names(folder):
    """Return the paths of all files below a folder."""
    return [entry.relative for entry in folder.walk()]


def contents(folder):
    """Return the bytes of all files below a folder, by path."""
    return {entry.relative: entry.location.read_bytes() for entry in folder.walk()}


def versions(folder):
    """Return a value that differs if any file was written again, even with the same bytes."""
    return [entry.version for entry in folder.walk()]


def timeless(folder):
    """Return the files, less whatever tells when or where they were made."""
    kept = {}
    for name, data in contents(folder).items():
        if "Pre-Process-Processor" not in name:
            is_account = "-log_" in name or "parameters-and-state" in name
            text = _TIME.sub("T", data.decode("latin-1"))
            kept.setdefault(_TIME.sub("T", name), []).append("" if is_account else text)
    return kept


@dataclass
class Sip:
    """A SIP's folder, read as Rosetta or a librarian would."""

    folder: Location

    @cached_property
    def mets(self):
        return etree.fromstring((self.folder / "content/mets.xml").read_bytes())

    @cached_property
    def state(self):
        [file] = self.folder.walk(lambda name: "parameters-and-state" in name and name.endswith(".json"))
        return json.loads(file.location.read_bytes())

    @property
    def streams(self):
        return contents(self.folder / "content/streams")

    @property
    def order(self):
        """The streams' names in the order of mets.xml."""
        return self.keys("fileOriginalName")

    @property
    def exceptions(self):
        return list(dict.fromkeys(exception["type"] for exception in self.state["exceptions"]))

    def keys(self, identifier):
        """Return the values of a DNX key."""
        return [key.text or "" for key in self.mets.iterfind(f".//{{*}}key[@id='{identifier}']")]

    def dc(self, name):
        """Return a Dublin Core value."""
        return self.mets.findtext(f".//{{*}}{name}")


def sips(folder, marker=MARKER):
    """Return the finished SIPs below a folder, by path."""
    found = folder.walk(lambda name: name == marker)
    return {entry.relative.rpartition("/")[0]: Sip(entry.location.parent) for entry in found}


class Library:
    """The five folders and a spreadsheet of one title. `elsewhere` gives any folder another root."""

    def __init__(self, root, **elsewhere):
        self.root, self.spreadsheet = root, root / "titles.csv"
        for name in ("ftp", "sorted", "ready", "review", "filed"):
            setattr(self, name, elsewhere.get(name, root) / name)
        self.ftp.make_folder()
        self.issue = self.sorted / f"{DAY}/HBU"
        self.titles({})

    def titles(self, *changes):
        """Write the spreadsheet: a row for each set of changes to ROW."""
        rows = [ROW | change for change in changes]
        columns = list({column: None for row in rows for column in row})
        lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
        self.spreadsheet.write_bytes("\n".join(map("|".join, lines)).encode())

    def deliver(self, names, data=None, modified=None):
        put(self.ftp, names, data, modified)

    def command(self, name, *more):
        """Return the arguments of a `newspapers` command on these folders."""
        flags = [
            f"--{flag}={getattr(self, flag)}" for flag in _FLAGS["run" if name == "backlog" else name].split()
        ]
        return ["newspapers", name, *flags, "--json", *more]

    def do(self, name, *more, **expectations):
        """Run a `newspapers` command on these folders."""
        return stackroom(*self.command(name, *more), **expectations)

    def run(self, *more, **expectations):
        return self.do("run", *more, **expectations)

    def flags(self, *roles):
        roles = roles or ("sorted", "ready", "review", "filed")
        return [f"--{role}={getattr(self, role)}" for role in roles]

    def adopt(self, *roles, **expectations):
        return stackroom("folders", "adopt", *roles, *self.flags(), "--json", **expectations)

    def rebuild(self, **expectations):
        return stackroom("rebuild", *self.flags(), "--json", **expectations)

    def ingest(self):
        """Mark every ready SIP as done, as Rosetta would."""
        for sip in sips(self.ready).values():
            (sip.folder / "done").write_bytes(b"")

    def only_review(self):
        """Return the reason folder and the SIP of the one issue in review."""
        [(path, sip)] = sips(self.review).items()
        return path.partition("/")[0], sip
