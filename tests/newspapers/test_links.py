"""A link that may hide pages holds their issue, and nothing is taken or deleted through it."""

import os

import pytest

from tasks.newspapers.sorting import links
from tests.support.deciding import ISSUE, decide, waiting
from tests.support.library import BUGLE, DAY, names, page, pages, put, sips


@pytest.fixture
def outside(library, tmp_path_factory):
    library.deliver(pages(1, 2))
    return type(library.ftp)(str(tmp_path_factory.mktemp("outside")))


def link(place, target):
    place.parent.make_folder()
    os.symlink(str(target), str(place))
    return place


def test_a_page_in_a_linked_folder_holds_only_its_issue_and_stays(library, outside):
    library.deliver(page(1, day="20210306"))
    put(outside / "further", page(3))
    link(outside / "first/on", outside / "further")
    link(outside / "first/round", outside / "first")
    rest = link(library.ftp / "in/rest", outside / "first")
    result = library.run("--move")
    assert [one["subject"] for one in result.findings("LINK_NOT_FOLLOWED")] == [str(rest)]
    assert (waiting(), len(sips(library.ready))) == ({ISSUE: "STRAY_PAGE"}, 1)
    library.do("clean-ftp", f"--from={DAY}", f"--to={DAY}", "--even-without-copy", "--yes")
    assert (names(outside / "further"), os.path.islink(str(rest))) == ([page(3)], True)
    rest.delete()
    library.deliver(page(3))
    library.run("--move")
    assert sips(library.ready)[BUGLE].order == pages(1, 2, 3)


@pytest.mark.parametrize("name", [page(3), "rest"])
@pytest.mark.parametrize("folder", ["ftp", "issue"])
def test_a_broken_link_holds_the_issue_until_it_is_removed(library, outside, folder, name):
    broken = link(getattr(library, folder) / name, outside / "gone")
    assert library.run("--dry-run").findings("STRAY_PAGE")
    library.do("sort", "--move")
    library.do("sort", "--move")
    assert name in library.do("package").findings("STRAY_PAGE")[0]["message"]
    assert (sips(library.ready), os.path.islink(str(broken))) == ({}, True)
    broken.delete()
    library.run()
    assert list(sips(library.ready)) == [BUGLE]


def test_a_link_to_too_many_files_holds_the_issue_until_it_is_accepted(library, outside, monkeypatch):
    monkeypatch.setattr(links, "MOST_FILES", 1)
    put(outside, ["a.txt", "b.txt"])
    link(library.ftp / "everything", outside)
    assert library.run().findings("STRAY_PAGE")
    decide("accept")
    assert list(sips(library.ready)) == [BUGLE]


def test_links_that_hide_no_page_hold_nothing(library, outside):
    library.deliver(f"late/{page(3)}")
    put(outside, ["notes.txt", page(1), page(1, day="20210306")])
    targets = [library.ftp / "late", library.ftp, library.ftp.parent, library.sorted, library.ready, outside]
    library.run("--from=2022-01-01")
    for number, target in enumerate(targets):
        link(library.ftp / f"in/link-{number}", target)
    link(library.ftp / page(2, day="20210306"), outside / "gone")
    os.mkfifo(str(library.ftp / "pipe"))
    library.run("--move")
    assert (sips(library.ready)[BUGLE].order, waiting()) == (pages(1, 2, 3), {})


@pytest.mark.parametrize("target", ["there", "gone"])
def test_nothing_is_decided_once_a_link_has_come(library, outside, target):
    library.deliver(page(4))
    library.run()
    put(outside / "there", page(3))
    link(library.ftp / "in/rest", outside / target)
    assert "has come for it" in decide("accept-gap", status=1).out
