"""Whatever is loaded, replaced, closed or killed, no byte of closed or replaced content is on the web."""

import copy
import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tests.support.builder import ONE, TWO, BuilderLibrary, jpeg, mets_with
from tests.support.commands import is_killed_at

pytestmark = pytest.mark.slow

ITEMS = st.sampled_from([ONE, TWO])
PAGES = st.sets(st.integers(1, 3), min_size=1)
KILLS = st.none() | st.none() | st.integers(1, 90)
CLOSINGS = {
    "private": "<VisibilityRestrictions>-1</VisibilityRestrictions>",
    "embargo": "<embargoEnd>2099-01-01</embargoEnd>",
    "restricted": '<accessCondition type="restriction on access">Closed by {mark}</accessCondition>',
}
CLOSING = st.none() | st.none() | st.sampled_from(sorted(CLOSINGS))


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

    def bytes_on_the_web(self):
        """Those of the staging folder too, in case the web server does not refuse it."""
        return (file.read_bytes() for file in Path(str(self.builder.web)).rglob("*") if file.is_file())

    def on_the_web(self):
        found = (re.findall(rb"MARK\d+X", data) for data in self.bytes_on_the_web())
        return {mark.decode() for marks in found for mark in marks}

    def public(self, items):
        return set().union(*(model.public() for model in items.values()))

    def run(self, before, kill, *command):
        """A killed command may have done its work or not, but has shown nothing that is closed either way."""
        if kill and is_killed_at(kill, self.builder.arguments(*command)):
            assert self.on_the_web() <= self.public(before) | self.public(self.items)
        self.builder.run(*command)
        assert self.on_the_web() == self.public(self.items)

    def deliver(self, item, pages, status, closing, kill):
        before, model, files = copy.deepcopy(self.items), self.items[item], {}
        if status == "REPLACEMENT":
            model.pages = {}
        for page in sorted(pages):
            mark = model.pages[page] = next(self.marks)
            files |= {f"{page}.jpg": jpeg(page, mark), f"{page}.txt": mark.encode()}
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
