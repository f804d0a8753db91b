"""Several publishers in one settings file; setting one up; comparing a changed sheet; claims."""

import csv
from datetime import date
from pathlib import Path

import pytest

from tasks.common.dates import DateRange
from tasks.common.storage import locate
from tasks.newspapers.reports.arrivals import missed_days
from tests.support.commands import stackroom
from tests.support.deciding import decide, waiting
from tests.support.deliveries import two_publishers, zipped
from tests.support.docs import examples, transcript
from tests.support.library import names, page, pages, put, sips


def newspapers(*arguments, **expectations):
    return stackroom("newspapers", *arguments, "--json", **expectations)


@pytest.mark.slow
def test_one_run_serves_every_publisher_and_one_that_fails_stops_no_other():
    two_publishers()
    Path("bugle.csv").rename("away.csv")
    [failure] = newspapers("run", status=1).summary["failures"]
    assert (failure["subject"], len(sips(locate("ready")))) == ("the publisher bugle", 1)
    Path("away.csv").rename("bugle.csv")
    assert newspapers("run").counts["sips_made_ready"] == 1
    assert waiting() == {
        "bugle/20210306/HBU": "MISSING_SEQUENCE_FILES",
        "coast_news/20210306/VCN": "MISSING_SEQUENCE_FILES",
        "coast_news/unsorted/UNKNOWN-TITLE-CODE/UNKNOWN-DATE": "INVALID_PAGE_FILENAME",
    }
    assert newspapers("reconcile", "--publisher=Coast-News").counts["files"] == 3
    assert "--publisher with one of bugle, coast_news" in newspapers("claims", status=2).err
    assert "Did you mean bugle?" in newspapers("run", "--publisher=bugel", status=2).err
    assert newspapers("check").counts["rows"] == 2
    decide("accept-gap", "--all", item=None)
    for sip in sips(locate("ready")).values():
        (sip.folder / "done").write_bytes(b"")
    assert newspapers("file", "--move").counts["filed"] == 4
    newspapers("clean-ftp", "--from=2021-03-01", "--to=2021-03-31", "--yes")
    assert names(locate("ftp")) == ["coast/proof.pdf"]
    stackroom("rebuild")
    assert (newspapers("run").counts["sips_made_ready"], len(waiting())) == (0, 1)


def test_each_publishers_unsorted_files_are_its_own_and_a_shared_code_is_warned_of():
    two_publishers()
    put(locate("ftp/bugle"), "proof.pdf")
    newspapers("sort")
    newspapers("package", "--to=2021-03-05")
    assert [item.partition("/")[0] for item in waiting()] == ["bugle", "coast_news"]
    Path("coast.csv").write_text(Path("bugle.csv").read_text())
    assert "Both bugle and coast_news" in newspapers("check").findings("SHEET_WARNING")[0]["message"]


@pytest.mark.slow
def test_a_new_publisher_is_set_up_as_it_is_written():
    how_to = "how-to/add-a-publisher"
    put(
        locate("ftp/bugle"),
        [*(f"Harbour Bugle/2025-03-14/Page {number}.pdf" for number in (1, 2)), "proof.pdf"],
    )
    for words, shown in transcript(how_to):
        if words[2] == "check":
            Path("stackroom.toml").write_text(examples(how_to, "toml")[0])
            Path("bugle.csv").write_text(examples(how_to, "")[0])
            Path("new.csv").write_text(examples(how_to, "")[0].replace("|200|", "|100|"))
        printed = " ".join(stackroom(*words[1:]).out.split())
        assert [line for line in shown if " ".join(line.split()) not in printed] == [], printed
    assert [sip.dc("title") for sip in sips(locate("ready")).values()] == ["The Harbour Bugle"]
    assert "exists" in newspapers("names", "ftp/bugle", "--out=bugle.csv", status=2).err


def test_compare_tells_what_a_changed_sheet_or_scheme_would_have_done(library):
    library.titles({"section_codes": "ED1+TAB"}, {"title_code": "VCN"})
    library.deliver([*pages(1, 2, "N01"), page(1, "HBUTAB"), page(1, "VCNED1")])
    library.run("--move")

    def differences(*flags):
        found = newspapers(
            "compare", f"--spreadsheet={library.spreadsheet}", f"--ready={library.ready}", *flags
        )
        return " ".join(row["difference"] for row in found.summary["rows"])

    assert differences() == ""
    assert "would be misnamed" in differences("--naming=NZME")
    library.titles({"section_codes": "TAB+ED1", "title_parent": "Horn"}, {"title_code": "VCN"})
    assert ["Horn, not Bugle" in (said := differences()), "another order" in said, "VCN" in said] == [1, 1, 0]
    library.titles({"section_codes": "ED1+TAB", "ignore_sequence": "N", "supplement_title_codes": "VCN"})
    expected = (
        f"lose {page('N01')}",
        f"gain {page(1, 'VCNED1')}",
        "VCN_parent_grouping__Bugle would not be made",
    )
    assert [part for part in expected if part not in differences()] == []


@pytest.mark.slow
def test_claims_list_what_is_still_owed_and_name_no_folder_of_ours(library):
    for day in ("20210205", "20210212", "20210226"):
        library.deliver(page(1, day=day))
    library.deliver([*pages(1, 4), *pages(1, 3, day="20210312")])
    library.deliver(page(5), b"%PDF-1.4 broken %%EOF")
    library.deliver("=late 20210212.zip", zipped([page(2)])[:-9])
    library.run("--options=do_not_generate_processed_pdf_thumbnails_page")
    decide("accept-gap", item="newspapers/20210312/HBU")
    library.deliver(page(1, day="20210319"))
    flags = [f"--{name}={getattr(library, name)}" for name in ("ftp", "ready", "spreadsheet")]
    newspapers("claims", *flags, "--from=2021-02-01", "--to=2021-03-25", "--out=c.csv", "--letter=c.txt")
    rows = list(csv.DictReader(Path("c.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["date"][5:], row["problem"], row["file"]) for row in rows] == [
        ("02-19", "missing issue", ""),
        ("03-05", "damaged file", page(5)),
        ("03-05", "missing pages", ""),
        ("03-12", "missing pages", ""),
        ("02-12", "damaged file", "'=late 20210212.zip"),
    ]
    letter = Path("c.txt").read_text()
    assert ("Friday 5 March 2021: Pages 2 to 3 are missing" in letter, str(library.root) in letter) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("arrived", "stated", "missed"),
    [
        ("0301 0302 0304 0305 0308 0309 0310 0311 0312", [], "0303"),
        ("0122 0129 0205", [], "0212 0219 0226 0305 0312"),
        ("0105 0202", [], "0302"),
        ("0104 0118 0215 0301", [], "0201"),
        ("0305", [], ""),
        ("0305", [4], "0312"),
    ],
    ids=["new daily", "weekly that stops", "monthly", "fortnightly", "one issue", "weekday in the sheet"],
)
def test_an_issue_is_missed_only_on_a_day_when_it_was_due(arrived, stated, missed):
    days, due = ([date.fromisoformat(f"2021{day}") for day in text.split()] for text in (arrived, missed))
    assert missed_days(days, DateRange(date(2021, 1, 1), date(2021, 3, 14)), stated) == due
