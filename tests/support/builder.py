"""A library for the builder's tests, and small packages to load into it."""

import gzip
import io
import json
import random
import re
import shutil
from contextlib import closing, suppress
from functools import cache

import pypdfium2
import pytest
from lxml import etree
from PIL import Image, ImageDraw, ImageFont

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.builder.mets.document import PREFIXES
from tasks.common.storage import locate
from tasks.common.storage.base import OUR_FOLDERS
from tests.support import SHARED
from tests.support.commands import stackroom

ONE, TWO, THREE = "TE00000001_00001", "TE00000002_00001", "TE00000003_00001"
NAMESPACES = PREFIXES | {
    "marc": "http://www.loc.gov/MARC21/slim",
    "map": "http://www.sitemaps.org/schemas/sitemap/0.9",
}
SAMPLES = SHARED / "builder"


def needs(*programs):
    for name in programs:
        shutil.which(name) or pytest.skip(f"needs {name}: run `make services`")


def coded(image, form="TIFF", **options):
    data = io.BytesIO()
    image.save(data, form, **options)
    return data.getvalue()


def drawing(number=1, size=(200, 300), mode="RGB"):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).rectangle((10, 10, 20 + 7 * number, size[1] // 2), "navy")
    return image.convert(mode)


def tiff(number=1, **options):
    return coded(drawing(number, **options))


def noisy_tiff(seed):
    """A scan of 0.32 MB whose derivatives are large too."""
    return coded(Image.frombytes("L", (500, 640), random.Random(seed).randbytes(320_000)))


def opened(data):
    return Image.open(io.BytesIO(data))


@cache
def schema(name):
    return etree.XMLSchema(file=str(SAMPLES / "schemas" / name))


def values(tree, path):
    return [str(found) for found in tree.xpath(path, namespaces=NAMESPACES)]


def labels(mets):
    return values(mets, "METS:structMap[not(@TYPE='other')]//METS:div[@TYPE='Page']/@LABEL")


def contents(folder):
    return {entry.relative: entry.location.read_bytes() for entry in folder.walk()}


def legible(data):
    """A file's bytes, and then the words that it holds in a compressed form."""
    if data.startswith(b"\x1f\x8b"):
        with suppress(EOFError, OSError):
            return data + gzip.decompress(data)
    if data.startswith(b"%PDF"):
        with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(data)) as pdf:
            texts = [page.get_textpage().get_text_bounded() for page in pdf]
            return data + "\n".join([*texts, *pdf.get_metadata_dict().values()]).encode()
    return data


def copy_in(source, target):
    for entry in locate(source).walk():
        (target / entry.relative).write_bytes(entry.location.read_bytes())


class BuilderLibrary:
    """A library's folders, as `--library` lays them out, and the builder's commands on them."""

    def __init__(self, root, monkeypatch):
        self.root, self._monkeypatch = root, monkeypatch
        for name in ("inbound", "processing", "failures", "archive", "resources", "deleted", "fda", "web"):
            setattr(self, name, root / name)

    def configure(self, **settings):
        for name, value in settings.items():
            text = value if isinstance(value, str) else json.dumps(value)
            self._monkeypatch.setenv(f"STACKROOM_BUILDER__{name.upper()}", "" if value is None else text)

    def with_rules(self, **rules):
        places = {name: str(getattr(self, name)) for name in ("inbound", "processing", "failures")}
        self.configure(library=str(self.root), folders=[{"name": "vendor", **places, **rules}])

    def deliver(self, item=ONE, files=None, title="A title", folder=None, **described):
        files = {"1.tif": tiff()} if files is None else files
        mets = sample.mets_for(key_of(item), title, files, **described)
        self.send(folder or item, {**files, f"{item}.mets.xml": mets})

    def send(self, folder, files):
        sample.deliver(self.inbound, folder, files)

    def arguments(self, command, *arguments):
        return ["builder", command, *arguments, "--library", self.root, "--json"]

    def run(self, command, *arguments, status=0):
        return stackroom(*self.arguments(command, *arguments), status=status)

    def poll(self, *arguments, status=0):
        return self.run("poll", "--settle=0", *arguments, status=status)

    def load(self, *arguments, **described):
        self.deliver(*arguments, **described)
        result = self.poll()
        assert (result.counts["loaded"], result.counts["refused"]) == (1, 0), result.out
        return result

    def adopt(self, *roles, status=0):
        return stackroom("folders", "adopt", *roles, "--library", self.root, "--json", status=status)

    def rebuild(self, status=0):
        return stackroom("rebuild", "--library", self.root, "--json", status=status)

    def show(self, item=ONE):
        return self.run("show", item).summary

    def folder(self, item=ONE):
        return self.resources / key_of(item).folder

    def names(self, item=ONE):
        return {entry.relative for entry in self.folder(item).walk()}

    def read(self, name, item=ONE):
        return (self.folder(item) / name).read_bytes()

    def mets(self, item=ONE):
        return etree.fromstring(self.read(f"{item}.mets.xml", item))

    def public(self, name):
        return etree.fromstring((self.web / name).read_bytes())

    def page(self, item=ONE):
        return (self.web / key_of(item).page).read_bytes().decode()

    def mentions(self, item):
        """The public files that give away that an item exists."""
        key = key_of(item)
        return [
            name
            for name, data in contents(self.web).items()
            if key.bibid.encode() in legible(data) or key.bibid in name or name.startswith(key.title_folder)
        ]

    def serving(self, words):
        """The public files that hold these words."""
        return [name for name, data in contents(self.web).items() if words.encode() in legible(data)]

    def served(self, item=ONE):
        return contents(self.web / key_of(item).folder)

    def load_with(self, xml, item=ONE, files={}, **described):  # noqa: B006
        self.send(item, {**files, f"{item}.mets.xml": mets_with(xml, item, files, **described)})
        return self.poll()

    def packages(self, place):
        return [name for name in place.folders() if name not in OUR_FOLDERS and (place / name).is_folder()]

    def history(self, item=ONE):
        from tasks.items.ledger import open_ledger

        with open_ledger() as ledger:
            return [(event.name, event.outcome) for event in ledger.history(f"{self.root.name}/{item}")]


def codes(result):
    return sorted({finding["code"] for finding in result.summary["findings"] + result.summary["failures"]})


def jpeg(number=1, note=""):
    """A page that is served as it comes. `note` is among its bytes, so that it can be found on the web."""
    return coded(drawing(number), "JPEG", comment=note)


def printed(words, form="TIFF", **options):
    """A scan that OCR can read."""
    image = Image.new("L", (900, 200), "white")
    ImageDraw.Draw(image).text((40, 70), words, "black", ImageFont.load_default(44))
    return coded(image, form, **options)


def mets_with(xml, item=ONE, files={}, **described):  # noqa: B006
    """A METS whose MODS ends with this XML."""
    mets = sample.mets_for(key_of(item), "A title", files, **described)
    return re.sub("</(mods:)?mods>", lambda end: xml + end[0], mets.decode()).encode()
