"""Decisions about issues in review, as commands."""

import pytest

from tasks.newspapers.packaging.sip.placeholder import PAGE_UNAVAILABLE
from tasks.newspapers.review.decisions import DecisionKind
from tests.support.commands import is_killed_at, stackroom
from tests.support.deciding import ISSUE, SECOND, TITLE, decide, states, undo, waiting
from tests.support.library import BUGLE, Library, contents, page, pages, pdf, put, sips, timeless

pytestmark = pytest.mark.slow


def with_a_gap(library):
    library.deliver(pages(1, 2, 5))
    return pages(1, 2, 5)


def with_sheets(library):
    with_a_gap(library)
    return dict.fromkeys(pages(3, 4), PAGE_UNAVAILABLE)


def with_a_bad_page(library, data=b"%PDF-1.4 cut short"):
    library.deliver(pages(1, 3))
    library.deliver(page(2), data)
    return {page(2): data}


def with_a_bad_page_replaced(library):
    with_a_bad_page(library)
    return {page(2): PAGE_UNAVAILABLE}


def with_an_empty_page(library):
    with_a_bad_page(library, b"")
    return {page(2): PAGE_UNAVAILABLE}


def with_two_versions(library):
    library.deliver(pages(1, 2))
    library.deliver(f"resent/{page(2)}", pdf("better"))
    return {page(2): pdf("better")}


def with_the_first_version(library):
    with_two_versions(library)
    return {page(2): pdf(page(2))}


def with_a_misnumbered_page(library):
    library.deliver(pages(1, 2, 30))
    return {page(3): pdf(page(30))}


def with_a_stray_section(library):
    library.deliver([*pages(1, 2), page(1, "HBUADS")])
    return pages(1, 2)


def with_a_manual_title(library):
    library.titles({"processing_rules": "manual"})
    library.deliver(pages(1, 2))
    return pages(1, 2)


CASES = [
    (with_a_gap, ["accept-gap"]),
    (with_sheets, ["page-unavailable"]),
    (with_a_bad_page, ["accept-pdf", "--file", page(2).lower()]),
    (with_a_bad_page_replaced, ["page-unavailable"]),
    (with_an_empty_page, ["page-unavailable"]),
    (with_two_versions, ["choose-version", "--file", SECOND]),
    (with_the_first_version, ["choose-version", "--file", page(2)]),
    (with_a_misnumbered_page, ["rename", "--file", page(30), "--name", page(3).removesuffix(".pdf")]),
    (with_a_stray_section, ["leave-out"]),
    (with_a_manual_title, ["approve"]),
]


@pytest.mark.parametrize("flags", [[], ["--move"]], ids=["copied", "moved"])
@pytest.mark.parametrize(("delivered", "decision"), CASES, ids=[case[0].__name__ for case in CASES])
def test_a_decision_makes_the_sip_stays_settled_and_can_be_undone(library, delivered, decision, flags):
    expected = delivered(library)
    sent = set(contents(library.ftp).values())
    library.run(*flags)
    cause, sources = waiting(), (contents(library.ftp), contents(library.sorted))
    decide(*decision)
    [(path, sip)] = sips(library.ready).items()
    if isinstance(expected, dict):
        assert {name: sip.streams[name] for name in expected} == expected
        assert sip.order == pages(*range(1, len(sip.order) + 1)) == list(sip.streams)
    else:
        assert sip.order == expected
    assert (path, sips(library.review), waiting()) == (BUGLE, {}, {})
    assert (contents(library.ftp), contents(library.sorted)) == sources
    assert [(one["by"], one["why"]) for one in sip.state["decisions"]] == [("Ana", "So it is")]

    made = contents(library.ready / BUGLE)
    stackroom("items", "restart", ISSUE, "--from=packaged")
    assert library.run(*flags).summary["rows"] == []
    assert "already decided" in decide(*decision).out
    assert (contents(library.ready / BUGLE), sips(library.review), states()) == (made, {}, ["stands"])

    undo()
    assert (sips(library.ready), waiting(), states()) == ({}, cause, ["undone"])
    assert sent <= set(contents(library.root).values())
    decide(*decision)
    assert sips(library.ready)[BUGLE].streams == sip.streams


def test_the_command_offers_every_kind():
    assert all(
        kind in stackroom("newspapers", "decide", "--help").out.replace("-\n  ", "-") for kind in DecisionKind
    )


def test_a_decision_and_its_undoing_work_on_s3(s3):
    library = Library(s3)
    with_sheets(library)
    library.run("--move")
    decide("page-unavailable")
    assert sips(library.ready)[BUGLE].order == pages(1, 2, 3, 4, 5)
    undo()
    assert (sips(library.ready), library.only_review()[1].order) == ({}, pages(1, 2, 5))


def test_a_sip_that_is_made_again_passes_the_fixity_audit(library):
    library.deliver(pages(1, 2, 5))
    library.run()
    decide("accept-gap")
    undo()
    assert stackroom("items", "show", ISSUE, "--json").summary["files"] == {}
    decide("page-unavailable")
    assert stackroom("components", "run", "fixity", "--json").counts["succeeded"] == 1


@pytest.mark.parametrize(
    ("change", "state"),
    [(page(3), "lapsed"), (page(5), "lapsed"), (page(1), "stands")],
    ids=["a missing page comes", "a neighbour changes", "another page changes"],
)
def test_a_decision_lapses_only_if_its_own_files_change(library, change, state):
    library.titles({"processing_rules": "manual"})
    with_a_gap(library)
    library.run()
    decide("accept-gap")
    assert waiting() == {ISSUE: "MANUAL_PROCESSING_REQUIRED"}
    put(library.issue, change, pdf("new"))
    result = library.do("package")
    assert (states(), len(result.findings("DECISION_LAPSED"))) == ([state], state == "lapsed")
    assert bool(result.findings("MISSING_SEQUENCE_FILES")) == (state == "lapsed")


def test_an_approval_does_not_cover_a_page_that_comes_later(library):
    library.titles({"processing_rules": "manual"})
    with_a_gap(library)
    library.run()
    decide("approve")
    library.deliver(pages(3, 4))
    library.run()
    assert (sips(library.ready), waiting()) == ({}, {ISSUE: "MANUAL_PROCESSING_REQUIRED"})


def test_a_third_version_reopens_a_choice_and_the_packaged_one_closes_it(library):
    with_two_versions(library)
    library.run()
    decide("choose-version", "--file", SECOND)
    made = contents(library.ready / BUGLE)
    library.deliver(f"again/{page(2)}", pdf("third"))
    library.run()
    assert (waiting(), states()) == ({ISSUE: "CHANGED_AFTER_PACKAGING"}, ["lapsed"])
    decide("choose-version", "--file", SECOND)
    assert (waiting(), contents(library.ready / BUGLE)) == ({}, made)


@pytest.mark.parametrize("filed", [False, True])
def test_what_rosetta_has_taken_cannot_be_undone(library, filed):
    with_a_gap(library)
    library.run()
    decide("accept-gap")
    library.ingest()
    if filed:
        library.do("file", "--move")
    before = contents(library.root)
    assert "too late" in undo(status=2).err
    assert (contents(library.root), states()) == (before, ["stands"])


def test_an_undoing_that_was_only_recorded_waits_for_rosetta_to_be_paused_again(library):
    with_a_gap(library)
    library.run("--move")
    decide("accept-gap")
    stackroom("items", "hold", ISSUE)
    assert "Release it" in undo(status=2).err
    stackroom("items", "release", ISSUE)
    (stop := library.ready / "ready-for-ingestion-STOP").write_bytes(b"")
    undo(status=1)
    stop.delete()
    assert library.run("--move").findings("NOT_TAKEN_BACK")
    assert list(sips(library.ready)) == [BUGLE]
    library.do("package", "--rosetta-is-paused")
    assert (sips(library.ready), library.only_review()[1].order) == ({}, pages(1, 2, 5))


def test_one_decision_covers_a_group_but_not_an_issue_that_changed_unseen(library):
    days = ["20210301", "20210302", "20210303"]
    for day in days:
        library.deliver(pages(1, 3, day=day))
    library.run()
    put(library.sorted / f"{days[2]}/HBU", page(9, day=days[2]))
    assert decide("accept-gap", "--all", "--dry-run", "--json", item=None, status=1).counts["decisions"] == 2
    assert len(waiting()) == 3
    assert "have changed" in decide("accept-gap", "--all", item=None, status=1).out
    assert (len(sips(library.ready)), list(waiting())) == (2, [f"newspapers/{days[2]}/HBU"])


def test_a_rebuild_repeats_the_flags_of_the_run(library):
    library.titles(
        {}, {"processing_type": "supplement_grouping", "title_mets": "TV", "sequence_letters": "T"}
    )
    library.deliver(pages(1, 2, 5, "T01"))
    library.run("--types=parent_grouping", "--rules=manual")
    decide("accept-gap")
    assert (sips(library.ready), waiting()) == ({}, {ISSUE: "MANUAL_PROCESSING_REQUIRED"})
    decide("approve")
    assert list(sips(library.ready)) == [BUGLE]


@pytest.mark.parametrize("rows", [[{"valid_to": "2020-01-01"}], [{}, {"MMSID": "9910000000022836"}]])
def test_a_title_is_set_where_the_spreadsheet_has_no_one_row(library, rows):
    library.titles(*rows)
    library.deliver(pages(1, 2))
    library.run()
    decide("set-title", *TITLE, "--magazine", "--access=300")
    [(path, sip)] = sips(library.ready).items()
    assert (path.partition("/")[0], sip.dc("title"), sip.order) == ("magazine", "Zed & Co", pages(1, 2))
    assert (sip.keys("objectIdentifierValue"), sip.keys("policyId")) == ([TITLE[1]], ["300"])
    assert (sips(library.review), library.run().counts["sips_unchanged"]) == ({}, 1)


def test_a_late_last_page_replaces_the_sip_unless_rosetta_has_it(library):
    for number in (1, 2):
        library.deliver(page(number))
        library.run("--move")
    decide("replace-sip")
    assert (sips(library.ready)[BUGLE].order, waiting(), library.run().summary["rows"]) == (
        pages(1, 2),
        {},
        [],
    )
    library.deliver(page(3))
    library.run("--move")
    library.ingest()
    decide("replace-sip", status=2)
    assert (sips(library.ready)[BUGLE].order, waiting()) == (pages(1, 2), {ISSUE: "CHANGED_AFTER_PACKAGING"})


def test_nothing_is_decided_while_pages_are_arriving(library):
    library.deliver(pages(1, 3), modified=10**18)
    library.run()
    library.deliver(page(4))
    library.run("--settle=600")
    assert "arriving" in decide("accept-gap", status=1).out
    library.run()
    decide("accept-gap")
    assert sips(library.ready)[BUGLE].order == pages(1, 3, 4)


def test_an_issue_that_no_row_takes_needs_a_person(library):
    library.titles({"edition_discriminators": "ED1+ED2"})
    library.deliver(pages(1, 2, block="HBUED3"))
    library.run()
    assert waiting() == {ISSUE: "NOT_IN_ANY_SIP"}
    decide("set-title", *TITLE)
    assert (len(sips(library.ready)), waiting()) == (1, {})


def test_leaving_out_the_chosen_version_brings_back_the_other(library):
    with_two_versions(library)
    library.deliver(page(4))
    library.run()
    decide("choose-version", "--file", SECOND)
    decide("leave-out", "--file", SECOND)
    decide("accept-gap")
    assert sips(library.ready)[BUGLE].streams[page(2)] == pdf(page(2))


def test_an_empty_page_that_was_moved_comes_back_when_its_sheet_is_undone(library):
    library.titles({"processing_rules": "zero_length_pdf_skipped"})
    with_an_empty_page(library)
    library.run("--move")
    decide("page-unavailable")
    undo()
    assert library.only_review()[1].exceptions == ["FILE_OF_LENGTH_ZERO"]


def test_the_settings_outrank_the_folders_of_a_trial_run(library, monkeypatch):
    with_a_gap(library)
    library.run()
    with_a_gap(trial := Library(library.root / "try"))
    trial.run()
    for name in ("sorted", "ready", "review", "spreadsheet"):
        monkeypatch.setenv(f"STACKROOM_NEWSPAPERS__{name.upper()}", str(getattr(library, name)))
    decide("accept-gap")
    assert (list(sips(library.ready)), sips(library.root / "try/ready")) == ([BUGLE], {})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (["approve"], "nothing here that approve would settle"),
        (["accept-gap", "--file=nine.pdf"], "No one file"),
        (["rename", "--name=x"], "--file"),
        (["rename", "--file", page(5), "--name", f"{page(3)}/../../x.pdf"], "not a page's name"),
        (["rename", "--file", page(5), "--name", page(3, day="20210306")], "another issue"),
        (["set-title", "--mmsid=9.91E+15", "--title=Bugle"], "turned into a number"),
        (["set-title", "--title=Bugle"], "needs both"),
        (["accept-gap", "--all"], "Say which"),
        (["accept-gap", "--reason= "], "reason"),
    ],
)
def test_a_wrong_decision_changes_nothing(library, call, message):
    with_a_gap(library)
    library.run()
    assert message in decide(*call, status=2).err
    assert (states(), sips(library.ready)) == ([], {})


@pytest.mark.parametrize("undoing", [False, True], ids=["deciding", "undoing"])
def test_a_killed_decision_is_finished_by_the_same_command(disk, home, monkeypatch, request, undoing):
    def prepared(name):
        monkeypatch.setenv("STACKROOM_HOME", str(home / name))
        library = Library(disk / name)
        with_sheets(library)
        library.run("--move", "--options=do_not_generate_processed_pdf_thumbnails_page")
        if undoing:
            decide("page-unavailable")
        return library

    def outcome(library):
        return timeless(library.ready / "newspaper"), timeless(library.review), states(), waiting()

    command = [
        "newspapers",
        *(["undo", ISSUE, 3, "--rosetta-is-paused"] if undoing else ["decide", "page-unavailable", ISSUE]),
        "--reason=x",
    ]
    whole = prepared("whole")
    stackroom(*command)
    expected, step = outcome(whole), 1
    while (library := prepared(str(step))) and is_killed_at(step, command):
        stackroom(*command)
        assert outcome(library) == expected, step
        step += 1 if request.config.getoption("--every-write") else 5
    assert step > 10
