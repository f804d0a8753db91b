"""Filed issues on their way to the builder."""

import csv
import io
from datetime import date, timedelta

import pytest

from tasks.common.formats.tables import Table
from tasks.common.storage.base import DELIVERING
from tasks.items.model import Item, StoredFolder
from tasks.newspapers.handing_over import delivering
from tasks.newspapers.handing_over.access import AccessRules
from tasks.newspapers.handing_over.filed_sips import Description, sips_by_identifier
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.opening import rows_with_doubts
from tasks.newspapers.sheet.titles import Titles
from tests.support.builder import codes
from tests.support.commands import stackroom
from tests.support.library import ROW, contents, page, pages, pdf, sips

ISSUE, ITEM = "newspapers/20210305/HBU", "ITEM000001_00001"
DAY, SIP = date(2021, 3, 5), "20210305_HBU_parent_grouping__Bugle"
OPEN = {"public_access": "open"}
TV_WEEK = {"processing_type": "supplement_grouping", "MMSID": "9922", "title_mets": "TV"}


class Handover:
    def __init__(self, library, builder, monkeypatch):
        self.library, self.builder = library, builder
        builder.inbound.make_folder()
        monkeypatch.setenv("STACKROOM_NEWSPAPERS__SPREADSHEET", str(library.spreadsheet))
        monkeypatch.setenv("STACKROOM_NEWSPAPERS__BUILDER_INBOUND", str(builder.inbound))

    def file(self, names, *more):
        self.library.deliver(names)
        self.library.run(*more)
        self.library.ingest()
        self.library.do("file", "--move")

    def run(self, status=0):
        return stackroom("components", "run", "hand_over", "--json", status=status)

    def rows(self):
        sheets = self.builder.inbound.walk(lambda name: name == "metadata.csv")
        texts = (one.location.read_bytes().decode("utf-8-sig") for one in sheets)
        return [row for text in texts for row in csv.DictReader(io.StringIO(text))]

    def through(self):
        """Hand over and poll, and return whether the item is online."""
        assert codes(self.run()) == []
        assert self.builder.poll().counts["refused"] == 0
        assert not self.builder.inbound.walk()
        return self.builder.show(ITEM)["online"]

    def pdfs(self):
        return [data for name, data in contents(self.builder.folder(ITEM)).items() if name.endswith(".pdf")]


@pytest.fixture
def handover(library, builder, monkeypatch):
    return Handover(library, builder, monkeypatch)


def test_it_is_off_until_an_inbound_folder_is_set():
    assert "hand_over" not in stackroom("components", "list").out


@pytest.mark.slow
def test_an_issue_follows_the_spreadsheet_even_when_its_files_have_gone(handover):
    library = handover.library
    handover.file(pages(1, 2))
    filed = contents(library.filed)
    assert not handover.through()
    assert handover.pdfs() == [pdf(name) for name in pages(1, 2)]
    assert contents(library.filed) == filed
    assert handover.builder.show(ITEM)["pages"] == 2

    age = (date.today() - DAY).days
    library.titles(OPEN | {"embargo_days": str(age + 2)})
    assert (handover.run().counts["succeeded"], handover.rows()) == (0, [])
    library.titles(OPEN | {"embargo_days": str(age)})
    assert handover.through()
    assert "Page 2" in handover.builder.page(ITEM)

    (library.filed / "newspaper").delete_tree()
    library.titles({"public_access": "closed"})
    assert not handover.through()
    assert not handover.builder.serving("Bugle")


@pytest.mark.slow
def test_a_corrected_issue_replaces_its_item_and_its_pages(handover):
    library = handover.library
    library.titles(OPEN)
    handover.file(pages(1, 2, 3))
    assert handover.through()

    for folder in (library.ftp, library.issue):
        folder.delete_each(folder.walk())
    (library.filed / "newspaper").delete_tree()
    library.do("forget", "2021-03-05", "HBU")
    library.titles(OPEN | {"title_parent": "Harbour Times"})
    library.deliver(page(1), pdf("corrected"))
    handover.file([page(2)])
    handover.through()
    assert handover.through()
    assert handover.pdfs() == [pdf("corrected"), pdf(page(2))]
    [item] = handover.builder.run("list").summary
    assert item["title"] == "Harbour Times, 2021-03-05"


@pytest.mark.slow
def test_editions_stay_apart_in_reading_order_and_an_issue_in_review_stays_behind(handover):
    handover.library.titles({"edition_discriminators": "ED1+ED2", "section_codes": "ED1+TAB"})
    names = [*pages(1, 2), *pages(1, block="HBUED2"), *pages(1, block="HBUTAB")]
    handover.file([*names, *pages(1, 3, day="20210306")])
    handover.run()
    rows = sorted(handover.rows(), key=lambda row: row["title"])
    assert [row["title"] for row in rows] == ["Bugle, 2021-03-05 (ED1)", "Bugle, 2021-03-05 (ED2)"]
    assert ",".join(rows[0]) == "folder,title,date,identifier,serial,type,access,collection,language"
    handover.builder.poll()
    for item in (ITEM, "ITEM000001_00002"):
        edition = handover.builder.show(item)["title"][-4:-1]
        [sip] = [one for path, one in sips(handover.library.filed).items() if edition in path]
        got = [
            data for name, data in contents(handover.builder.folder(item)).items() if name.endswith(".pdf")
        ]
        assert got == [sip.streams[name] for name in sip.order]


@pytest.mark.slow
def test_a_damaged_page_is_reported_once_and_goes_when_it_is_restored(handover):
    handover.file(pages(1, 2))
    [file] = handover.library.filed.walk(lambda name: name == page(2))
    file.location.write_bytes(pdf("another"))
    assert codes(handover.run()) == ["NOT_HANDED_OVER"]
    assert (codes(handover.run()), handover.builder.inbound.walk()) == ([], [])
    file.location.write_bytes(pdf(page(2)))
    handover.run()
    assert len(handover.rows()) == 1


@pytest.mark.slow
def test_a_delivery_that_still_waits_is_closed_before_the_builder_can_open_it(
    any_library, any_builder, monkeypatch
):
    handover = Handover(any_library, any_builder, monkeypatch)
    handover.library.titles(OPEN)
    handover.file(pages(1, 2))
    handover.run()
    handover.library.titles({"public_access": "opne"})
    assert codes(handover.run()) == ["KEPT_CLOSED"]
    assert handover.builder.poll().counts["loaded"] == 1
    assert not handover.builder.show(ITEM)["online"]


def test_no_poll_takes_half_a_delivery_and_a_rerun_completes_it(builder, disk):
    paths = delivering.page_paths("1", 2)
    row = delivering.Row(paths, "Bugle", "2021-03-05", "HBU/1", "Bugle", "newspaper", "open", "", "")
    (source := disk / "1.pdf").write_bytes(pdf())
    folder, filed = builder.inbound / "issue", delivering.Page(source, source.md5())
    with pytest.raises(AttributeError):
        delivering.deliver(folder, row, [filed, "killed here"])
    assert list(contents(folder)) == [DELIVERING, "pages-1/0001.pdf"]
    assert (builder.poll().summary["rows"], delivering.waiting_row(folder)) == ([], None)
    delivering.deliver(folder, row, [filed, filed])
    assert list(contents(folder)) == ["metadata.csv", "pages-1/0001.pdf", "pages-1/0002.pdf"]
    assert delivering.waiting_row(folder) == row


def test_a_file_manager_s_litter_does_not_block_the_next_delivery(disk):
    (disk / "issue/.DS_Store").write_bytes(b"x")
    assert delivering.is_free(disk / "issue")
    (disk / "issue/metadata.csv").write_bytes(b"edited")
    assert not delivering.is_free(disk / "issue")


def issue_with(files):
    stored = {name: StoredFolder("", md5s) for name, md5s in files.items()}
    return Item(ISSUE, (), 1, None, False, {}, stored, {})


def verdict(*changes, age=100, policy="200", **settings):
    rows = [ROW | change for change in changes]
    columns = list({column: None for row in rows for column in row})
    table = Table(columns, [(n, [row.get(one, "") for one in columns]) for n, row in enumerate(rows, 2)])
    tv = {"content/streams/HBUED1-20210305-T01.pdf": "tv"}
    paper = {"content/streams/HBUED1-20210305-001.pdf": "a", "content/streams/FPDED1-20210305-001.pdf": "b"}
    item = issue_with({SIP: paper | tv, "20210305_HBU_supplement_grouping__ED1_TV_9922": tv})
    titles, today = Titles(rows_with_doubts(table)), DAY + timedelta(age)
    rules = AccessRules(titles, NewspaperSettings(**settings), item, IssueKey(DAY, "HBU"), today)
    found = rules.verdict(SIP, Description("", "", DAY.isoformat(), ROW["MMSID"], policy))
    return "doubt" if found.doubts else "open" if found.is_open else "closed"


@pytest.mark.parametrize(
    ("rows", "more", "expected"),
    [
        ([{}], {}, "closed"),
        ([{"Public Access": " Yes "}], {}, "open"),
        ([OPEN], {"age": 89}, "closed"),
        ([OPEN], {"age": 90}, "open"),
        ([OPEN | {"embargo_days": "0"}], {"age": -1}, "closed"),
        ([OPEN | {"embargo_days": "30.0"}], {"age": 30}, "open"),
        *(([OPEN | {"embargo_days": one}], {}, "doubt") for one in ("1.000", "-5", "3 months", "#N/A")),
        ([OPEN | {"embargo": "3650"}], {}, "doubt"),
        ([{"public_access": "open on site"}], {}, "doubt"),
        ([OPEN | {"Public access": "closed"}], {}, "doubt"),
        ([OPEN | {"valid_to": "2020-12-31"}], {}, "closed"),
        ([OPEN | {"valid_to": "soon"}], {}, "doubt"),
        ([OPEN | {"MMSID": "9933"}], {}, "doubt"),
        ([OPEN, {}], {}, "doubt"),
        ([OPEN], {"policy": "400"}, "doubt"),
        ([OPEN], {"policy": "400", "open_policies": [200, 400]}, "open"),
        ([OPEN], {"open_policies": "100"}, "doubt"),
        ([OPEN, TV_WEEK], {}, "open"),
        ([{}, TV_WEEK | OPEN], {}, "closed"),
        ([OPEN, TV_WEEK | {"public_access": "closed"}], {}, "doubt"),
        ([OPEN, TV_WEEK | OPEN | {"embargo_days": "365"}], {}, "closed"),
        ([OPEN, {"title_code": "FPD", "MMSID": "9944", "public_access": "no"}], {}, "doubt"),
    ],
)
def test_nothing_opens_early_or_on_a_doubt(rows, more, expected):
    assert verdict(*rows, **more) == expected


def test_each_sip_of_a_day_is_an_item_of_its_own():
    kinds = ["parent_grouping__Bugle", "parent_grouping__Bugle-2", "parent_grouping_with_edition_ED2__Bugle"]
    kinds += ["supplement_grouping__ED1_TV_9922", "supplement_grouping__ED1_Homes_9933"]
    assert len(sips_by_identifier(issue_with({f"20210305_HBU_{kind}": {} for kind in kinds}))) == len(kinds)


@pytest.mark.slow
def test_no_hold_deletion_or_lost_ledger_keeps_an_issue_open(handover, monkeypatch, tmp_path):
    library, builder = handover.library, handover.builder
    library.titles(OPEN)
    handover.file([name for day in (5, 6, 7) for name in pages(1, day=f"2021030{day}")])
    assert handover.through()
    monkeypatch.setenv("STACKROOM_HOME", str(tmp_path / "another home"))
    for role in ("sorted", "ready", "review", "filed"):
        monkeypatch.setenv(f"STACKROOM_NEWSPAPERS__{role.upper()}", str(getattr(library, role)))
    stackroom("rebuild")
    builder.rebuild()
    (library.filed / "newspaper").delete_tree()
    stackroom("items", "hold", ISSUE, f"{builder.resources.parent.name}/ITEM000001_00003", "--reason", "x")
    stackroom("items", "delete", "newspapers/20210306/HBU", "--yes", "--reason", "x")
    for access in ("closed", "open"):
        library.titles({"public_access": access})
        handover.run()
        builder.poll()
        assert not builder.serving("Bugle")
