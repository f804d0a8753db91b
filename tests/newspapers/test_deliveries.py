"""Deliveries as they come: whole issues in one PDF, zips, and a publisher's folder that is a link."""

import os
import random
import zipfile
from datetime import date, timedelta

import pytest

from tasks.common.storage import Write
from tasks.newspapers.sorting import zips
from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, decide, waiting
from tests.support.deliveries import whole_issue, zipped
from tests.support.library import BUGLE, DAY, names, page, pages, pdf, put, sips

WHOLE = "--naming={title}_{date:%Y-%m-%d}.pdf"
CLEAN = "clean-ftp", f"--from={DAY}", f"--to={DAY}", "--yes"
UNDRAWN = "--options=do_not_generate_processed_pdf_thumbnails_page"


def test_a_whole_issue_is_counted_and_checked_page_by_page(library):
    library.deliver("HBU_2021-03-05.pdf", whole_issue("a", None, "c", None))
    library.deliver("HBU_2021-03-06.pdf", whole_issue("d", "e", "d"))
    library.deliver("HBU_2021-03-07.pdf", whole_issue("f", "g")[:-300] + b"%%EOF\n")
    library.deliver("HBU_2021-03-08.pdf", whole_issue("a", None, "c", None))
    result = library.run(WHOLE, UNDRAWN)
    assert [row["pages"] for row in result.summary["rows"] if row["in"] == "ready"] == [4]
    assert "page 2, 4 of HBU_2021-03-05.pdf" in result.findings("BLANK_PAGE")[0]["message"]
    assert (
        "Page 3 of HBU_2021-03-06.pdf is a copy of its page 1" in result.findings("COPIED_PAGE")[0]["message"]
    )
    assert sorted(waiting().values()) == ["COPIED_ISSUE", "COPIED_PAGE", "INVALID_PDF"]


@pytest.mark.parametrize("first_run", ["--to=2021-03-04", "--to=2021-01-01"])
def test_a_short_whole_issue_is_held_whether_or_not_the_earlier_ones_are_on_record(library, first_run):
    for weeks, count in enumerate([3, 8, 8, 8, 8]):
        day = date(2021, 3, 5) - timedelta(weeks=weeks)
        library.deliver(f"HBU_{day}.pdf", whole_issue(*(f"{day} {number}" for number in range(count))))
    library.run(WHOLE, first_run, "--move")
    library.run(WHOLE, UNDRAWN, "--from=2021-03-05")
    assert waiting() == {ISSUE: "UNUSUALLY_SHORT"}


def test_a_blank_whole_issue_is_held(library):
    library.deliver("HBU_2021-03-05.pdf", whole_issue(None, None))
    library.run(WHOLE, UNDRAWN)
    assert waiting() == {ISSUE: "NOT_A_WHOLE_ISSUE"}


@pytest.mark.parametrize("flags", [(), ("--move",)])
def test_a_whole_issue_with_a_single_page_beside_it_waits_until_one_is_left_out(library, flags):
    naming, loose = "--naming={title}_{date}[_{page}].pdf", f"HBU_{DAY}_2.pdf"
    library.deliver(f"HBU_{DAY}.pdf", whole_issue("a", "b"))
    library.deliver(loose)
    library.run(naming, UNDRAWN, *flags)
    assert waiting() == {ISSUE: "NOT_A_WHOLE_ISSUE"}
    decide("leave-out", f"--file={loose}")
    assert sips(library.ready)[BUGLE].order == [f"HBU_{DAY}.pdf"]


def test_one_issue_number_does_not_go_out_under_two_dates(library):
    naming = "--naming={title}-{issue}-{year}-{date}-{page}.pdf"
    library.deliver([f"HBU-10-2021-{DAY}-1.pdf", "HBU-11-2021-20210312-1.pdf"])
    library.deliver("HBU-11-2021-20210313-2.pdf")
    library.run(naming, UNDRAWN)
    library.deliver("HBU-10-2021-20210308-1.pdf")
    library.run(naming, UNDRAWN)
    assert list(sips(library.ready)) == [BUGLE]
    assert {waiting()[f"newspapers/202103{day}/HBU"] for day in ("08", "12")} == {"ISSUE_NUMBER_IN_DOUBT"}


def test_a_number_that_names_merely_repeat_holds_nothing(library):
    library.deliver([f"HBU-300-{DAY}-1.pdf", "HBU-300-20210306-1.pdf"])
    assert library.run("--naming={title}-{issue}-{date}-{page}.pdf").counts["sips_made_ready"] == 2


@pytest.mark.parametrize(
    ("path", "is_held"),
    [
        ("HBU_05-03-2021.zip/p3.pdf", True),
        ("hbu/5 March 2021/late/back.pdf", True),
        ("2021/03/05/HBU p3.pdf", True),
        ("HBU/20210305 p3.pdf", True),
        ("HBU 2021-03-05.zip/p3.tif", True),
        ("HBU 2021-03-05.zip/p2.tif", False),
        ("HBU 2021-03-05/ad_300.jpg", False),
        ("HBU 2021-03-06/p3.pdf", False),
    ],
)
def test_a_file_whose_folder_or_zip_names_the_issue_holds_it(library, path, is_held):
    archive, is_zipped, inside = path.partition(".zip/")
    library.deliver(pages(1, 2))
    library.deliver(*((f"{archive}.zip", zipped([inside])) if is_zipped else (path,)))
    library.run("--move", UNDRAWN)
    assert waiting().get(ISSUE) == ("STRAY_PAGE" if is_held else None)


def test_a_zip_is_packaged_accounted_for_and_goes_only_when_all_of_it_has_copies(any_library):
    library, kept = any_library, {page(3): pdf(page(3)), "readme.txt": b"Hello"}
    library.deliver("a.ZIP", zipped([f"out\\{page(1)}", f"./{page(2)}", "__MACOSX/._x.pdf", "empty/"]))
    library.deliver("b.zip", zipped(kept, zipfile.ZIP_STORED))
    assert library.run("--dry-run").counts["sips_made_ready"] == 1
    library.run()
    assert (sips(library.ready)[BUGLE].order, library.run().counts["transferred"]) == (pages(1, 2, 3), 0)
    counts = library.do("reconcile").counts
    assert (counts["files"], counts["packaged"], counts["ignored"]) == (4, 3, 1)
    assert len(library.do(*CLEAN).findings("ZIP_KEPT")) == 1
    assert names(library.ftp) == ["b.zip"]
    library.deliver("c.zip", zipped(pages(1, 2, day="20210306")))
    library.run("--move")
    assert (names(library.ftp), len(sips(library.ready))) == (["b.zip"], 2)


def test_a_zip_goes_though_a_later_one_supersedes_its_broken_page(library):
    library.deliver("a.zip", zipped({page(1): b"broken"}))
    library.deliver("b.zip", zipped([page(1)]))
    library.run("--move")
    assert (names(library.ftp), names(library.review)) == ([], [f"SUPERSEDED/{DAY}/HBU/{page(1)}"])


def test_no_damage_to_a_zip_gives_other_bytes_or_another_error(disk):
    chance, sound, refused = random.Random(20), zipped(pages(1, 2)), 0
    for number in range(200):
        data = bytearray(sound)
        data[chance.choice([chance.randrange(len(data)), -chance.randint(1, 170)])] ^= 1 << chance.randrange(
            8
        )
        (disk / f"{number}.zip").write_bytes(bytes(data), Write.STAGE)
        try:
            read = {file.location.read_bytes() for file in zips.files_in((disk / f"{number}.zip").stat())}
        except zips.BadZipError:
            refused += 1
        else:
            assert read == set(map(pdf, pages(1, 2))), number
    assert refused > 100


def test_a_zip_stands_for_a_folder_of_its_name_or_for_nothing(library):
    library.deliver("HBU/2021-03-05.zip", zipped(["Page 1.pdf"]))
    library.deliver("HBU/2021-03-05/rest.zip", zipped(["Page 2.pdf"]))
    library.run("--naming={title}/{date:%Y-%m-%d}/Page {page}.pdf")
    assert len(sips(library.ready)[BUGLE].order) == 2


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("rest.zip", zipped([f"../../{page(3)}"]), "leads out of it"),
        ("rest.zip", zipped([f"/{page(3)}"]), "leads out of it"),
        ("rest.zip", zipped(pages(3, 4, 5)), "over 2 entries"),
        ("rest.zip", zipped({page(3): bytes(1 << 20)}), "100 times its size"),
        ("rest.zip", zipped([page(3)])[:-30], "not a whole zip"),
        ("rest.zip", zipped({"inner.zip": b""}), "itself a zip"),
        ("rest.zip", zipped([page(3)], zipfile.ZIP_BZIP2), "other than deflate"),
        ("rest.zip", zipped([page(3)], zipfile.ZIP_STORED).replace(b"Catalog", b"Catalox"), "Bad CRC"),
        ("rest.zip.part", zipped([page(3)]), "has not finished"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_holds_the_issue_and_is_never_deleted(library, monkeypatch, name, content, why):
    monkeypatch.setattr(zips, "MOST_ENTRIES", 2)
    monkeypatch.setattr(zips, "_ANY_RATIO_UP_TO", 0)
    library.deliver(pages(1, 2))
    library.deliver(name, content)
    assert why in library.run("--move", UNDRAWN).findings("BAD_ZIP")[0]["message"]
    assert (waiting(), library.do("reconcile").counts["ignored"]) == ({ISSUE: "STRAY_PAGE"}, 1)
    library.do(*CLEAN)
    assert (names(library.ftp), library.root.walk(lambda file: file == page(3))) == ([name], [])
    library.deliver("rest.zip", zipped([page(3)]))
    (library.ftp / "rest.zip.part").delete()
    library.run("--move")
    assert (sips(library.ready)[BUGLE].order, names(library.ftp)) == (pages(1, 2, 3), [])


def test_a_refused_zip_holds_only_the_issues_that_it_names(library):
    library.deliver([page(1), page(1, day="20210306")])
    library.deliver("logos.zip", zipped(["../logo.pdf", page(2)]))
    library.run(UNDRAWN)
    assert (waiting(), len(sips(library.ready))) == ({ISSUE: "STRAY_PAGE"}, 1)
    flags = *library.flags("ftp", "ready", "spreadsheet"), f"--from={DAY}", f"--to={DAY}", "--json"
    [claim] = stackroom("newspapers", "claims", *flags).summary["rows"]
    assert (claim["date"], claim["title_code"], claim["file"]) == ("2021-03-05", "HBU", "logos.zip")


def test_a_publishers_folder_that_is_a_link_is_read_and_never_emptied(library):
    for name, files in (("theirs", pages(1, 2)), ("private", ["letter.pdf"])):
        put(library.root / name, files)
        os.symlink(str(library.root / name), str(library.ftp / name))
    os.symlink(str(library.root), str(library.ftp / "up"))
    assert len(library.run("--move").findings("LINK_NOT_FOLLOWED")) == 2
    assert (sips(library.ready)[BUGLE].order, library.review.walk()) == (pages(1, 2), [])
    counts = library.do("reconcile").counts
    assert (counts["packaged"], counts["ignored"]) == (2, 2)
    library.do(*CLEAN, "--even-without-copy")
    assert names(library.root / "theirs") == pages(1, 2)
