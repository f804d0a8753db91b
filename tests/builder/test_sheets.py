"""Batches that a metadata sheet describes, from the inbound folder to the web."""

import hashlib
import io
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tasks.builder.intake import moving
from tasks.builder.intake.sheets.register import Register
from tasks.common.formats.tables import workbook_bytes
from tasks.common.storage import locate
from tests.support.builder import ONE, BuilderLibrary, codes, contents, jpeg, tiff, values
from tests.support.commands import stackroom
from tests.support.docs import doc
from tests.support.replicas import Replicas, lose_everything

FIRST, SECOND, THIRD = "ITEM000001_00001", "ITEM000002_00001", "ITEM000003_00001"
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def without_ocr(builder):
    builder.configure(ocr=False)


def send(builder, *lines, files={}, batch="batch"):  # noqa: B006
    """Deliver a sheet with these lines, and a different picture under each name that is given a number."""
    data = {name: jpeg(one) if isinstance(one, int) else one for name, one in files.items()}
    for name, content in {**data, "metadata.csv": "\n".join(lines).encode()}.items():
        (builder.inbound / f"{batch}/{name}".lstrip("/")).write_bytes(content)


def load(builder, *lines, **others):
    send(builder, *lines, **others)
    return builder.poll()


def results(result):
    return {row["package"]: row["result"] for row in result.summary["rows"]}


def subjects(result, code):
    found = result.summary["findings"] + result.summary["failures"]
    return sorted(one["subject"] for one in found if one["code"] == code)


def titles(builder):
    listed = builder.run("list", "--rows").out
    return {one["id"]: one["title"] for one in json.loads(listed)}


def test_rows_become_items_and_the_sheet_is_kept_and_never_served(builder):
    result = load(
        builder,
        "Folder,Title,Creator,Date,Subjects,Language,Collection,Identifier,Donor's address",
        'box1,Harbour log,"Gull, Ann",ca. 1900,Ships; Fog,de,Maps & charts; Irish letters,MS 1,Secret St',
        "back; front,Postcard,,3 April 1950,,,,,",
        files={"box1/2.jpg": 1, "box1/10.jpg": 2, "front.jpg": 3, "back.jpg": 4},
    )
    assert results(result) == {FIRST: "loaded", SECOND: "loaded"}
    assert codes(result) == ["UNKNOWN_COLUMNS"]
    shown = builder.show(FIRST)
    assert [shown[name] for name in ("pages", "online", "identifier", "row")] == [2, True, "MS 1", 2]
    assert shown["aggregations"] == ["MAPS-AND-CHARTS", "C-IRISH-LETTERS"]
    assert all(text in builder.page(FIRST) for text in ("Gull, Ann", "ca. 1900", "Fog", "Irish letters"))
    assert values(builder.mets(SECOND), "//mods:dateIssued/text()") == ["1950-04-03"]
    assert builder.serving("Secret St") == []
    assert contents(builder.inbound) == {}
    assert [name.rpartition("/")[2] for name in contents(builder.archive / "sheets")] == ["metadata.csv"]


def test_named_files_are_pages_in_the_order_of_their_cell(builder):
    load(builder, "file,title", "front.jpg; back.jpg,Card", files={"front.jpg": 3, "back.jpg": 4}, batch="")
    mets = builder.mets(FIRST)
    first = values(mets, "//METS:div[@LABEL='Page 1']/METS:fptr/@FILEID")[0]
    assert values(mets, f"//METS:file[@ID='{first}']/METS:FLocat/@xlink:href") == ["front.jpg"]


def test_issues_of_a_serial_share_a_bibid_and_a_later_row_opens_one(builder):
    header = "folder,title,date,identifier,serial,type,access,collection,language"
    row = "{0},Gazette,1900-01-0{0},GAZ-190001{0},Gazette,newspaper,{1},Newspapers,English".format
    load(builder, header, row(1, "closed"), files={"1/1.jpg": 1})
    load(builder, header, row(2, "closed"), files={"2/1.jpg": 2}, batch="later")
    second = "ITEM000001_00002"
    assert [builder.show(second)[name] for name in ("type", "access")] == ["Newspaper", "private"]
    builder.run("set", FIRST, "--visibility=private")

    result = load(builder, header, row(1, "open"), row(2, "open"))
    assert (subjects(result, "ACCESS_WIDENED"), subjects(result, "CATALOGUE_WINS")) == ([second], [FIRST])
    assert [builder.show(item)["online"] for item in (FIRST, second)] == [False, True]


def test_a_sheet_that_comes_again_changes_only_what_was_corrected(builder):
    files = {"a/1.tif": tiff(1), "b.jpg": 2}
    load(builder, "folder,title,collection", "a,Log,Maps", "b,Chart,Maps", files=files)
    builder.run("set", FIRST, "--add=STAFF")
    builder.poll()
    before = contents(builder.resources / "IT"), set(builder.archive.folders())
    again = load(builder, "folder,title,collection", "b.jpg,Chart,Maps", "A,Log,Maps", files=files, batch="x")
    assert results(again) == {FIRST: "unchanged", SECOND: "unchanged"}
    assert (contents(builder.resources / "IT"), set(builder.archive.folders())) == before
    assert contents(builder.inbound) == contents(builder.processing) == {}

    alone = load(builder, "folder,title,collection", "b,Chart,Maps", "a,Keeper's diary,Diaries")
    assert results(alone) == {FIRST: "loaded", SECOND: "unchanged"}
    shown = builder.show(FIRST)
    assert (shown["title"], shown["pages"], shown["aggregations"]) == (
        "Keeper's diary",
        1,
        ["STAFF", "DIARIES"],
    )


def test_a_folder_with_one_new_page_loses_none(builder):
    load(builder, "folder,title", "a,Harbour log", files={"a/1.jpg": 1, "a/3.jpg": 3})
    result = load(builder, "folder,title", "a,Harbour log", files={"a/2.jpg": 2})
    assert codes(result) == ["PAGES_KEPT"]
    mets = builder.mets(FIRST)
    last = values(mets, "//METS:div[@LABEL='Page 3']/METS:fptr/@FILEID")[0]
    assert values(mets, f"//METS:file[@ID='{last}']/METS:FLocat/@xlink:href") == ["3.jpg"]


def test_a_folder_that_comes_again_without_a_page_waits_for_a_person(builder):
    sheet, pages = ("folder,title", "a,Harbour log"), {f"a/{n}.tif": tiff(n) for n in (1, 2, 3)}
    load(builder, *sheet, files=pages)
    second = {"a/2.tif": pages.pop("a/2.tif")}
    assert "PAGE_LEFT_OUT" in codes(load(builder, *sheet, files=pages))
    load(builder, "folder,title,subjects", "a,Harbour log,Ships")
    assert not builder.show(FIRST)["online"]
    load(builder, *sheet, files=second)
    assert builder.show(FIRST)["online"]

    load(builder, *sheet, files=pages)
    builder.run("set", FIRST, "--withdraw-page=2")
    assert results(load(builder, *sheet, files=pages)) == {FIRST: "unchanged"}
    assert [name in builder.served(FIRST) for name in ("1.jpg", "2.jpg")] == [True, False]


def test_each_page_of_a_tiff_that_was_left_out_waits(builder):
    pages = [Image.new("L", (60, 80), shade) for shade in (90, 200)]
    pages[0].save(both := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
    for files in ({"a/2.tif": both.getvalue()}, {}):
        result = load(builder, "folder,title", "a,Log", files={"a/1.jpg": 1, **files})
    assert len(subjects(result, "PAGE_LEFT_OUT")) == 2
    builder.run("set", FIRST, "--withdraw-page=2")
    assert not builder.show(FIRST)["online"]
    builder.run("set", FIRST, "--accept=PAGE_LEFT_OUT")
    assert builder.show(FIRST)["online"]


def test_a_row_drops_or_moves_a_page_only_with_its_files(builder):
    header, files = "file,title,identifier", {"a.jpg": 1, "b.jpg": 2}
    load(builder, header, "a; b,Card,CARD-1", files=files)
    load(builder, header, "a; b,Postcard,CARD-1")
    for cell in ("a", "b; a"):
        assert codes(load(builder, header, f"{cell},Postcard,CARD-1")) == ["ROW_FILES_MISSING"]
    assert results(load(builder, header, "b; a,Postcard,CARD-1", files=files)) == {FIRST: "loaded"}


def test_a_sheet_alone_is_a_correction_only_if_more_than_a_name_agrees(builder):
    header = "folder,title,creator,access"
    rows = ["a,Letters,,closed", "b,Minutes 1950,Council,open", "c,Harbour log,,open"]
    load(builder, header, *rows, files={"a/1.jpg": 1, "b/1.jpg": 2, "c/1.jpg": 3})
    for unrelated in (
        ["a,Wills,,closed"],
        ["b,Minutes 1951,Council,open"],
        ["b,Rate book,Council,open"],
        ["a,Letters,,closed", "c,Wills,,open"],
        ["a,Letters,,open", "z,Deeds,,open"],
        ["a,Wills,,open", rows[2]],
    ):
        send(builder, header, *unrelated)
        shown = builder.run("check", builder.inbound / "batch", status=1)
        assert "ROW_IN_DOUBT" in codes(shown), unrelated
    assert results(load(builder, header, "c,Harbor log,,open")) == {THIRD: "loaded"}
    assert "ROW_IN_DOUBT" in codes(load(builder, header, "c,Private diary,,closed"))
    assert (titles(builder)[THIRD], builder.mentions(THIRD)) == ("Harbor log", [])


def test_a_sheet_closes_an_item_before_its_batch_has_settled(builder):
    header = "file,title,access"
    load(builder, header, "a,Log,open", "b,Chart,closed", files={"a.jpg": 1, "b.jpg": 2})
    builder.configure(update_settle_seconds=0)
    send(builder, header, "a,Log,closed", "b,Chart,open")
    for _ in range(2):
        assert builder.run("poll", "--settle=3600").counts["waiting"] == 1
    assert builder.mentions(FIRST) == builder.mentions(SECOND) == []
    load(builder, header, "a,Log,open", "b,Chart,open")
    assert [builder.show(item)["online"] for item in (FIRST, SECOND)] == [True, True]


@pytest.mark.parametrize("header", ["folder,title", "identifier,title"])
def test_an_unrelated_batch_with_the_same_names_is_held(builder, header):
    send(builder, header, "1,Harbour log", files={"1/1.jpg": 1})
    result = load(builder, header, "1,Parish register", files={"1/1.jpg": 2}, batch="other")
    assert subjects(result, "ROW_IN_DOUBT") == ["other/metadata.csv, row 2"]
    assert titles(builder) == {FIRST: "Harbour log"}

    load(builder, "folder,title,identifier", "1,Parish register,P-1", batch="other")
    assert titles(builder) == {FIRST: "Harbour log", SECOND: "Parish register"}
    load(builder, "folder,title,bibid", f"1,New scans,{FIRST}", files={"1/1.jpg": 3})
    assert titles(builder) == {FIRST: "New scans", SECOND: "Parish register"}


def test_an_unrelated_sheet_that_comes_before_its_files_renames_nothing(builder):
    load(builder, "folder,title", "box1,Harbour log", files={"box1/1.jpg": 1})
    result = load(builder, "folder,title,access", "box1,Parish register,closed", "box2,Wills,open", batch="b")
    assert codes(result) == ["ROW_FILES_MISSING", "ROW_IN_DOUBT", "STILL_ONLINE"]
    assert titles(builder) == {FIRST: "Harbour log"}


def test_access_that_cannot_be_read_closes_until_a_row_mends_it(builder):
    header, files = "file,title,access,embargo,rights", {f"{name}.jpg": at for at, name in enumerate("abcd")}
    rows = ["a,A,opne,,", "b,B,,,", "c,C,open,2099-01-01,", "d,D,open,,Staff only"]
    result = load(builder, header, *rows, files=files)
    assert subjects(result, "ACCESS_UNCLEAR") == [
        f"{FIRST}/batch/metadata.csv, row 2",
        f"{SECOND}/batch/metadata.csv, row 3",
    ]
    assert [one["access"] for one in json.loads(builder.run("list").out)] == [
        "private",
        "private",
        "embargoed",
        "withheld",
    ]

    load(builder, "file,title,date", "a,A,1900")
    assert not builder.mentions(FIRST)
    load(builder, header, "a,A,open,,", "c,C,open,,", "d,D,open,,")
    assert [one["access"] for one in json.loads(builder.run("list").out)] == [
        "public",
        "private",
        "public",
        "withheld",
    ]

    load(builder, header, "a,A,open,,", "a,A,closed,,")
    assert not builder.mentions(FIRST), "a row with a fault still closes"


def test_bad_rows_and_unnamed_files_stay_and_undo_no_later_correction(builder):
    builder.with_rules(new_item_prefix="NEW", sheet_prefix="ITEM")
    rows = ["a,Good", "gone,Missing", "../up,Outside", "b,Whole", "b/part,Part", "c,"]
    files = {"a/1.jpg": 1, "b/1.jpg": 2, "b/part/1.jpg": 3, "c/1.jpg": 4, "private/1.jpg": 5}
    result = load(builder, "folder,title", *rows, files=files)
    numbers = {code: [one[-1] for one in subjects(result, code)] for code in codes(result)}
    assert numbers == {
        "ROW_FILES_MISSING": ["3"],
        "BAD_ROW": ["4", "7"],
        "ROWS_OVERLAP": ["5", "6"],
        "NOT_IN_SHEET": ["e"],
    }
    assert set(contents(builder.inbound / "batch")) == {*files, "metadata.csv"} - {"a/1.jpg"}

    load(builder, "folder,title,bibid", f"a,Good and corrected,{FIRST}", batch="later")
    load(builder, "folder,title", "a,Good", "b,Whole", "c,Named")
    assert titles(builder) == {FIRST: "Good and corrected", SECOND: "Whole", THIRD: "Named"}
    assert set(contents(builder.inbound / "batch")) == {"metadata.csv", "private/1.jpg"}


def test_an_unreadable_sheet_holds_its_folders_but_no_mets_package(builder):
    builder.with_rules(new_item_prefix="NEW")
    builder.deliver(files={"1.jpg": jpeg(), "metadata.csv": b"folder,title\nx,y"}, folder=f"batch/{ONE}")
    send(builder, "folder,title", "a,Log", files={"a/1.jpg": 1})
    checked = stackroom("builder", "check", builder.inbound).out
    assert "ready to deliver" in checked
    assert "a new item" in checked
    result = load(builder, "what,ever", "a,b")
    assert codes(result) == ["SHEET_UNREADABLE"]
    assert results(result) == {ONE: "loaded", "batch": "left in inbound"}
    assert "metadata.csv" in builder.served()


def test_a_row_that_closes_a_mets_package_holds_it(builder):
    builder.deliver(folder=f"batch/{ONE}")
    assert codes(load(builder, "folder,title,access", f"{ONE},A title,closed")) == ["BAD_ROW"]
    assert not builder.mentions(ONE)


def test_a_refused_row_is_mended_and_retried_with_its_newest_access(builder):
    result = load(builder, "folder,title,access", "a,Log,open", files={"a/1.tif": tiff()[:300]})
    assert results(result) == {FIRST: "refused"}
    load(builder, "folder,title,access", "a,Log,closed")
    (builder.failures / f"{FIRST}/1.tif").write_bytes(tiff())
    builder.run("retry", FIRST)
    assert results(builder.poll()) == {FIRST: "loaded"}
    assert builder.show(FIRST)["access"] == "private"


def test_a_bag_around_a_batch_is_verified(builder):
    sheet = b"folder,title\na,Log\nb,Chart\nc,Card"
    files = {
        "data/metadata.csv": sheet,
        "data/a/1.jpg": jpeg(1),
        "data/b.jpg": jpeg(2),
        "data/c.jpg": jpeg(3),
    }
    manifest = "".join(f"{hashlib.md5(data).hexdigest()}  {name}\n" for name, data in files.items())
    tags = {"bagit.txt": b"BagIt-Version: 0.97\nTag-File-Character-Encoding: UTF-8\n"}
    builder.send("bag", files | tags | {"manifest-md5.txt": manifest.encode(), "data/b.jpg": jpeg(9)})
    checked = stackroom("builder", "check", builder.inbound / "bag", "--json", status=1)
    assert codes(checked) == ["CHECKSUM_DIFFERS"]
    result = builder.poll()
    assert results(result) == {FIRST: "loaded", SECOND: "refused", THIRD: "loaded"}
    assert "CHECKSUM_DIFFERS" in codes(result)


def test_a_batch_waits_as_a_whole(builder):
    send(builder, "folder,title", "a,Log", files={"a/1.jpg": 1})
    assert builder.run("poll", "--settle=0.01").counts["waiting"] == 1
    builder.send("batch", {"a/2.jpg": jpeg(2)})
    assert builder.run("poll", "--settle=0.01").counts["waiting"] == 1
    assert builder.run("poll", "--settle=0.01").counts["loaded"] == 1


@pytest.mark.parametrize(
    ("owner", "step"), [(Register, "note_package"), (moving, "_move_all"), (moving.Mover, "move_files")]
)
def test_an_interrupted_poll_gives_the_same_bibids(builder, monkeypatch, owner, step):
    def interrupt(*_):
        raise OSError("interrupted")

    send(builder, "folder,title", "a,Log", "b,Chart", files={"a/1.jpg": 1, "b/1.jpg": 2})
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, interrupt)
        builder.poll(status=1)
    builder.poll()
    assert [builder.history(item).count(("loaded", "success")) for item in (FIRST, SECOND)] == [1, 1]
    assert titles(builder) == {FIRST: "Log", SECOND: "Chart"}
    assert contents(builder.inbound) == {}


def test_bibids_and_what_a_row_may_open_outlast_the_ledger_and_the_register(builder):
    load(builder, "folder,title,access", "a,Log,closed", "b,Chart,closed", files={"a.jpg": 1, "b.jpg": 2})
    builder.run("set", SECOND, "--visibility=private")
    shutil.rmtree(Path(os.environ["STACKROOM_HOME"]))
    (builder.resources / ".stackroom/rows.json").delete()
    builder.rebuild()
    load(builder, "folder,title,access", "c,Card,open", "b,Chart,open", "a,Log,open", files={"c.jpg": 3})
    assert titles(builder) == {FIRST: "Log", SECOND: "Chart", THIRD: "Card"}
    assert [builder.show(item)["online"] for item in (FIRST, SECOND)] == [True, False]


def test_a_template_is_filled_in_checked_and_never_replaced(builder):
    files = {
        "=1+1/1.jpg": jpeg(1),
        "1950/03/1.jpg": jpeg(2),
        "7.jpg": jpeg(3),
        "7.txt": b"Words",
        "Thumbs.db": b"",
    }
    builder.send("batch", files)
    folder = builder.inbound / "batch"
    stackroom("builder", "template", folder, "--csv")
    lines = (folder / "metadata.csv").read_bytes().decode("utf-8-sig").splitlines()
    paths = [line.partition(",")[0] for line in lines[1:]]
    assert paths == ["./7", "./1950/03", "./=1+1"]
    stackroom("builder", "template", folder, status=2)
    assert codes(stackroom("builder", "check", folder, "--json", status=1)) == ["ACCESS_UNCLEAR", "BAD_ROW"]

    (folder / "metadata.csv").delete()
    rows = [lines[0].split(","), *([path, "A title", "open"] for path in paths)]
    builder.send("batch", {"Metadata.XLSX": workbook_bytes(rows), "~$Metadata.XLSX": b"lock"})
    checked = stackroom("builder", "check", folder, "--json").summary["rows"]
    assert [(row["files"], row["access"], row["result"]) for row in checked] == [
        (count, "open", "a new item") for count in (2, 1, 1)
    ]
    assert builder.poll().counts["loaded"] == 3
    builder.send("again", {"metadata.xlsx": workbook_bytes(rows)})
    assert builder.run("check", builder.inbound / "again").summary["rows"][0]["result"] == f"updates {FIRST}"


@pytest.mark.parametrize("files", [{}, {"box1/1.jpg": 2}])
def test_a_doubt_does_not_lapse_once_the_other_rows_have_loaded(builder, files):
    load(builder, "folder,title", "box1,Letters", files={"box1/1.jpg": 1})
    row = "box1,Letters" if files else "box1,Wills"
    send(builder, "folder,title", row, "box9,Deeds", files={"box9/1.jpg": 9, **files}, batch="b")
    for _ in range(2):
        assert codes(builder.poll()) == ["ROW_IN_DOUBT"]
    assert (titles(builder)[FIRST], builder.read("1.jpg", FIRST)) == ("Letters", jpeg(1))


def test_a_later_version_of_a_sheet_may_change_a_row_beyond_recognition(builder):
    header = "file,title,identifier"
    load(builder, header, "a,Log,1", "b,Chart,2", "c,Card,3", files={"a.jpg": 1, "b.jpg": 2, "c.jpg": 3})
    result = load(
        builder, header, "c,Card,30", "b,Chart,2", "a,Diary,1", "d,New,4", files={"d.jpg": 4}, batch="x"
    )
    assert (codes(result), titles(builder)[FIRST], builder.show(THIRD)["identifier"]) == ([], "Diary", "30")


def test_a_poll_takes_no_more_rows_than_it_may(builder):
    send(builder, "file,title", "a,Log", "b,Chart", files={"a.jpg": 1, "b.jpg": 2})
    assert [results(builder.poll("--most=1")) for _ in range(2)] == [{FIRST: "loaded"}, {SECOND: "loaded"}]


def test_a_batch_on_s3_loads_and_comes_again(s3, monkeypatch):
    builder = BuilderLibrary(s3, monkeypatch)
    for result in ("loaded", "unchanged"):
        assert results(load(builder, "folder,title", "a,Log", files={"a/1.tif": tiff()})) == {FIRST: result}
        assert contents(builder.inbound) == contents(builder.processing) == {}
    assert results(load(builder, "folder,title,access", "a,Log,closed")) == {FIRST: "loaded"}
    assert not builder.mentions(FIRST)


def test_the_sheet_of_the_manual_loads_and_names_no_closed_collection(builder):
    sheet = re.search("```csv\n(.*?)```", doc("how-to/load-scans-with-a-spreadsheet"), re.DOTALL)[1]
    result = load(
        builder, sheet, files={"log/1.tif": tiff(1), "letters/1.tif": tiff(2), "chart.tif": tiff(3)}
    )
    assert (codes(result), result.counts["loaded"]) == ([], 3)
    builder.run("start-of-day")
    assert builder.serving("Maps &amp; charts")
    assert builder.serving("Irish") == builder.serving("irish") == []


def test_a_row_finds_its_item_after_a_restore_from_a_replica(builder, disk, tmp_path_factory, monkeypatch):
    replica = Replicas(monkeypatch, locate(tmp_path_factory.mktemp("elsewhere")) / "second")
    load(builder, "file,title,access", "a,Log,closed", files={"a.jpg": 1})
    replica.run("copy")
    lose_everything(disk)
    replica.run("restore", "--all")
    load(builder, "file,title,access", "b,Chart,open", "a,Log,open", files={"b.jpg": 2})
    assert titles(builder) == {FIRST: "Log", SECOND: "Chart"}
    assert builder.show(FIRST)["online"]
