"""Files that sorting left in review, and how they join an issue."""

from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, PAUSED, TITLE, decide, states, undo, waiting
from tests.support.library import BUGLE, DAY, names, page, pages, pdf, sips

NAMELESS = "newspapers/unsorted/UNKNOWN-TITLE-CODE/UNKNOWN-DATE"
UNKNOWN = f"newspapers/unsorted/UNKNOWN-TITLE-CODE/{DAY}/ZZZ"
ZED = {"title_code": "ZZZ", "title_parent": TITLE[3], "MMSID": TITLE[1]}


def rename(file, name, *more, **expected):
    return decide("rename", "--file", file, "--name", name, *more, item=NAMELESS, **expected)


def test_an_unknown_title_gets_a_sip_and_is_not_packaged_again_once_it_has_a_row(library):
    pile, its_pages = f"newspapers/unsorted/UNKNOWN-TITLE-CODE/{DAY}/ZZZ", pages(1, 2, block="ZZZED1")
    library.deliver(its_pages)
    library.run()
    assert waiting() == {pile: "UNKNOWN_TITLE_CODE"}
    decide("set-title", *TITLE, item=pile)
    undo(pile)
    assert (sips(library.ready), waiting()) == ({}, {pile: "UNKNOWN_TITLE_CODE"})
    decide("set-title", *TITLE, item=pile)
    [(path, sip)] = sips(library.ready).items()
    assert (sip.order, waiting()) == (its_pages, {})
    library.titles({"title_code": "ZZZ", "title_parent": TITLE[3], "MMSID": TITLE[1]})
    assert library.run().counts["transferred"] == 2
    assert (list(sips(library.ready)), sips(library.review), waiting()) == ([path], {}, {})


def test_an_unknown_title_leaves_the_queue_once_it_is_added_and_sorted(library):
    library.deliver(pages(1, 2, block="ZZZED1"))
    library.run()
    library.titles({"title_code": "ZZZ"})
    library.run()
    assert (len(sips(library.ready)), waiting()) == (1, {})


def test_a_badly_named_file_joins_its_issue_from_where_it_lies(library):
    pile, bad = f"newspapers/unsorted/{DAY}/HBU", f"HBUED1_{DAY}_2.pdf"
    library.deliver([*pages(1, 3), bad, "proof.pdf"])
    library.run("--move")
    decide("rename", "--file", bad, "--name", page(2), item=pile)
    decide("leave-out", "--all", item=None)
    assert (sips(library.ready)[BUGLE].streams[page(2)], waiting()) == (pdf(bad), {})
    assert names(library.review / DAY) == [f"HBU/{bad}"]
    assert library.run("--move").counts["sips_unchanged"] == 1
    undo(pile)
    assert waiting() == {pile: "INVALID_PAGE_FILENAME", ISSUE: "MISSING_SEQUENCE_FILES"}


def test_a_settled_name_is_reported_again_only_if_it_is_sent_anew_or_the_decision_is_undone(library):
    def reported(*flags):
        return [one["subject"].rpartition("/")[2] for one in library.run(*flags).summary["findings"]]

    library.deliver(["notes.pdf", "proof.pdf"])
    assert reported() == reported() == ["notes.pdf", "proof.pdf"]
    decide("leave-out", "--file", "proof.pdf", item=NAMELESS)
    assert reported() == ["notes.pdf"]
    undo(NAMELESS)
    assert reported() == ["notes.pdf", "proof.pdf"]
    decide("leave-out", item=NAMELESS)
    assert reported() == []
    (library.ftp / "proof.pdf").write_bytes(pdf("another proof"))
    assert reported("--dry-run") == reported() == reported() == ["proof.pdf"]


def test_pages_that_were_moved_before_their_title_was_added_stay_in_the_queue(library):
    library.deliver(pages(3, 4, block="ZZZED1"))
    library.run("--move")
    library.titles(ZED)
    library.deliver(pages(1, 2, block="ZZZED1"))
    library.run("--move")
    assert "Sort this folder" in stackroom("newspapers", "review", UNKNOWN).out
    assert sips(library.ready) == {}
    library.run("--move", f"--ftp={library.review / 'UNKNOWN-TITLE-CODE'}")
    assert ([len(sip.order) for sip in sips(library.ready).values()], waiting()) == ([4], {})


def test_decisions_about_an_unknown_title_stand_once_it_is_added(library):
    first, second, third = pages(1, 2, 3, block="ZZZED1")
    better, issue = second.replace(".pdf", " v2.pdf"), f"newspapers/{DAY}/ZZZ"
    library.deliver([first, second, better, third])
    library.run()
    decide("leave-out", "--file", third, item=UNKNOWN)
    decide("set-title", *TITLE, item=UNKNOWN)
    decide("choose-version", "--file", better, item=issue)
    library.titles(ZED)
    library.run()
    [sip] = sips(library.ready).values()
    assert (list(sip.streams), waiting(), set(states(issue))) == ([first, better], {}, {"stands"})


def test_an_issue_of_renamed_files_waits_for_approval(library):
    library.deliver(["a.pdf", "b.pdf"])
    library.run()
    assert "Check the date" in rename("a.pdf", page(1, day="21310305"), status=2).err
    rename("a.pdf", page(1))
    rename("b.pdf", page(2))
    assert (sips(library.ready), waiting()) == ({}, {ISSUE: "MANUAL_PROCESSING_REQUIRED"})
    decide("approve")
    assert sips(library.ready)[BUGLE].order == pages(1, 2)


def test_a_file_that_is_renamed_again_leaves_the_first_issue(library):
    library.deliver([*pages(1, 3), *pages(1, 3, day="20210306"), "a.pdf", "b.pdf"])
    library.run()
    rename("a.pdf", page(2))
    assert PAUSED in rename("a.pdf", page(2, day="20210306"), status=2).err
    rename("a.pdf", page(2, day="20210306"), PAUSED)
    assert ([path[10:18] for path in sips(library.ready)], ISSUE in waiting()) == (["20210306"], True)


def test_a_renamed_page_outlasts_the_clearing_of_its_folder(library):
    library.deliver([*pages(1, 3), "a.pdf"])
    library.run("--move")
    rename("a.pdf", page(4))
    (library.review / "UNKNOWN-TITLE-CODE").delete_tree()
    library.run("--move")
    decide("accept-gap")
    assert sips(library.ready)[BUGLE].order == pages(1, 3, 4)


def test_clearing_the_sorted_folder_does_not_reopen_an_issue_with_a_renamed_page(library):
    library.deliver([*pages(1, 3), "a.pdf"])
    library.run()
    rename("a.pdf", page(2))
    library.ingest()
    library.do("file", "--move")
    library.sorted.delete_tree()
    library.adopt("sorted")
    stackroom("items", "delete", NAMELESS)
    library.do("package")
    assert (waiting(), sips(library.review)) == ({}, {})
