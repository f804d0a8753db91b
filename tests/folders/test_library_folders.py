"""A library works only in its known folders, and loses no delivered file."""

import os

import pytest

from tests.support.builder import ONE, TWO, BuilderLibrary, contents, tiff
from tests.support.commands import stackroom
from tests.support.library import names, put
from tests.support.mounts import copy_folder, every_file, move_folder, unmounted
from tests.support.specimens import Collection, specimen

pytestmark = pytest.mark.slow

ROLES = "resources", "web", "archive", "deleted", "processing", "failures"


def test_an_emptied_root_stops_a_poll_before_anything_is_written(any_builder):
    builder = any_builder
    builder.load()
    builder.run("set", ONE, "--visibility=private")
    for item in (ONE, TWO):
        builder.deliver(item)
    for role in ROLES:
        with unmounted(getattr(builder, role)):
            before = every_file(builder.root)
            assert f"stackroom folders adopt {role} --library" in builder.poll(status=2).err
            assert every_file(builder.root) == before
    assert (builder.poll().counts["loaded"], builder.mentions(ONE)) == (2, [])


def test_an_item_can_be_withdrawn_while_the_archive_is_away_but_not_while_the_web_is(builder):
    builder.load()
    with unmounted(builder.web):
        builder.run("set", ONE, "--dark", status=2)
    with unmounted(builder.archive):
        builder.run("set", ONE, "--dark")
    assert (builder.mentions(ONE), builder.poll().counts["refused"]) == ([], 0)


@pytest.mark.parametrize("lost", ["resources", "resources/.stackroom/library.json"])
def test_a_private_item_stays_private_when_its_resources_are_lost_and_it_is_loaded_again(any_builder, lost):
    builder = any_builder
    builder.load()
    builder.run("set", ONE, "--visibility=private")
    (builder.root / lost).delete_tree() if lost == "resources" else (builder.root / lost).delete()
    builder.adopt("resources")
    builder.load()
    assert (builder.show()["access"], builder.mentions(ONE)) == ("private", [])


def test_an_older_copy_of_the_site_is_refused_and_is_made_again_once_adopted(builder):
    builder.load()
    builder.run("feeds")
    copy_folder(builder.web, builder.root / "backup")
    builder.run("set", ONE, "--visibility=private")
    builder.web.delete_tree()
    move_folder(builder.root / "backup", builder.web)
    assert "is an older copy" in builder.poll(status=2).err
    builder.adopt("web")
    assert builder.mentions(ONE) == []


@pytest.mark.parametrize("role", ["resources", "archive", "web"])
def test_another_librarys_folder_is_refused(builder, disk, monkeypatch, role):
    other = BuilderLibrary(disk / "other", monkeypatch)
    for one in (builder, other):
        one.load()
    getattr(builder, role).delete_tree()
    os.symlink(str(getattr(other, role)), str(getattr(builder, role)))
    assert (
        f"The {role} folder {getattr(builder, role)} is the {role} folder of other"
        in builder.poll(status=2).err
    )


def test_no_other_pipeline_may_keep_its_folders_in_the_site_or_take_from_the_archive(builder, library):
    builder.load()
    assert "lies inside the web folder" in library.run(f"--review={builder.web}/review", status=2).err
    assert "is the archive folder" in library.run(f"--ftp={builder.archive}", "--move", status=2).err


def test_no_export_goes_into_a_librarys_site(any_builder):
    any_builder.load()
    collection, before = (
        Collection(any_builder.root / "specimens").put([specimen(1)]),
        names(any_builder.web),
    )
    for out in ("data/", "dwca.zip"):
        said = stackroom(*collection.command("dwca"), f"--out={any_builder.web}/{out}", status=2).err
        assert "the web folder of" in said
    assert names(any_builder.web) == before


def test_adopting_an_empty_archive_makes_the_audit_due(builder):
    builder.load()
    assert stackroom("components", "run", "fixity", "--json").counts["succeeded"] == 1
    builder.archive.delete_tree()
    builder.adopt("archive")
    assert stackroom("components", "run", "fixity", "--json").findings("FILE_MISSING")


def test_the_audit_says_that_it_checks_no_masters_without_an_archive(home, monkeypatch):
    assert "checks no master" not in stackroom("components", "run", "fixity").out
    (settings := home / "no-archive.toml").write_text('[builder]\narchive = ""\n')
    monkeypatch.setenv("STACKROOM_CONFIG", str(settings))
    assert "checks no master" in stackroom("components", "run", "fixity").out


def test_a_moved_library_is_followed_with_its_deposits(builder, disk, monkeypatch):
    builder.load()
    move_folder(builder.root, disk / "moved")
    moved = BuilderLibrary(disk / "moved", monkeypatch)
    moved.poll()
    assert stackroom("components", "run", "fixity", "--json").counts["succeeded"] == 1
    assert moved.show()["archive"].startswith(str(moved.archive))


def test_a_package_with_a_file_open_for_writing_waits(builder):
    builder.deliver(files={"1.tif": tiff(), "notes.csv": b"a,b"})
    put(builder.inbound / ONE, "notes.csv", b"a,")
    with open(str(builder.inbound / f"{ONE}/notes.csv"), "ab", buffering=0) as upload:
        assert builder.poll().counts["waiting"] == 1
        upload.write(b"b")
    assert (builder.poll().counts["loaded"], builder.read("notes.csv")) == (1, b"a,b")


@pytest.mark.parametrize("archives", [True, False])
def test_no_version_of_a_delivered_or_uploaded_file_is_lost(any_builder, archives):
    builder = any_builder
    builder.with_rules(archive_all_files=archives, archive_tiffs=archives)
    first = {"1.tif": tiff(1), "1.txt": b"caf\xe9\x0c\r\n", "a.csv": b"first", "marc.xml": b"<own/>"}
    second = {"1.tif": tiff(2), "1.txt": b"th\xe9\x0c\r\n", "a.csv": b"second", "marc.xml": b"<two/>"}
    builder.load(files=first)
    put(builder.folder(), "b.csv", b"uploaded, and never flagged")
    builder.load(files=second | {"b.csv": b"delivered"})
    kept = set(contents(builder.root).values())
    assert [
        data
        for data in (*first.values(), *second.values(), b"uploaded, and never flagged")
        if data not in kept
    ] == []
    assert (names(builder.processing), b"first" in contents(builder.web).values()) == ([], False)


def test_a_package_stays_in_processing_while_the_archive_lacks_its_master(builder, monkeypatch):
    from tasks.builder.loading import handling

    discard = handling.discard

    def spoil_the_deposit_first(*arguments):
        for file in builder.archive.walk(lambda name: name == "1.tif"):
            file.location.write_bytes(b"rot")
        discard(*arguments)

    builder.deliver()
    with monkeypatch.context() as patch:
        patch.setattr(handling, "discard", spoil_the_deposit_first)
        patch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", ())
        builder.poll(status=1)
    assert tiff() in contents(builder.processing).values()
    builder.poll()
    builder.poll()
    assert (names(builder.processing), tiff() in contents(builder.archive).values()) == ([], True)


def test_a_report_about_no_known_item_is_kept(builder):
    report = b'<REPORT xmlns="http://www.fcla.edu/dls/md/daitss/"><INGEST PACKAGE="other"/></REPORT>'
    put(builder.fda, "report.xml", report)
    builder.run("start-of-day")
    assert (names(builder.fda), contents(builder.deleted)) == ([], {"fda/report.xml": report})


def test_an_export_is_not_published_under_a_dropped_mount(disk):
    collection = Collection(disk).put([specimen(1)])
    collection.export("dwca")
    with unmounted(collection.out):
        assert "adopt exports --out" in stackroom(*collection.command("dwca"), status=2).err
    assert collection.export("dwca").counts["unchanged"] == 1


def test_by_hand_an_export_goes_to_a_deleted_or_copied_folder_and_from_any_ledger(root, monkeypatch):
    collection = Collection(root).put([specimen(1)])
    collection.export("dwca")
    collection.out.delete_tree()
    assert collection.export("dwca").counts["published"] == 1
    copy_folder(collection.out, root / "copy")
    stackroom(*collection.command("dwca"), f"--out={root}/copy/")
    stackroom("folders")
    monkeypatch.setenv("STACKROOM_LEDGER", "another.sqlite")
    assert collection.export("dwca").counts["unchanged"] == 1
