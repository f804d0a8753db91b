"""A lost or older ledger is noticed, and `stackroom rebuild` catches it up."""

import pytest

from tasks.items.ledger import open_ledger
from tests.faults.harness import assert_same
from tests.support import servers
from tests.support.builder import ONE, THREE, TWO, codes, contents, tiff
from tests.support.commands import is_killed_at, stackroom
from tests.support.deciding import PAUSED, decide
from tests.support.library import BUGLE, DAY, page, pages, pdf, put, sips, versions
from tests.support.mounts import (
    back_up_ledger,
    copy_folder,
    every_file,
    move_folder,
    restore_ledger,
    unmounted,
)
from tests.support.specimens import Collection, specimen

pytestmark = pytest.mark.slow

ISSUE, NEXT, FOUR = f"newspapers/{DAY}/HBU", "newspapers/20210306/HBU", "TE00000004_00001"
BOTH = pytest.mark.parametrize("is_lost", [True, False], ids=["lost", "older"])


def hold(item, verb="hold", status=0):
    return stackroom("items", verb, item, "--reason=A lawyer asked.", "--by=Ana", "--json", status=status)


def checked():
    """What a rebuild must bring back of each Item."""
    with open_ledger() as ledger:
        ids = [item["id"] for item in stackroom("items", "list", "--json").summary]
        people = {item: [e for e in ledger.history(item) if not e.agent_version] for item in ids}
        return {
            item.id: (item.held, item.content, item.files, [(e.id, e.name, e.agent) for e in people[item.id]])
            for item in ledger.items(ids).values()
        }


def fixity(status=0):
    return stackroom("components", "run", "fixity", "--json", status=status)


@BOTH
def test_holds_decisions_and_sips_come_back(any_library, is_lost):
    library = any_library
    library.deliver([*pages(1, 3), *pages(1, 3, 5, day="20210306"), *pages(1, day="20210307"), "a.pdf"])
    library.run()
    backup = {} if is_lost else back_up_ledger()
    hold(ISSUE)
    decide("accept-gap", item=NEXT)
    with open_ledger() as ledger:
        number = next(event.sequence for event in ledger.history(NEXT) if event.name == "review_decision")
    stackroom("newspapers", "undo", NEXT, number, "--reason=Too soon.", PAUSED)
    library.ingest()
    library.do("file", "--move")
    library.deliver(page(2))
    library.run()
    before, review = checked(), versions(library.review)

    restore_ledger(backup)
    for command in ("run", "package", "sort", "file"):
        assert "stackroom rebuild --" in library.do(command, status=2).err
    assert library.rebuild().counts["holds"] == 1

    assert checked() == before
    assert library.run().counts["sips_made_ready"] == 0
    assert (sips(library.ready), versions(library.review), fixity().counts["succeeded"]) == ({}, review, 1)
    assert "Page 2 is missing" in stackroom("newspapers", "review", NEXT).out
    hold(ISSUE, "release")
    assert library.run().counts["sips_made_ready"] == 1


def test_a_ledger_can_be_lost_again_and_rebuilt_on_postgresql(library, postgresql, monkeypatch):
    library.deliver(pages(1, 3))
    library.run()
    decide("accept-gap")
    hold(ISSUE)
    before = checked()
    for _ in range(2):
        monkeypatch.setenv("STACKROOM_LEDGER", servers.new_database(postgresql))
        library.rebuild()
        assert checked() == before
    hold(ISSUE, "release")
    with open_ledger() as ledger:
        [number] = [event.sequence for event in ledger.history(ISSUE) if event.name == "review_decision"]
    stackroom("newspapers", "undo", ISSUE, number, "--reason=No.", PAUSED)
    assert sips(library.ready) == {}


def test_a_rebuild_of_a_sound_ledger_changes_nothing(library, builder):
    library.deliver([*pages(1, 2), *pages(1, 3, day="20210306")])
    library.run()
    builder.load()
    builder.run("feeds")
    before = checked(), builder.history(), versions(builder.web)
    result = stackroom("rebuild", "--json")
    assert (result.counts["items"], codes(result)) == (0, [])
    assert (checked(), builder.history(), versions(builder.web)) == before


def test_an_older_ledger_cannot_hide_by_moving_on_and_a_hold_wins(library):
    library.deliver([*pages(1, 3), *pages(1, 3, day="20210306")])
    library.run()
    backup = back_up_ledger()
    hold(ISSUE)
    restore_ledger(backup)
    for verb in ("hold", "release", "hold"):
        assert "only the ledger has it" in hold(NEXT, verb, status=1).out
    library.run(status=2)
    fixity(status=2)
    stackroom("rebuild")
    assert [held for held, *_ in checked().values()] == [True, True]


def test_a_hold_is_in_force_while_its_folder_is_away_and_is_written_there_later(library):
    library.deliver(pages(1, 3))
    library.run()
    with unmounted(library.review):
        assert "only the ledger has it" in hold(ISSUE, status=1).out
    assert library.run().findings("ON_HOLD")
    restore_ledger({})
    assert library.rebuild().counts["holds"] == 1


def test_a_rebuild_takes_no_dropped_mount_for_a_new_folder_unless_it_is_adopted(builder):
    builder.load()
    restore_ledger({})
    with unmounted(builder.archive):
        assert "adopt archive" in builder.rebuild(status=2).err
    builder.archive.delete_tree()
    builder.adopt("archive")
    builder.rebuild()
    assert fixity().findings("FILE_MISSING")


@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_with_part_of_the_log_lost_what_may_have_been_held_is_held(library, builder, damage):
    library.deliver([*pages(1, 3), *pages(1, day="20210306")])
    library.run()
    hold(ISSUE)
    builder.load()
    builder.load(TWO)
    builder.run("set", ONE, "--dark")
    for root, word in ((library.review, b"held"), (builder.resources, b'"dark": true')):
        for file in (root / ".stackroom/decisions").walk():
            if word in (data := file.location.read_bytes()):
                file.location.delete() if damage == "missing" else file.location.write_bytes(data[:50])
    restore_ledger({})
    result = stackroom("rebuild", *library.flags(), "--library", builder.root, "--json")
    closed = {one["subject"] for one in result.findings("CLOSED_ON_A_DOUBT")}
    assert closed == {ONE, f"library/{ONE}", f"library/{TWO}", ISSUE, "newspapers/20210306/HBU"}
    assert len(result.findings("NOT_RECOVERED")) == 2
    library.deliver(page(2))
    library.run()
    assert (BUGLE in sips(library.ready), builder.mentions(ONE), bool(builder.mentions(TWO))) == (
        False,
        [],
        True,
    )


def catalogue(builder):
    return [
        {name: value for name, value in one.items() if name != "kilobytes"}
        for one in builder.run("list").summary
    ]


@BOTH
def test_the_catalogue_comes_back_with_its_access_and_its_deposits(any_builder, is_lost):
    builder, text = any_builder, {"1.tif": tiff(), "1.txt": b"SSN 078-05-1120"}
    builder.load(aggregations=["MAPS"])
    builder.load(THREE, text)
    builder.load(FOUR)
    builder.run("feeds")
    backup = {} if is_lost else back_up_ledger()
    builder.run("set", ONE, "--dark", "--reason=A donor asked.", "--by=Ana")
    builder.run("set", THREE, "--clear-ssn", "--marc-feed", "--add=MAPS")
    builder.run("aggregation", "MAPS", "--name=Charts", "--parents=SEA")
    builder.load(TWO, {"1.tif": tiff(2)})
    builder.deliver(FOUR, {}, status="DELETE")
    builder.poll()
    builder.run("start-of-day")
    hold(f"library/{TWO}")
    builder.run("pause")
    before = (
        checked(),
        catalogue(builder),
        {n: d for n, d in contents(builder.web).items() if "logs/" not in n},
    )
    assert not any(
        word in data for data in every_file(builder.web).values() for word in (b"donor", b"lawyer")
    )

    restore_ledger(backup)
    for command in ("poll", "feeds", "start-of-day", "list"):
        assert "stackroom rebuild --library" in builder.run(command, status=2).err
    assert codes(builder.rebuild()) == []

    site = {name: data for name, data in contents(builder.web).items() if "logs/" not in name}
    assert (checked(), catalogue(builder)) == before[:2]
    assert_same([site], before[2:])
    assert "PAUSE" in builder.poll().out
    builder.run("set", TWO, "--visibility=private")
    assert builder.mentions(TWO) == builder.mentions(ONE) == builder.mentions(FOUR) == []
    hold(f"library/{TWO}", "release")
    for master in builder.archive.walk(lambda name: name.endswith(".tif")):
        master.location.delete()
    assert fixity().counts["failed"] == 4


def test_files_that_were_put_in_a_resource_folder_are_not_published_by_a_rebuild(builder):
    builder.load(files={"1.tif": tiff(), "1.txt": b"Harmless."})
    put(builder.folder(), "1.txt", b"SSN 078-05-1120")
    restore_ledger({})
    builder.rebuild()
    builder.poll()
    assert not any(b"078-05" in data for data in contents(builder.web).values())


def test_the_audit_does_not_pass_on_a_ledger_that_lacks_the_library_of_the_settings(builder):
    builder.configure(library=str(builder.root))
    builder.load()
    restore_ledger({})
    assert "stackroom rebuild" in fixity(status=2).err
    assert "stackroom rebuild" in stackroom("doctor", status=1).out


def test_a_hold_on_an_export_comes_back_and_its_folder_does_not_say_who_or_why(root):
    collection = Collection(root).put([specimen(1)])
    collection.export("dwca")
    [item] = checked()
    hold(item)
    assert not any(
        word in data for data in every_file(collection.out).values() for word in (b"lawyer", b"Ana")
    )
    restore_ledger({})
    assert "stackroom rebuild --out" in stackroom(*collection.command("dwca"), status=2).err
    stackroom("rebuild", "--out", f"{collection.out}/")
    assert collection.export("dwca").findings("ON_HOLD")
    hold(item, "release")
    assert fixity().counts["succeeded"] == 1


def test_a_rebuild_that_is_killed_lets_nothing_out_until_it_is_run_again(library, builder):
    library.deliver(pages(1, 3))
    library.run()
    hold(ISSUE)
    library.deliver(page(2), pdf("late"))
    builder.load()
    builder.run("set", ONE, "--visibility=private")
    command = ["rebuild", *library.flags(), "--library", builder.root]
    for step in range(1, 200, 7):
        restore_ledger({})
        if not is_killed_at(step, command):
            break
        for attempt in (library.command("run"), builder.arguments("start-of-day")):
            stackroom(*attempt, status=None)
        stackroom(*command)
        assert (sips(library.ready), builder.mentions(ONE), checked()[ISSUE][0]) == ({}, [], True)
    assert step > 20


def is_held(item):
    with open_ledger() as ledger:
        return ledger.get(item).held


def test_a_rebuild_wants_every_folder_that_may_have_the_log(library):
    library.deliver(pages(1, 2))
    library.run()
    hold(ISSUE)
    restore_ledger({})
    assert "add --review and --sorted" in stackroom("rebuild", *library.flags("ready"), status=2).err
    library.rebuild()
    assert is_held(ISSUE)


def test_a_log_file_that_is_put_back_gives_its_decisions(library):
    library.deliver(pages(1, 3))
    library.run()
    decide("accept-gap")
    [file] = [
        one
        for one in (library.review / ".stackroom/decisions").walk()
        if b"accept-gap" in one.location.read_bytes()
    ]
    data = file.location.read_bytes()
    file.location.delete()
    restore_ledger({})
    assert [one["subject"] for one in library.rebuild().findings("NOT_RECOVERED")] == [str(file.location)]
    file.location.write_bytes(data)
    assert (library.rebuild().counts["decisions"], is_held(ISSUE)) == (1, True)


def test_holding_what_an_older_ledger_has_on_hold_says_that_the_ledger_is_behind(library):
    library.deliver(pages(1, 3))
    library.run()
    hold(ISSUE)
    backup = back_up_ledger()
    stackroom("items", "release", ISSUE, "--reason=Settled")
    restore_ledger(backup)
    assert "stackroom rebuild" in stackroom("items", "hold", ISSUE, "--reason=Again", status=1).out


def test_a_deposit_that_has_gone_is_missed_after_later_loads_and_a_rebuild(builder):
    def audit():
        return stackroom("components", "run", "fixity", "--json", status=None).findings("FILE_MISSING")

    builder.load(ONE, {"1.tif": tiff(1)})
    [first] = [name for name in builder.archive.folders() if name.startswith(ONE)]
    (builder.archive / first).delete_tree()
    builder.load(ONE, {"1.tif": tiff(2)})
    assert any(first in one["subject"] + one["message"] for one in audit())
    restore_ledger({})
    builder.rebuild()
    assert any(first in one["subject"] + one["message"] for one in audit())


def test_an_item_of_which_only_the_page_is_left_can_be_withdrawn(builder, disk):
    builder.load()
    copy_folder(builder.resources, disk / "backup")
    builder.load(TWO)
    builder.resources.delete_tree()
    copy_folder(disk / "backup", builder.resources)
    restore_ledger({})
    builder.rebuild()
    builder.run("set", TWO, "--dark")
    assert (builder.mentions(TWO), bool(builder.mentions(ONE))) == ([], True)


@pytest.mark.parametrize("fate", ["filed", "replaced"])
def test_a_restored_ready_folder_offers_rosetta_nothing_twice(library, disk, fate):
    library.deliver(pages(1, 3))
    library.run()
    decide("accept-gap")
    copy_folder(library.ready, disk / "backup")
    if fate == "replaced":
        stackroom("newspapers", "undo", ISSUE, "3", "--reason=It was printed", PAUSED)
        library.deliver(page(2))
        library.run()
    library.ingest()
    if fate == "filed":
        library.do("file", "--move")
    library.ready.delete_tree()
    copy_folder(disk / "backup", library.ready)
    assert len(library.adopt("ready").findings("OUTDATED_IN_READY")) == 1
    library.run()
    assert sips(library.ready) == {}


def test_a_hold_follows_an_export_whose_folder_is_moved(disk):
    collection = Collection(disk).put([specimen(1)])
    collection.export("dwca")
    hold(*checked())
    move_folder(collection.out, disk / "moved")
    collection.out = disk / "moved"
    assert collection.export("dwca").findings("ON_HOLD")
