"""The audit repairs what it can, keeps the bad bytes, and takes neither an outage nor an edit for damage."""

import random
from pathlib import Path

import pytest

from flows import preservation
from tasks.common.storage import locate
from tasks.common.summary import summary_of
from tests.support.builder import ONE, TWO, codes, jpeg, tiff
from tests.support.commands import stackroom
from tests.support.library import BUGLE, contents, names, pages, versions
from tests.support.mounts import unmounted
from tests.support.replicas import Replicas, events, keep, rot
from tests.support.specimens import Collection, specimen

ITEM = f"library/{ONE}"


def sound_files(*roots):
    return [{name: data for name, data in contents(root).items() if "/logs/" not in name} for root in roots]


def test_each_copy_is_repaired_from_another_and_the_bad_bytes_are_kept(root, elsewhere, home, monkeypatch):
    replicas = Replicas(monkeypatch, root / "second", elsewhere / "third")
    folder = keep(root, "map", {"a.txt": b"one", "b.txt": b"two"})
    replicas.run("copy")
    bad = [
        rot(folder / "a.txt"),
        rot(replicas.file("map", "a.txt"), 0),
        rot(replicas.file("map", "b.txt", 1)),
    ]
    assert replicas.audit().counts["repaired"] == 3
    assert contents(folder) == {"a.txt": b"one", "b.txt": b"two"}
    assert set(bad) <= {
        data for place in (locate(home), *replicas.roots) for data in contents(place).values()
    }
    assert events("map") == [("repaired", "success"), ("fixity", "success")]
    assert b"repaired" in replicas.file("map", "premis.xml").read_bytes()
    assert replicas.audit().counts["repaired"] == 0
    replicas.assert_valid()


DAMAGES = {
    "flip": lambda file, chance: rot(file, chance.randrange(file.stat().size)),
    "delete": lambda file, chance: file.delete(),
    "cut": lambda file, chance: file.write_bytes(file.read_bytes()[: chance.randrange(file.stat().size)]),
    "zero": lambda file, chance: file.write_bytes(bytes(file.stat().size)),
    "append": lambda file, chance: file.write_bytes(file.read_bytes() + chance.randbytes(9)),
    "folder": lambda file, chance: (file.delete(), file.make_folder()),
}


@pytest.mark.slow
def test_200_random_damages_that_leave_one_good_copy_are_all_repaired(disk, replicas):
    chance, items = random.Random(19), [f"item-{number}" for number in range(8)]
    for name in "ab":
        folders = {
            item: keep(disk, item, {f"{name}{number}.bin": chance.randbytes(500) for number in range(2)})
            for item in items
        }
        replicas.run("copy")
    damages = 0
    while damages < 200:
        before = sound_files(disk, *replicas.roots)
        for item in items:
            paths = [name for name in names(replicas.folder(item)) if not name.startswith("logs/")]
            for path in chance.sample(paths, 4):
                copies = [replicas.folder(item, number) / path for number in range(2)]
                copies += [folders[item] / copies[0].name] if path.endswith(".bin") else []
                for file in chance.sample(copies, chance.randrange(1, len(copies))):
                    chance.choice([*DAMAGES.values()])(file, chance)
                    damages += 1
        assert replicas.audit().counts["damaged"] == 0
        for was, now in zip(before, sound_files(disk, *replicas.roots), strict=True):
            # The repair is itself a change, so the inventory at an object's top moves on.
            assert [
                name
                for name in was
                if now.get(name) != was[name] and not (name.count("/") == 4 and "inventory" in name)
            ] == []
    replicas.assert_valid()


def test_a_whole_object_and_the_roots_own_files_come_back(disk, replicas):
    keep(disk, "map", {"a.txt": b"one"})
    replicas.run("copy")
    replicas.folder("map").delete_tree()
    (replicas.folder("map", 1) / "v1/content/Thumbs.db").write_bytes(b"stray")
    for name in ("stackroom-replica.json", "ocfl_layout.json"):
        (replicas[0] / name).write_bytes(b"?")
    replicas.audit()
    replicas.assert_valid()
    assert replicas.file("map", "a.txt").read_bytes() == b"one"


def test_the_only_replica_makes_a_lost_object_anew_and_says_so(disk, replica):
    keep(disk, "map", {"a.txt": b"one"})
    replica.run("copy")
    replica.folder("map").delete_tree()
    assert "Earlier versions may be lost" in replica.audit(status=1).out
    assert replica.file("map", "a.txt").read_bytes() == b"one"
    assert replica.audit().counts["damaged"] == 0
    replica.assert_valid()


def test_damage_beyond_repair_alerts_once_and_shows_in_the_list(builder, replica):
    builder.load()
    builder.load(TWO, {"1.tif": tiff(2)})
    [master] = [
        file.location for file in builder.archive.walk() if file.name == "1.tif" and ONE in file.relative
    ]
    bad = rot(master), rot(replica.file(ITEM, "1.tif"), 9)
    scheduled = preservation.AuditRequest(scheduled=True, everything=True)
    assert [summary_of(lambda: preservation.audit_copies.fn(scheduled)).status for _ in range(2)] == [
        "failed",
        "done",
    ]
    assert (master.read_bytes(), replica.file(ITEM, "1.tif").read_bytes()) == bad
    assert [one["damaged"] for one in builder.run("list").summary] == [True, False]
    assert events(ITEM).count(("fixity", "failure")) == 1
    master.write_bytes(tiff())
    assert replica.run("audit").counts["repaired"] == 1
    assert [one["damaged"] for one in builder.run("list").summary] == [False, False]


def test_an_outage_is_not_taken_for_loss(builder, replicas):
    builder.load()
    history = events(ITEM)
    for away in (builder.archive, builder.resources, replicas[0]):
        with unmounted(away):
            result = replicas.audit(status=1)
            assert (result.counts["repaired"], result.counts["damaged"], away.is_empty()) == (0, 0, True)
    assert set(events(ITEM)) - set(history) <= {("fixity", "success")}


def test_the_budget_takes_the_oldest_check_first(disk, replica):
    for item in "abc":
        keep(disk, item, {"file": item.encode() * 1000})
    replica.run("copy")
    for item in "cab":
        replica.audit(item)
    assert replica.run("audit").counts["audited"] == 0
    for budget, item in (("--bytes=1KB", "c"), ("--seconds=0.000001", "a"), ("--bytes=1", "b")):
        while not replica.audit("--all", budget).counts["audited"]:
            pass  # It was the installation's turn.
        assert [one for one in "abc" if len(events(one)) == 2] == sorted("cab"[: "cab".index(item) + 1])


def test_rot_in_resources_is_found_and_repaired_from_the_archive_without_any_replica(builder):
    builder.load()
    builder.load(TWO, {"1.tif": tiff(2)})
    before = [contents(builder.folder(item)) for item in (ONE, TWO)], builder.served(), builder.served(TWO)
    (builder.folder() / "1.jp2").write_bytes(rot(builder.folder() / "1.jp2"))
    for name in ("1.jpg", "1.jp2"):
        (builder.folder(TWO) / name).delete()
    assert stackroom("components", "run", "fixity", "--json").counts["failed"] == 2
    assert preservation.audit_copies.fn(preservation.AuditRequest(scheduled=True)).counts["repaired"] == 3
    builder.poll()
    assert (
        [contents(builder.folder(item)) for item in (ONE, TWO)],
        builder.served(),
        builder.served(TWO),
    ) == before


@pytest.mark.parametrize("by", ["flag", "audit"])
def test_a_derivative_with_no_other_copy_is_made_again_and_never_archived(builder, by):
    builder.with_rules(archive_all_files=by == "flag")
    builder.load(ONE, {"1.tif": tiff(), "1.txt": b"Supplied words\n"})
    before = builder.served()
    bad = rot(builder.folder() / "1.jp2")
    (builder.folder() / "1.jpg").delete()
    builder.run("flag", ONE) if by == "flag" else stackroom("preservation", "audit", status=1)
    assert "MADE_AGAIN" in codes(builder.poll())
    assert {name: builder.served()[name] for name in ("1.jp2", "1.jpg", "1.txt")}.items() <= before.items()
    assert bad not in contents(builder.archive).values()
    assert "1.tif" not in builder.names()
    assert stackroom("preservation", "audit", "--all", "--json").counts["damaged"] == 0


def test_a_rotten_supplied_file_is_not_taken_for_an_upload(builder):
    builder.load(ONE, {"1.jpg": jpeg()})
    bad = rot(builder.folder() / "1.jpg", -20)
    builder.run("flag", ONE)
    assert "NEEDS_ATTENTION" in codes(builder.poll())
    assert bad not in contents(builder.archive).values()
    stackroom("preservation", "audit")
    builder.poll()
    assert (builder.served()["1.jpg"], builder.show()["done"]) == (jpeg(), True)


def test_a_redaction_that_awaits_its_flag_is_not_undone(builder, replica):
    builder.load(ONE, {"1.tif": tiff(), "1.txt": b"Call 555-0100\n"})
    (builder.folder() / "1.txt").write_bytes(b"Call XXX-XXXX\n")
    assert codes(replica.audit(status=1)) == ["FILE_EDITED"]
    builder.run("flag", ONE)
    builder.poll()
    assert replica.audit().counts["repaired"] == 0
    assert builder.serving("555-0100") == []


def test_what_was_taken_from_ready_or_a_served_folder_is_not_put_back(library, disk, replica):
    library.deliver(pages(1, 2))
    library.run()
    (collection := Collection(disk)).put([specimen(1)]).export("dwca")
    before = contents(library.ready / BUGLE)
    rot((library.ready / BUGLE).walk(lambda name: name.endswith(".pdf"))[0].location)
    assert replica.audit().counts["repaired"] == 1
    assert contents(library.ready / BUGLE) == before
    (library.ready / BUGLE).delete_tree()
    collection.file("dwca").delete()
    untouched = versions(disk)
    assert codes(replica.audit(status=1)) == ["FILE_MISSING"]
    assert versions(disk) == untouched
    assert not Path(str(library.ready / BUGLE)).exists()


def test_an_archive_that_another_system_empties_is_not_filled_again(builder, replica, monkeypatch):
    monkeypatch.setenv("STACKROOM_COMPONENTS__FIXITY__SCHEDULED", "false")
    builder.load()
    (builder.archive / builder.packages(builder.archive)[0]).delete_tree()
    assert preservation.audit_copies.fn(preservation.AuditRequest(scheduled=True)).counts["audited"] == 1
    assert names(builder.archive) == []
