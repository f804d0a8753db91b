"""An issue as an Item."""

import pytest

from tasks.items.ledger import open_ledger
from tests.support.commands import is_killed_at
from tests.support.items import install, items, run
from tests.support.library import BUGLE, DAY, Library, names, page, pages, put, sips, versions

pytestmark = pytest.mark.slow

ISSUE = f"newspapers/{DAY}/HBU"


def story(item=ISSUE):
    with open_ledger() as ledger:
        return [event.name + "!" * (event.outcome == "failure") for event in ledger.history(item)]


def test_events_follow_an_issue_from_delivery_through_review_to_filing(library, ledger):
    library.deliver(pages(1, 3))
    library.run()
    assert ledger.history(ISSUE)[-1].report["findings"][0]["code"] == "MISSING_SEQUENCE_FILES"
    library.deliver(page(2))
    library.run()
    library.ingest()
    for command in ("file", "run", "file"):
        library.do(command)
    library.do("file", "--move")
    library.run()
    assert story() == ["delivered", "packaged!", "delivered", "packaged", "ingested", "filed"]
    item = ledger.get(ISSUE)
    assert (item.types, item.content["pages"], item.events["packaged"].revision) == (
        ("newspaper_issue",),
        3,
        item.revision,
    )
    assert [stored.folder for stored in item.files.values()] == [
        str(sip.folder) for sip in sips(library.filed).values()
    ]


def test_accepting_a_sip_by_hand_puts_the_failure_right(library):
    library.deliver(pages(1, 3))
    library.run()
    library.only_review()[1].folder.rename_to(library.ready / BUGLE)
    library.run()
    assert story() == ["delivered", "packaged!", "packaged"]
    assert run("fixity").counts["succeeded"] == 1


def test_runs_for_one_type_at_a_time_do_not_make_history(library):
    supplement = {"processing_type": "supplement_grouping", "sequence_letters": "T", "title_mets": "TV"}
    library.titles({}, supplement | {"MMSID": "9910000000022836"})
    library.deliver(pages(1, "T01"))
    for kind in ("parent_grouping", "supplement_grouping") * 2:
        library.run(f"--types={kind}")
    assert story() == ["delivered", "packaged", "packaged"]


def test_a_dry_run_records_nothing(library):
    library.deliver(page(1))
    library.run("--dry-run")
    assert items("list") == []


def test_a_held_issue_is_neither_packaged_nor_filed(library):
    library.deliver(page(1))
    library.do("sort")
    for command, folder in (("package", library.ready), ("file", library.filed)):
        items("hold", ISSUE)
        assert [finding["subject"] for finding in library.do(command).findings("ON_HOLD")] == [ISSUE]
        assert sips(folder) == {}
        items("release", ISSUE)
        library.do(command)
        assert len(sips(folder)) == 1
        library.ingest()


def test_a_restart_has_the_issue_looked_at_again_and_leaves_ready_alone(library):
    library.deliver(page(1))
    library.run()
    before = versions(library.ready / BUGLE)
    items("restart", ISSUE, "--from=packaged")
    library.run()
    assert story() == ["delivered", "packaged", "restarted", "packaged"]
    assert (versions(library.ready / BUGLE), names(library.review)) == (before, [])


def test_a_new_ledger_is_filled_from_the_folders(library, monkeypatch):
    library.deliver(page(1))
    library.run()
    library.ingest()
    library.do("file", "--move")
    monkeypatch.setenv("STACKROOM_LEDGER", "new.sqlite")
    library.rebuild()
    assert story() == ["delivered", "packaged", "ingested", "filed"]
    assert run("fixity").counts["succeeded"] == 1


def test_a_forgotten_issue_is_packaged_and_recorded_again(library):
    library.deliver(page(1))
    library.run()
    (library.ready / BUGLE).delete_tree()
    library.do("forget", "2021-03-05", "HBU")
    assert run("fixity").counts["failed"] == 0
    library.run()
    assert story() == ["delivered", "packaged", "forgotten", "packaged"]


def test_filing_that_is_killed_at_any_write_leaves_the_same_history(disk, monkeypatch):
    for step in range(1, 1000):
        monkeypatch.setenv("STACKROOM_NEWSPAPERS__COLLECTION", str(step))
        library = Library(disk / str(step))
        library.deliver(page(1))
        library.run()
        library.ingest()
        was_killed = is_killed_at(step, library.command("file", "--move"))
        library.do("file", "--move")
        assert story(f"{step}/{DAY}/HBU") == ["delivered", "packaged", "ingested", "filed"]
        if not was_killed:
            break
    assert run("fixity").counts["succeeded"] == step > 10


def test_the_fixity_audit_finds_changed_and_missing_files(any_library):
    library = any_library
    library.deliver(pages(1, 2, 3))
    library.run()
    assert run("fixity").counts["succeeded"] == 1
    library.ingest()
    library.do("file", "--move")
    [sip] = sips(library.filed).values()
    streams, originals = sip.folder / "content/streams", sip.streams
    put(streams, page(1), originals[page(1)][:-1] + b"?")
    (streams / page(2)).delete()
    library.do("rebuild-record")
    found = [(finding["code"], finding["subject"][-7:]) for finding in run("fixity").summary["findings"]]
    assert found == [("CHECKSUM_MISMATCH", "001.pdf"), ("FILE_MISSING", "002.pdf")]
    for name, data in originals.items():
        put(streams, name, data)
    items("restart", "--failed=fixity")
    assert [run("fixity").counts["succeeded"] for _ in range(2)] == [1, 0]


def test_a_share_that_is_not_mounted_is_no_failure_of_fixity(library):
    library.deliver(page(1))
    library.run()
    library.ready.rename_to(library.root / "away")
    assert "mounted" in run("fixity", status=1).summary["failures"][0]["remedy"]
    assert "fixity!" not in story()


def test_filing_does_not_bless_damage_until_a_person_accepts_it(library):
    library.deliver(pages(1, 2))
    library.run()
    library.ingest()
    library.do("file", "--move")
    [filed] = sips(library.filed).values()
    (filed.folder / f"content/streams/{page(2)}").delete()
    library.do("rebuild-record")
    assert run("fixity").findings("FILE_MISSING")
    library.do("rebuild-record", "--accept-changes")
    assert run("fixity").counts["succeeded"] == 1


def test_one_components_edit_does_not_keep_a_packaged_issue_from_another(library, monkeypatch):
    install(
        monkeypatch,
        """
        after_packaging = Trigger(past_successful="packaged")
        first = component(after_packaging, name="first")(lambda item: Result(changes={"words": 12}))
        second = component(after_packaging, name="second")(lambda item: None)
        """,
    )
    library.deliver(page(1))
    library.run()
    assert run("first", "second").counts["succeeded"] == 2
    library.run()
    assert story() == ["delivered", "packaged", "first", "second"]
