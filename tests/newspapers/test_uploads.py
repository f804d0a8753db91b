"""Half an upload is not packaged, and one that has just finished is."""

import itertools
import time
from unittest.mock import Mock

import pytest

from tasks.newspapers.packaging import survey
from tasks.newspapers.sorting import ftp_listing, uploads
from tests.support.commands import is_killed_at
from tests.support.deciding import ISSUE, decide, waiting
from tests.support.library import BUGLE, page, pages, pdf, put, sips

LONG_AGO = 1_600_000_000 * 10**9
NEXT = "20210306"


@pytest.mark.parametrize("command", ["run", "backlog", "package"])
def test_an_issue_that_is_growing_waits_and_one_that_has_just_come_does_not(library, monkeypatch, command):
    is_sorted = command == "package"
    folder = library.issue if is_sorted else library.ftp
    put(library.sorted / f"{NEXT}/HBU" if is_sorted else library.ftp, page(1, day=NEXT))
    put(folder, page(1), modified=LONG_AGO)
    # The run finds the delivery new however slow it is, and a whole page comes each time that it watches.
    monkeypatch.delenv("STACKROOM_NEWSPAPERS__WATCH_SECONDS")
    numbers = itertools.count(2)
    clock = Mock(wraps=time, sleep=lambda _: put(folder, page(next(numbers)), modified=LONG_AGO))
    for module in (ftp_listing, survey):
        monkeypatch.setattr(module, "time", clock)
        monkeypatch.setattr(module, "seconds_since", lambda _: 0)
    assert library.do(command).findings("STILL_ARRIVING")
    assert ([NEXT in path for path in sips(library.ready)], waiting()) == ([True], {})


def test_settle_goes_by_change_time_but_not_for_what_sorting_copied(library):
    library.deliver(pages(1, 2), modified=LONG_AGO)
    assert library.run("--settle=600").counts["transferred"] == 0
    library.do("sort")
    put(library.sorted / f"{NEXT}/HBU", page(1, day=NEXT), modified=LONG_AGO)
    library.do("package", "--settle=600")
    assert list(sips(library.ready)) == [BUGLE]


@pytest.mark.parametrize("name", [".{}.Xy12Ab", "{}.part", "{}.filepart", ".in.{}.", ".~tmp~/{}"])
def test_a_temporary_name_holds_its_issue_until_the_upload_ends(library, name):
    library.deliver([*pages(1, 2), name.format(page(3))])
    library.run("--move")
    assert (waiting(), sips(library.ready)) == ({ISSUE: "UPLOAD_UNFINISHED"}, {})
    assert (library.ftp / name.format(page(3))).rename_to(library.ftp / page(3))
    library.run("--move")
    assert (waiting(), sips(library.ready)[BUGLE].order) == ({}, pages(1, 2, 3))


def test_an_upload_whose_name_says_nothing_holds_the_newest_issue(library):
    library.deliver([*pages(1, 2), ".pureftpd-upload.5f3a1c.15.2b.9e"])
    assert library.run().findings("STILL_ARRIVING")
    assert sips(library.ready) == {}


def test_what_a_failed_try_left_does_not_hold_an_issue_that_has_the_page(library):
    library.deliver(f"{page(2)}.part", modified=LONG_AGO)
    library.deliver(pages(1, 2))
    assert library.run().counts["sips_made_ready"] == 1


def test_an_open_page_holds_its_issue_in_a_later_packaging_and_goes_to_review_once_stalled(
    library, monkeypatch
):
    library.deliver(pages(1, 2))
    with open(str(library.ftp / page(3)), "wb") as upload:
        upload.write(pdf()[:500])
        library.do("sort")
        assert library.do("package").findings("STILL_ARRIVING")
        assert (waiting(), sips(library.ready)) == ({}, {})
        monkeypatch.setattr(uploads, "STALLED_SECONDS", 0)
        library.run()
        assert waiting() == {ISSUE: "UPLOAD_UNFINISHED"}
        decide("accept")
    assert sips(library.ready)[BUGLE].order == pages(1, 2)


@pytest.mark.slow
def test_what_a_killed_sort_left_is_not_packaged(library):
    library.deliver(pages(1, 2, 3, 4))
    for moment in itertools.count(1):
        assert is_killed_at(moment, library.command("sort", "--threads=1"))
        if library.issue.walk(lambda name: name == page(1)):
            break
    library.do("package")
    assert sips(library.ready) == {}
    library.run()
    assert sips(library.ready)[BUGLE].order == pages(1, 2, 3, 4)


def test_an_upload_that_is_given_up_holds_its_issue_until_the_page_comes(library):
    library.deliver([*pages(1, 2), temporary := f".{page(3)}.Ab3dEf"])
    library.run("--move")
    (library.ftp / temporary).delete()
    for _ in range(2):
        assert "given up" in library.run("--move").findings("UPLOAD_UNFINISHED")[0]["message"]
    library.deliver(page(3), modified=LONG_AGO)
    library.run("--move")
    assert sips(library.ready)[BUGLE].order == pages(1, 2, 3)
