"""Whatever is loaded, replaced, closed or killed, no byte of closed or replaced content is on the web."""

import copy
import io
import itertools
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import pikepdf
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from lxml import html
from PIL import Image

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tests.support.builder import ONE, TWO, BuilderLibrary, coded, legible, mets_with, opened
from tests.support.commands import is_killed_at
from tests.support.site_search import findable

pytestmark = pytest.mark.slow

ITEMS = st.sampled_from([ONE, TWO])
PAGES = st.sets(st.integers(1, 3), min_size=1)
KILLS = st.none() | st.none() | st.integers(1, 160)
CLOSINGS = {
    "private": "<VisibilityRestrictions>-1</VisibilityRestrictions>",
    "embargo": "<embargoEnd>2099-01-01</embargoEnd>",
    "restricted": '<accessCondition type="restriction on access">Closed by {mark}</accessCondition>',
}
CLOSING = st.none() | st.none() | st.sampled_from(sorted(CLOSINGS))
# More than one tile across.
SIZE = (1100, 60)
SHADES, SHADE_STEP = 6, 45
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v3#"><Layout><Page WIDTH="1100" HEIGHT="60">
<PrintSpace><TextBlock><TextLine><String CONTENT="{mark}" HPOS="5" VPOS="5" WIDTH="300" HEIGHT="40"/>
</TextLine></TextBlock></PrintSpace></Page></Layout></alto>"""


def picture(mark):
    """A page whose colour is the number of its mark, so that any scrap of it tells which it is."""
    number = int(mark[4:-1])
    colour = tuple(number // SHADES**place % SHADES * SHADE_STEP for place in range(3))
    return coded(Image.new("RGB", SIZE, colour), "JPEG", comment=mark, quality=95)


def marks_in_pixels(data):
    if data.startswith(b"%PDF"):
        with pikepdf.open(io.BytesIO(data)) as pdf:
            streams = (one for one in pdf.objects if isinstance(one, pikepdf.Stream))
            images = [
                pikepdf.PdfImage(one).as_pil_image() for one in streams if one.get("/Subtype") == "/Image"
            ]
    else:
        images = [opened(data)] if data.startswith((b"\xff\xd8", b"\0\0\0\x0cjP")) else []
    colours = (image.convert("RGB").getpixel((0, 0)) for image in images)
    numbers = (
        sum(round(one / SHADE_STEP) * SHADES**place for place, one in enumerate(rgb)) for rgb in colours
    )
    return {f"MARK{number}X" for number in numbers}


def marks_in_words(data):
    """In either case, since the index has its words in small letters."""
    return {mark.decode().upper() for mark in re.findall(rb"(?i)MARK\d+X", legible(data))}


@dataclass
class Model:
    """`pages` has the mark that is in the image and the text of each page."""

    pages: dict = field(default_factory=dict)
    withdrawn: set = field(default_factory=set)
    closed: set = field(default_factory=set)

    def public(self):
        shown = {mark for page, mark in self.pages.items() if page not in self.withdrawn}
        return set() if self.closed else shown


class Library(RuleBasedStateMachine):
    def __init__(self, builder):
        super().__init__()
        self.builder, self.marks = builder, (f"MARK{number}X" for number in itertools.count())
        self.items = {ONE: Model(), TWO: Model()}

    def files(self, pattern="*"):
        """Those of the staging folder too, in case the web server does not refuse it."""
        files = (file for file in Path(str(self.builder.web)).rglob(pattern) if file.is_file())
        return filter(None, map(Path.read_bytes, files))

    def seen(self, read, pattern="*"):
        return set().union(*map(read, self.files(pattern)))

    def on_the_web(self):
        return self.seen(marks_in_words) | self.seen(marks_in_pixels)

    def must_all_be_there(self, public):
        """Each public page is in the tiles, the word boxes, the PDF and the index, which leads to it."""
        assert self.seen(marks_in_pixels, "0,0,*/*/0/default.jpg") == public
        assert self.seen(marks_in_pixels, "*.pdf") == self.seen(marks_in_words, "*.pdf") == public
        records = (json.loads(data) for data in self.files("*.json"))
        assert {
            word for one in records if {"words", "width"} <= one.keys() for word, *_ in one["words"]
        } == public
        found = findable(self.builder.web)
        assert {word.upper() for word in found if word.startswith("mark")} == public
        for item, model in self.items.items():
            assert not model.closed or self.builder.mentions(item) == []
            for mark in model.public():
                [(its_item, page)] = found[mark.lower()]
                shown = html.fromstring(self.builder.page(item)).get_element_by_id(f"page-{page}")
                assert (its_item, mark in shown.text_content()) == (item, True)

    def public(self, items):
        return set().union(*(model.public() for model in items.values()))

    def run(self, before, kill, *command):
        """A killed command may have done its work or not, but has shown nothing that is closed either way."""
        if kill and is_killed_at(kill, self.builder.arguments(*command)):
            assert self.on_the_web() <= self.public(before) | self.public(self.items)
        self.builder.run(*command)
        assert self.on_the_web() == self.public(self.items)
        self.must_all_be_there(self.public(self.items))

    def deliver(self, item, pages, status, closing, kill):
        before, model, files = copy.deepcopy(self.items), self.items[item], {}
        if status == "REPLACEMENT":
            model.pages = {}
        for page in sorted(pages):
            mark = model.pages[page] = next(self.marks)
            files |= {f"{page}.jpg": picture(mark), f"{page}.txt": mark.encode()}
            files[f"{page}.alto.xml"] = ALTO.format(mark=mark).encode()
        model.closed |= {closing} - {None}
        xml = CLOSINGS.get(closing, "").format(mark=next(self.marks).lower())
        mets = mets_with(xml, item, files, status=status)
        sample.deliver(self.builder.inbound, item, files | {key_of(item).mets_name: mets})
        self.run(before, kill, "poll", "--settle=0")

    @initialize(pages=PAGES, closing=CLOSING, kill=KILLS)
    def begin(self, pages, closing, kill):
        self.deliver(ONE, {1, 2, 3}, "COMPLETE", None, None)
        self.deliver(TWO, pages, "COMPLETE", closing, kill)

    @rule(
        item=ITEMS,
        pages=PAGES,
        status=st.sampled_from(["REPLACEMENT", "PARTIAL"]),
        closing=CLOSING,
        kill=KILLS,
    )
    def replace(self, item, pages, status, closing, kill):
        self.deliver(item, pages, status, closing, kill)

    @rule(item=ITEMS, is_open=st.booleans(), kill=KILLS)
    def change_access(self, item, is_open, kill):
        before, model = copy.deepcopy(self.items), self.items[item]
        model.closed = set() if is_open else model.closed | {"private"}
        opening = ["--visibility=public", "--embargo=none", "--accept=RESTRICTED"]
        self.run(before, kill and kill // 4, "set", item, *(opening if is_open else ["--visibility=private"]))

    @rule(item=ITEMS, data=st.data(), kill=KILLS)
    def withdraw_or_restore(self, item, data, kill):
        before, model = copy.deepcopy(self.items), self.items[item]
        page = data.draw(st.sampled_from(sorted(model.pages)))
        model.withdrawn ^= {page}
        verb = "withdraw" if page in model.withdrawn else "restore"
        self.run(before, kill and kill // 4, "set", item, f"--{verb}={page}.jpg")


def test_the_web_has_what_is_public_and_nothing_else(disk, monkeypatch):
    monkeypatch.setenv("STACKROOM_BUILDER__OCR", "false")
    builders = (BuilderLibrary(disk / f"library{number}", monkeypatch) for number in itertools.count())
    limits = settings(max_examples=6, stateful_step_count=8, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Library(next(builders)), settings=limits)
