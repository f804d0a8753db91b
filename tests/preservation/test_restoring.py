"""One replica brings everything back; bags are valid."""

import re

import bagit
import pypdfium2
import pytest

from tasks.items.ledger import monitor, open_ledger
from tests.support.builder import ONE, THREE, TWO, codes, opened, tiff
from tests.support.commands import stackroom
from tests.support.deciding import decide
from tests.support.library import BUGLE, Library, contents, page, pages, sips
from tests.support.mounts import unmounted
from tests.support.replicas import Replicas, keep, lose_everything, rot
from tests.support.specimens import Collection, specimen

ITEM = f"library/{ONE}"


def everything_in_the_ledger():
    with open_ledger() as ledger:
        ids = next(monitor.select_ids(ledger.database, monitor.Selection()))
        return {item: (ledger.get(item), ledger.history(item)) for item in ids}


def as_remade(folder):
    """Lost tiles are cut again from the JPEG 2000, not the master, so they and the PDF have other bytes."""
    files = {
        name: re.sub(rb"(?<=Searchable PDF), [\w. ]+", b"", data) for name, data in contents(folder).items()
    }
    for name in (name for name in files if "/iiif-pages/" in name):
        if name.endswith(".jpg"):
            files[name] = opened(files[name]).size
        elif name.endswith(".pdf"):
            files[name] = [page.get_size() for page in pypdfium2.PdfDocument(files[name])]
    return files


def site(builder):
    return {name: data for name, data in as_remade(builder.web).items() if not name.startswith("logs/")}


@pytest.mark.slow
@pytest.mark.parametrize("where", ["sqlite", "on_postgresql"])
def test_one_replica_brings_back_the_whole_installation(
    where, disk, builder, elsewhere, monkeypatch, request
):
    on_s3 = where != "sqlite" and (request.getfixturevalue(where) or request.getfixturevalue("s3"))
    replicas = Replicas(monkeypatch, elsewhere / "second", on_s3 or elsewhere / "third")
    library, collection = Library(disk / "papers"), Collection(disk / "museum")
    library.deliver(
        [*pages(1, 2), *pages(1, 3, day="20210306"), *pages(1, 3, day="20210308"), page(1, block="XXXED1")]
    )
    library.run("--move")
    library.ingest()
    library.do("file", "--move")
    decide("accept-gap", item="newspapers/20210306/HBU")
    library.ingest()
    replicas.run("copy", "newspapers/20210306/HBU")
    for number, item in enumerate((ONE, TWO, THREE)):
        builder.deliver(
            item, {"1.tif": tiff(number), "2.tif": tiff(number + 5)}, f"Title {number}", aggregations=["MAPS"]
        )
    builder.poll()
    builder.run("set", ONE, "--withdraw-page=2")
    builder.run("set", TWO, "--visibility=private")
    builder.deliver(THREE, {}, status="DELETE")
    builder.poll()
    builder.run("feeds")
    collection.put([specimen(1)]).export("dwca")
    keep(disk, "map", {"a.txt": b"one"})
    stackroom("items", "hold", "map")
    kept = [
        library.filed,
        library.ready,
        library.review,
        builder.archive,
        builder.deleted,
        collection.out,
        disk / "kept",
    ]
    before = everything_in_the_ledger(), [*map(contents, kept)], builder.run("list").summary
    public, resources = site(builder), as_remade(builder.resources)

    lose_everything(disk, replicas[0])
    if on_s3:
        monkeypatch.setenv("STACKROOM_LEDGER", request.getfixturevalue("another_database"))
    assert "restore --all" in builder.poll(status=2).out
    replicas.run("restore", "--all")
    assert everything_in_the_ledger() == before[0]
    assert [*map(contents, kept)] == before[1]
    builder.poll()
    assert (site(builder), as_remade(builder.resources), builder.run("list").summary) == (
        public,
        resources,
        before[2],
    )

    library = Library(disk / "papers")
    library.deliver([*pages(1, 2), *pages(1, 3, day="20210306")])
    assert library.run().counts["sips_made_ready"] == 0
    assert collection.put([specimen(1)]).export("dwca").counts["unchanged"] == 1
    replicas.run("copy", f"--adopt={replicas[0]}")
    assert replicas.audit().counts["repaired"] == 0
    replicas.assert_valid()


@pytest.fixture
def another_database(postgresql):
    from tests.support import servers

    return servers.new_database(postgresql)


def test_a_sip_that_rosetta_may_have_taken_comes_back_beside_ready(library, disk, replica):
    library.deliver(pages(1, 2))
    library.run()
    before = contents(library.ready / BUGLE)
    lose_everything(disk)
    assert codes(replica.run("restore", "--all")) == ["MAY_HAVE_BEEN_TAKEN"]
    assert contents(library.ready / f".stackroom/restored/{BUGLE}") == before
    assert codes(replica.audit()) == ["MAY_HAVE_BEEN_TAKEN"]
    (library := Library(disk)).deliver(pages(1, 2))
    library.run()
    assert sips(library.ready) == {}


def test_folders_that_outlived_the_ledger_outrank_a_stale_replica(builder, replica):
    builder.load(ONE, {"1.tif": tiff(1), "2.tif": tiff(2)})
    with unmounted(replica[0]):
        builder.run("set", ONE, "--visibility=private")
        builder.poll()
    before = as_remade(builder.resources)
    lose_everything()
    replica.run("restore", "--all")
    builder.poll()
    assert (builder.mentions(ONE), builder.show()["access"], as_remade(builder.resources)) == (
        [],
        "private",
        before,
    )


def test_a_ledger_that_outlived_the_folders_gets_them_back(builder, replica):
    builder.load()
    builder.run("feeds")
    before = site(builder), contents(builder.archive)
    builder.root.delete_tree()
    replica.run("restore", "--all")
    builder.poll()
    assert (site(builder), contents(builder.archive)) == before


def test_a_restore_takes_each_file_from_a_replica_that_has_it_sound(disk, replicas):
    folder = keep(disk, "map", {"a.txt": b"one", "b.txt": b"two", "c.txt": b"three"})
    replicas.run("copy")
    for name, number in (
        ("a.txt", 0),
        ("b.txt", 1),
        ("c.txt", 0),
        ("c.txt", 1),
        ("item.json", 0),
        ("inventory.json", 1),
    ):
        rot(replicas.file("map", name, number))
    lose_everything(disk)
    assert "c.txt" in replicas.run("restore", "--all", status=1).summary["failures"][0]["subject"]
    assert contents(folder) == {"a.txt": b"one", "b.txt": b"two"}


def test_an_item_and_an_earlier_version_of_it(builder, replica, elsewhere):
    builder.load(ONE, {"1.tif": tiff(1)})
    first = replica.run("status", ITEM).summary[0]["versions"][-1]["version"]
    builder.load(ONE, {"1.tif": tiff(2)})
    before = contents(builder.archive), builder.read("1.jp2")
    builder.folder().delete_tree()
    (builder.archive / builder.packages(builder.archive)[0]).delete_tree()
    replica.run("restore", ITEM)
    assert (contents(builder.archive), builder.read("1.jp2")) == before
    assert "--out" in replica.run("restore", ITEM, f"--version={first}", status=2).out
    assert "served" in replica.run("restore", ITEM, f"--out={builder.web}/x", status=2).out
    replica.run("restore", ITEM, f"--version={first}", f"--out={elsewhere}/old")
    old = contents(elsewhere / "old").values()
    assert (tiff(1) in old, tiff(2) in old) == (True, False)


@pytest.mark.parametrize("has_a_replica", [False, True])
def test_a_bag_is_valid_and_never_has_damage(builder, elsewhere, monkeypatch, has_a_replica):
    replicas = Replicas(monkeypatch, *[elsewhere / "second"] * has_a_replica)
    builder.load(ONE, {"1.tif": tiff(), "née 100%.txt": b"words\n"})
    replicas.run("bag", ITEM, f"--out={elsewhere}/bag")
    bagit.Bag(f"{elsewhere}/bag").validate()
    assert tiff() in contents(elsewhere / "bag").values()
    assert "not empty" in replicas.run("bag", ITEM, f"--out={elsewhere}/bag", status=2).out
    rot(builder.archive.walk("1.tif".__eq__)[0].location)
    replicas.run("bag", ITEM, f"--out={elsewhere}/again", status=int(not has_a_replica))
    assert (
        (tiff() in contents(elsewhere / "again").values())
        == has_a_replica
        == (elsewhere / "again/bagit.txt").exists()
    )


def test_a_file_that_a_restore_finds_lost_is_at_risk(builder, replica, disk):
    builder.load(ONE, {"1.tif": tiff()})
    rot(replica.file(ITEM, "1.tif"))
    lose_everything(disk)
    replica.run("restore", "--all", status=1)
    builder.poll()
    [status] = replica.run("status", "--at-risk").summary
    assert (status["item"], status["verified_copies"]) == (ITEM, 0)


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_withdrawal_that_only_an_absent_replica_has_is_not_lost(builder, replicas, disk, goes_on):
    builder.load(ONE)
    builder.load(TWO)
    with unmounted(replicas[1]):
        builder.run("set", ONE, "--visibility=private")
    lose_everything(disk)
    with unmounted(replicas[0]):
        assert codes(replicas.run("restore", "--all")) == ["REPLICA_NOT_READ"]
        builder.poll()
        if goes_on:
            builder.deliver(ONE, {"1.tif": tiff(7)})
            builder.poll(status=1)
    assert builder.mentions(ONE)
    before = contents(replicas.folder(ITEM))
    assert "restore --all" in replicas.run("copy", status=1).out
    replicas.audit(status=1)
    assert contents(replicas.folder(ITEM)) == before
    restored = replicas.run("restore", "--all", status=int(goes_on))
    assert ("HISTORIES_DIVERGED" in restored.out) == goes_on
    builder.poll()
    assert (builder.mentions(ONE), builder.show()["access"]) == ([], "private")
    assert builder.mentions(TWO)
    replicas.run("copy")
    assert replicas.audit().counts["damaged"] == 0
    replicas.assert_valid()


def test_a_restore_from_a_stale_replica_also_reads_those_of_the_settings(builder, replicas, disk):
    builder.load(ONE)
    with unmounted(replicas[1]):
        builder.run("set", ONE, "--visibility=private")
    lose_everything(disk)
    replicas.run("restore", "--all", f"--from={replicas[1]}")
    assert builder.show()["access"] == "private"
