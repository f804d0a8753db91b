"""A file that seems to belong to an issue holds it, and every file that a run leaves is named."""

import time

import pytest

from tests.support.deciding import ISSUE, decide, waiting
from tests.support.library import BUGLE, DAY, names, page, pages, pdf, put, sips

pytestmark = pytest.mark.slow

STRAYS = [
    f"HBUED1-{DAY}_004.pdf",
    f"HBU ED1 {DAY} p4.PDF",
    f"HBUED1{DAY}004.pdf",
    "HBUED1-2021-03-05-004.pdf",
    "HBUED1-05032021-004.pdf",
    "HBUED1-210305-004.pdf",
    "HBU 5 March 2021 p4.pdf",
    "HBUED1-05Mar2021-004.pdf",
    "HBUED1-5.3.2021-004.pdf",
    f"\uff28\uff22\uff35ED1-{DAY}-004.pdf",
    f"HBED1-{DAY}-004.pdf",
    f"Copy of {page(4)}",
    f"hbued1-{DAY}-004.pdf",
    f"HUBED1-{DAY}-004.pdf",
    f"HBUED1-{DAY}-004",
    f"HBUED1-{DAY}-004.pfd",
    f"HBUED1-{DAY}-004.pdf.md5",
    f"HBUED1_{DAY}_002.pdf",
    "HBUED1-2021305-004.pdf",
    *(page(4, day=day) for day in ("20520305", "20010305", "20200305", "20210503")),
]


@pytest.mark.parametrize("stray", STRAYS)
def test_a_stray_holds_its_issue_and_is_named(library, stray):
    library.deliver([*pages(1, 2, 3), stray])
    assert library.run("--dry-run").findings("STRAY_PAGE")
    result = library.run()
    assert (waiting()[ISSUE], sips(library.ready)) == ("STRAY_PAGE", {})
    assert stray in result.findings("STRAY_PAGE")[0]["message"]


def test_files_that_only_look_alike_hold_nothing(library):
    library.titles({}, {"title_code": "HUB", "title_parent": "Hub"})
    library.deliver([*pages(1, 2, 3), *pages(1, 2, 3, 4, block="HUBED1"), *pages(1, 2, 3, 4, day="20200305")])
    library.deliver([*pages(1, 2, 3, 4, day="20050305"), *pages(1, 2, 3, 4, block="HBVED1")])
    beside = [f"{page(1)}.md5", page(2).replace(".pdf", ".xml"), f"HBU-{DAY}.xml", "notes.txt"]
    litter = [f"._{page(1)}", f"__MACOSX/._{page(4)}", ".DS_Store", "Thumbs.db"]
    library.deliver([*beside, *litter])
    library.deliver(f"HBUED1_{DAY}_002.pdf", pdf(page(2)))
    result = library.run()
    assert (len(sips(library.ready)), ISSUE in waiting()) == (3, False)
    assert not any("._" in name for name in names(library.review))
    left = [one["subject"] for code in ("NOT_A_PAGE", "OUTSIDE_THE_DATES") for one in result.findings(code)]
    expected = [*beside, *litter, *pages(1, 2, 3, 4, day="20050305")]
    assert (sorted(left), result.counts["left_behind"]) == (
        sorted(str(library.ftp / name) for name in expected),
        12,
    )


def test_pages_that_an_earlier_run_took_are_not_left_behind(any_library):
    any_library.deliver(page(1))
    any_library.run()
    any_library.deliver(page(2))
    [left] = any_library.run("--from=2022-01-01").findings("OUTSIDE_THE_DATES")
    assert left["subject"].endswith(page(2))


@pytest.mark.parametrize("stray", [f"HBUED1-{DAY}-003", page(3, day="20520305")])
def test_sorting_tells_a_later_packaging_and_a_corrected_name_lets_the_issue_go(any_library, stray):
    library = any_library
    library.deliver([*pages(1, 2), stray])
    library.do("sort", "--move")
    assert library.do("package").findings("STRAY_PAGE")
    (library.ftp / stray).delete()
    library.deliver(page(3))
    library.run()
    assert (sips(library.ready)[BUGLE].order, waiting()) == (pages(1, 2, 3), {})


def test_a_stray_in_the_sorted_folder_holds_its_issue_until_it_is_taken_out(library):
    put(library.issue, [page(1), f"HBUED1-{DAY}-002"])
    assert library.do("package").findings("STRAY_PAGE")
    (library.issue / f"HBUED1-{DAY}-002").delete()
    assert library.do("package").counts["sips_made_ready"] == 1


@pytest.mark.parametrize(("decision", "count"), [(["leave-out"], 2), (["rename", f"--name={page(3)}"], 3)])
def test_settling_the_stray_lets_its_issue_go_at_once(library, decision, count):
    library.deliver([*pages(1, 2), stray := f"HBUED1-{DAY}_003.pdf"])
    library.run()
    decide(*decision, f"--file={stray}", item=f"newspapers/unsorted/{DAY}/HBU")
    assert (len(sips(library.ready)[BUGLE].order), waiting()) == (count, {})


def test_a_stray_that_comes_after_one_was_accepted_is_not_covered(library):
    library.deliver([*pages(1, 3), f"HBUED1-{DAY}-004"])
    library.run()
    decide("accept")
    library.deliver(f"HBUED1-{DAY}-005")
    library.run()
    decide("accept-gap")
    assert (waiting(), sips(library.ready)) == ({ISSUE: "STRAY_PAGE"}, {})


@pytest.mark.parametrize(
    "stray", [f"FPDED1-{DAY}-003.pdf.part", f"FPDED1 {DAY} 003.pdf", page(3, block="FPDED1", day="20520305")]
)
def test_a_stray_of_an_insert_holds_every_paper_that_carries_it(library, stray):
    library.titles(*({"title_code": code} for code in ("DOM", "PRS", "WAT")))
    library.deliver(page(1, block=f"{code}ED1") for code in ("DOM", "PRS", "WAT"))
    library.deliver([*pages(1, 2, block="FPDED1"), stray])
    library.run()
    assert (sips(library.ready), len(sips(library.review))) == ({}, 3)


@pytest.mark.parametrize("late", [page(2), f"{page(4)}.part", f"HBUED1-{DAY}-004"])
def test_nothing_is_decided_once_more_has_reached_the_ftp_folder(any_library, late):
    library = any_library
    library.deliver([*pages(1, 3), f"{page(1)}.md5"])
    library.run()
    time.sleep(1.1)  # S3 keeps times in seconds
    library.deliver([late, page(1, day="20210306")])
    assert f"{late} has come for it" in decide("accept-gap", status=1).out
    assert sips(library.ready) == {}
