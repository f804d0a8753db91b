"""Replicas are valid OCFL, store only new bytes, and never take damage or a wrong folder."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from lxml import etree

from tasks.items.ledger import open_ledger
from tasks.items.preservation.replicas.known import find_replicas, prepare_replicas
from tests.support.builder import ONE, codes, tiff
from tests.support.commands import stackroom
from tests.support.library import contents, names, pages, sips, versions
from tests.support.mounts import back_up_ledger, restore_ledger, unmounted
from tests.support.replicas import Replicas, events, keep, rot
from tests.support.specimens import Collection, specimen


def stored(replicas, item, version):
    return sorted(
        name.partition("/content/")[2]
        for name in names(replicas.folder(item))
        if name.startswith(f"v{version}/content/")
    )


def test_a_change_is_a_version_that_stores_only_new_bytes(root, disk, elsewhere, monkeypatch):
    replicas = Replicas(monkeypatch, root / "second", elsewhere / "third")
    keep(disk, "map", {"a.txt": b"one", "b/c.txt": b"two"})
    assert replicas.run("copy").counts["copied"] == 1
    before = [versions(one) for one in replicas.roots]
    assert replicas.run("copy").counts["copied"] == 0
    assert replicas.audit().counts["files_read"] > 4
    assert replicas.run("copy", "map").counts["unchanged"] == 1
    assert [versions(one) for one in replicas.roots] == before
    keep(disk, "map", {"b/c.txt": b"three", "d.txt": b"one"})
    replicas.run("copy")
    assert stored(replicas, "map", 2) == ["files/files/b/c.txt", "history.json", "item.json", "premis.xml"]
    assert contents(replicas.folder("map")) == contents(replicas.folder("map", 1))
    replicas.assert_valid()


def test_a_person_can_read_an_object(builder, replica, shared):
    builder.load(ONE, {"1.tif": tiff()}, "Harbour views")
    builder.run("set", ONE, "--visibility=private")
    item = f"library/{ONE}"
    described = json.loads(replica.file(item, "item.json").read_bytes())
    assert (described["content"]["title"], described["catalogue"]["volumes"][0]["visibility"]) == (
        "Harbour views",
        -1,
    )
    premis = etree.fromstring(replica.file(item, "premis.xml").read_bytes())
    etree.XMLSchema(file=str(next((shared / "items").rglob("premis*.xsd")))).assertValid(premis)
    assert {"loaded", "edited", "fmt/353", "x-fmt/392"} <= set(premis.itertext())
    assert b"no stackroom to read it" in (replica[0] / "README.txt").read_bytes()


def test_any_name_is_kept_and_comes_back(disk, replica):
    files = {
        name: name.encode(errors="replace")
        for name in ("a\nb", "A.txt", "a.txt", "é %41.txt", os.fsdecode(b"\xff.txt"), "x" * 250)
    }
    item = "Bücher/" + "long " * 60 + "%2F?"
    folder = disk / "kept"
    for name, data in files.items():
        (folder / name).write_bytes(data)
    with open_ledger() as ledger:
        ledger.put(item)
        ledger.add_files(item, str(folder), label="../up")
    replica.run("copy")
    replica.assert_valid()
    for file in folder.walk():
        file.location.delete()
    (folder / "another").write_bytes(b"")
    replica.run("restore", item)
    assert contents(folder) == files | {"another": b""}


def test_two_files_with_one_md5_are_both_kept(disk, replica):
    first = bytes.fromhex(
        "4dc968ff0ee35c209572d4777b721587d36fa7b21bdc56b74a3dc0783e7b9518afbfa200a8284bf36e8e4b55b35f427593d849676da0d1555d8360fb5f07fea2"
    )
    second = first[:35] + b"\x02" + first[36:55] + b"\xd5" + first[56:]
    folder = keep(disk, "pair", {"1": first, "2": second})
    assert (folder / "1").md5() == (folder / "2").md5()
    replica.run("copy")
    assert [replica.file("pair", name).read_bytes() for name in "12"] == [first, second]


def test_damage_is_not_copied_and_the_rest_is(disk, replica):
    folder = keep(disk, "map", {"a.txt": b"sound", "b.txt": b"to rot"})
    bad = rot(folder / "b.txt")
    assert codes(replica.run("copy", status=1)) == ["NOT_COPIED"]
    assert b"sound" in contents(replica[0]).values()
    assert bad not in contents(replica[0]).values()
    assert replica.run("status").summary["at_risk"] == {"damaged": 1}
    replica.assert_valid()
    (folder / "b.txt").write_bytes(b"to rot")
    assert replica.run("copy").counts["copied"] == 1
    assert replica.run("status").summary["items_by_verified_copies"] == {"2": 1}


def test_rot_after_the_first_copy_does_not_reach_a_later_version(builder, replica):
    builder.load()
    bad = [rot(builder.folder() / name) for name in ("1.jp2", f"{ONE}.mets.xml")]
    stackroom("items", "hold", f"library/{ONE}")
    assert json.loads(replica.file(f"library/{ONE}", "item.json").read_bytes())["held"]
    assert set(bad).isdisjoint(contents(replica[0]).values())


def test_a_replica_that_is_away_is_left_alone_and_catches_up(disk, replicas):
    keep(disk, "map", {"a.txt": b"one"})
    replicas.run("copy")
    with unmounted(replicas[1]):
        keep(disk, "map", {"a.txt": b"two"})
        assert "Mount it" in replicas.run("copy", status=1).out
        assert replicas[1].is_empty()
        assert replicas.run("status").summary["at_risk"] == {"not in every replica": 1}
    replicas.run("copy")
    assert contents(replicas.folder("map")) == contents(replicas.folder("map", 1))
    replicas[1].delete_tree()
    replicas.run("copy", status=1)
    replicas.run("copy", f"--adopt={replicas[1]}")
    assert contents(replicas.folder("map")) == contents(replicas.folder("map", 1))
    replicas.assert_valid()


def test_wrong_places_are_refused(builder, elsewhere, monkeypatch):
    builder.load()
    (elsewhere / "photos/mine.jpg").write_bytes(b"mine")
    for roots, status, words in (
        ([builder.web / "copy"], 2, "overlaps the web folder"),
        ([builder.root], 2, "overlaps"),
        ([elsewhere / "a", elsewhere / "a/b"], 2, "lies in, the replica"),
        ([elsewhere / "photos"], 1, "is no replica"),
        ([], 2, "No replica is set"),
    ):
        assert words in Replicas(monkeypatch, *roots).run("copy", status=status).out
    assert names(elsewhere) == ["photos/mine.jpg"]


def test_an_older_ledger_does_not_write_over_later_history(disk, replica):
    keep(disk, "map", {"a.txt": b"one"})
    replica.run("copy")
    older = back_up_ledger()
    stackroom("items", "hold", "map")
    restore_ledger(older)
    stackroom("components", "run", "fixity")
    assert "the ledger lacks" in replica.audit(status=1).out
    assert "the ledger lacks" in replica.run("copy", "map", status=1).out
    replica.run("restore", "--all")
    with open_ledger() as ledger:
        assert ledger.get("map").held
    assert events("map") == [("fixity", "success"), ("held", "success")]
    assert replica.run("copy").counts["copied"] == 0


def test_a_package_stays_until_the_replicas_have_it(builder, replica):
    builder.poll()
    builder.deliver()
    with unmounted(replica[0]):
        result = builder.poll(status=1)
        assert (result.counts["loaded"], "was kept" in result.out) == (1, True)
        assert tiff() in contents(builder.processing).values()
    builder.poll()
    assert names(builder.processing) == []
    assert tiff() in contents(replica[0]).values()
    assert len(builder.packages(builder.archive)) == 1


def test_a_master_that_staff_uploaded_stays_until_the_replicas_have_it(builder, replica):
    builder.load()
    (builder.folder() / "2.tif").write_bytes(tiff(2))
    with unmounted(replica[0]):
        builder.run("flag", ONE)
        builder.poll(status=1)
        assert "2.tif" in builder.names()
    builder.poll()
    assert "2.tif" not in builder.names()
    assert tiff(2) in contents(replica[0]).values()


@pytest.mark.parametrize("command", ["run", "sort", "package", "file", "clean-ftp"])
def test_no_page_is_deleted_until_the_replicas_have_it(library, replica, command):
    library.deliver([*pages(1, 2), "HBUED1-20210305-003 copy.pdf.pdf"][: 3 if command == "sort" else 2])
    replica.run("copy")
    source, flags = {"package": library.sorted, "file": library.ready}.get(command, library.ftp), ["--move"]
    with unmounted(replica[0]):
        if command not in ("run", "sort"):
            library.do("sort" if command == "package" else "run")
            library.ingest()
        if command == "clean-ftp":
            flags = ["--from=2021-03-05", "--to=2021-03-05", "--yes"]
        before = {data for name, data in contents(source).items() if name.endswith(".pdf")}
        assert "not every replica has it" in library.do(command, *flags, status=1).out
        assert before <= set(contents(source).values())
    library.do(command, *flags)
    assert [name for name in names(source) if name.endswith(".pdf")] == []
    assert before <= set(contents(replica[0]).values())
    assert len(sips(library.ready)) + len(sips(library.filed)) == (command != "sort")


def test_each_release_of_an_export_is_a_version(disk, replica):
    collection, releases = Collection(disk), []
    for count in (1, 2):
        collection.put([*map(specimen, range(count))]).export("dwca")
        releases.append(collection.file("dwca").read_bytes())
    assert set(releases) <= set(contents(replica[0]).values())
    replica.assert_valid()


def test_threads_that_make_a_replica_at_once_agree_on_it(elsewhere):
    def prepare(root):
        found = prepare_replicas(ledger.database, find_replicas(ledger.database, [root]))
        return tuple(found.ids), tuple(found.away.values())

    with open_ledger() as ledger, ThreadPoolExecutor(4) as pool:
        for number in range(10):
            [(ids, faults)] = set(pool.map(prepare, [elsewhere / str(number)] * 4))
            assert (len(ids), faults) == (1, ())
