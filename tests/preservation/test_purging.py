"""A purge reaches every copy, and no backup, stale replica or delivery undoes it."""

import errno
import shutil

from tasks.common.storage import S3Location
from tasks.common.storage.s3_client import client_for
from tasks.items.ledger import open_ledger
from tests.support.builder import ONE, TWO, codes, tiff
from tests.support.commands import stackroom
from tests.support.library import contents, names, pages
from tests.support.mounts import unmounted
from tests.support.replicas import Replicas, events, keep, lose_everything, rot
from tests.support.specimens import Collection, specimen

ITEM = f"library/{ONE}"


def purge(replicas, item, status=0):
    return replicas.run(
        "purge", item, "--by=Registrar", "--reason=Order 12", f"--confirm={item}", status=status
    )


def test_a_purge_reaches_every_copy_and_version_and_stays(builder, replicas, disk, home):
    builder.load(ONE, {"1.tif": tiff(1), "1.txt": b"Libellous words\n"}, "Libellous title")
    builder.load(ONE, {"1.tif": tiff(2), "1.txt": b"Libellous too\n"}, "Libellous title")
    builder.load(TWO, {"1.tif": tiff(3)})
    builder.run("feeds")
    rot(builder.folder() / "1.txt", -2)
    rot(replicas.file(ITEM, "1.txt"), -2)
    replicas.audit()
    replicas.run("purge", ITEM, "--by=Registrar", "--reason=Order 12", "--confirm=other", status=2)

    def traces(*roots):
        found = ((name, data) for root in roots for name, data in contents(root).items())
        return [name for name, data in found if b"Libellous" in data or data in (tiff(1), tiff(2))]

    with unmounted(replicas[1]):
        assert "still has the Item" in purge(replicas, ITEM, status=1).out
    assert traces(disk, replicas[0]) == builder.mentions(ONE) == [*home.glob("artifacts/damaged/*/*")] == []
    assert traces(replicas[1])
    lose_everything(disk)
    replicas.run("restore", "--all")
    builder.poll()
    replicas.run("copy")
    assert traces(disk, *replicas.roots) == []
    with open_ledger() as ledger:
        [event] = (one for one in ledger.history(ITEM) if one.name == "purged")
    assert (event.agent, event.report["note"]) == ("Registrar", "Order 12")
    builder.deliver(ONE)
    assert builder.poll().counts["loaded"] == 0
    assert [one["id"] for one in builder.run("list").summary] == [TWO]
    replicas.assert_valid()


def test_a_purge_erases_the_versions_that_a_bucket_keeps(disk, s3, monkeypatch):
    client, bucket = client_for(s3.access), f"versioned-{s3.key}"
    client.create_bucket(Bucket=bucket)
    client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    replicas = Replicas(monkeypatch, S3Location(bucket, "replica", s3.access))
    for data in (b"one", b"two"):
        folder = keep(disk, "map", {"a.txt": data})
        replicas.run("copy")
    purge(replicas, "map")
    listed = client.list_object_versions(Bucket=bucket)
    assert [
        one["Key"] for one in (*listed["Versions"], *listed.get("DeleteMarkers", ())) if "map" in one["Key"]
    ] == []
    assert (names(folder), events("map")[-1]) == ([], ("purged", "success"))


def test_a_backup_from_before_a_purge_does_not_undo_it(builder, replica, disk, home, tmp_path_factory):
    builder.load(ONE, {"1.tif": tiff(1)})
    backups = {folder: tmp_path_factory.mktemp("backup") for folder in (home, disk.path)}
    for folder, backup in backups.items():
        shutil.copytree(folder, backup, dirs_exist_ok=True)
    purge(replica, ITEM)
    lose_everything(disk)
    for folder, backup in backups.items():
        shutil.copytree(backup, folder, dirs_exist_ok=True)
    assert "restore --all" in replica.audit(status=1).out
    assert "PURGED_BUT_KEPT" in replica.run("restore", "--all", status=1).out
    assert (builder.mentions(ONE), names(replica.folder(ITEM))) == ([], [])
    purge(replica, ITEM)
    assert tiff(1) not in contents(disk).values()
    assert events(ITEM).count(("purged", "success")) == 1
    assert "was purged" in replica.run("restore", ITEM, status=2).out
    replica.run("restore", "--all")


def test_a_purge_that_only_the_folders_know_reaches_a_stale_replica(builder, replica):
    builder.load(ONE, {"1.tif": tiff(1)})
    with unmounted(replica[0]):
        purge(replica, ITEM, status=1)
    lose_everything()
    assert "PURGED_BUT_KEPT" in replica.run("restore", "--all", status=1).out
    assert (builder.mentions(ONE), names(replica.folder(ITEM))) == ([], [])


def test_a_purged_issue_leaves_ready_and_is_not_sorted_again(library, replica, disk):
    library.deliver(pages(1, 2))
    library.run()
    library.ingest()
    library.do("file")
    purge(replica, "newspapers/20210305/HBU")
    assert "ON_HOLD" in codes(library.run())
    assert {name.split("/")[0] for name in names(disk) if name.endswith(".pdf")} == {"ftp"}
    assert names(replica.folder("newspapers/20210305/HBU")) == []


def test_an_item_that_came_back_and_is_held_again_is_still_copied(disk, replica):
    keep(disk, "map", {"a.txt": b"one"})
    purge(replica, "map")
    with unmounted(replica[0]):
        stackroom("items", "release", "map")
        keep(disk, "map", {"a.txt": b"two"})
        stackroom("items", "hold", "map")
    replica.run("copy")
    assert replica.file("map", "a.txt").read_bytes() == b"two"


def test_a_purged_export_leaves_the_public_folder(disk, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_URL", "https://example.org/data")
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_FOLDER", str((collection := Collection(disk)).out))
    for count in (1, 2):
        collection.put([specimen(number + 1) for number in range(count)]).export("dwca")
    assert len([name for name in names(collection.out) if name.endswith(".zip")]) == 2
    [item] = stackroom("items", "list", "--json").summary
    purge(Replicas(monkeypatch), item["id"])
    assert [
        name
        for name, data in contents(collection.out).items()
        if b"dwca.zip" in name.encode() + data and ".stackroom" not in name
    ] == []


def test_a_restore_fails_if_a_purge_cannot_reach_a_replica(disk, replicas, monkeypatch):
    def refuse(replica, purged):
        if replica.root == replicas[1]:
            raise OSError(errno.EROFS, "Read-only file system")

    keep(disk, "map", {"a.txt": b"one"})
    replicas.run("copy")
    with unmounted(replicas[1]):
        purge(replicas, "map", status=1)
    monkeypatch.setattr("tasks.items.preservation.replicas.known.carry_out_purges", refuse)
    [failure] = replicas.run("restore", "--all", status=1).summary["failures"]
    assert failure["subject"] == str(replicas[1])
