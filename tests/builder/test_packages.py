"""Inbound folders, validation, and what a package does to its item."""

import errno
import hashlib
import os
import re
import shutil
import time
from datetime import date
from pathlib import Path

import pytest
from lxml import html

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.items.ledger import open_ledger
from tests.support.builder import (
    ONE,
    SAMPLES,
    THREE,
    TWO,
    coded,
    codes,
    contents,
    drawing,
    labels,
    tiff,
    values,
)
from tests.support.commands import stackroom

FILES = {"1.tif": tiff(1), "2.tif": tiff(2)}
METS_NAME = f"{ONE}.mets.xml"
METS = sample.mets_for(key_of(ONE), "A title", FILES)
SOUND = {**FILES, METS_NAME: METS}


def edited(old, new, mets=METS):
    assert old.encode() in mets
    return {**FILES, METS_NAME: mets.replace(old.encode(), new.encode())}


@pytest.mark.parametrize(
    "folder", ["te00000001_00001", "TE00000001/00001", "a/b/TE00000001/VID00001", "TE/00/00/00/01/00001"]
)
def test_each_shape_of_folder_is_taken(shelf, folder):
    shelf.send(
        folder, {"1.TIF": FILES["1.tif"], "2.tif": FILES["2.tif"], "te00000001.METS": METS, "Thumbs.db": b"x"}
    )
    assert shelf.poll().counts["loaded"] == 1
    assert (shelf.show()["pages"], shelf.inbound.folders()) == (2, [])
    assert not [name for name in contents(shelf.root) if "Thumbs" in name]


@pytest.mark.parametrize("ending", [".mets", ".METS.XML", ".xml"])
def test_a_loose_mets_is_a_package(shelf, ending):
    mets = sample.mets_for(key_of(ONE), "Loose").decode().replace("UTF-8", "UTF-16").replace("\n", "\r\n")
    (shelf.inbound / (ONE + ending)).write_bytes(mets.encode("utf-16"))
    shelf.poll()
    assert shelf.show()["title"] == "Loose"


FAULTS = {
    "flipped byte": (ONE, SOUND | {"2.tif": FILES["2.tif"][:-1] + b"\0"}, "FILE_DIFFERS"),
    "missing master": (ONE, {"1.tif": FILES["1.tif"], METS_NAME: METS}, "LISTED_FILE_MISSING"),
    "renamed folder": (TWO, SOUND, "NAME_MISMATCH"),
    "second METS": (ONE, SOUND | {"other.mets": METS}, "SEVERAL_METS"),
    "misnamed METS": (ONE, {**FILES, f"{ONE}.mets.txt": METS}, "METS_MISNAMED"),
    "no METS": (ONE, FILES, "NO_SUCH_ITEM"),
    "not XML": (ONE, SOUND | {METS_NAME: METS[:500]}, "METS_UNREADABLE"),
    "entities": (ONE, edited("?>", '?><!DOCTYPE m [<!ENTITY e "x">]>'), "METS_UNREADABLE"),
    "dangling reference": (ONE, edited('FILEID="TIF1"', 'FILEID="NONE"'), "METS_INVALID"),
    "bad BibID": (ONE, edited(">TE00000001<", ">T1<"), "BAD_IDENTIFIER"),
    "bad VID": (ONE, edited(">00001<", ">1<"), "BAD_IDENTIFIER"),
    "no title": (ONE, edited("A title", " "), "NO_TITLE"),
    "bib level": (ONE, edited("COMPLETE", "BIB_LEVEL"), "BIB_LEVEL"),
    "unknown delete": (ONE, edited("COMPLETE", "delete"), "NO_SUCH_ITEM"),
    "path outside": (
        ONE,
        edited('"1.tif"', '"../1.tif"', METS.replace(b"COMPLETE", b"PARTIAL")),
        "UNSAFE_PATH",
    ),
    "names alike": (ONE, SOUND | {"a.csv": b"", "A.csv": b""}, "BAD_FILE_NAME"),
    "newline in a name": (ONE, SOUND | {"a\nb.csv": b""}, "BAD_FILE_NAME"),
    "name not UTF-8": (ONE, SOUND | {os.fsdecode(b"caf\xe9.csv"): b""}, "BAD_FILE_NAME"),
    "unclear access": (
        ONE,
        edited(">-1<", ">staff<", sample.mets_for(key_of(ONE), "T", FILES, visibility=-1)),
        "BAD_VISIBILITY",
    ),
}


@pytest.mark.parametrize(("folder", "files", "code"), FAULTS.values(), ids=FAULTS)
def test_a_bad_package_goes_whole_to_failures_and_stops_no_other(shelf, folder, files, code):
    shelf.send(folder, files)
    shelf.deliver(THREE, {})
    result = shelf.poll()
    assert (codes(result), result.counts["refused"], result.counts["loaded"]) == ([code], 1, 1)
    kept = contents(shelf.failures / folder)
    report = html.fromstring(kept.pop(f"{folder}.log.html")).text_content()
    assert kept == files
    assert result.summary["findings"][0]["remedy"] in report
    assert shelf.names() == set()


def test_check_tells_every_fault_at_once_and_changes_nothing(root):
    files = edited("A title", "") | {"2.tif": FILES["2.tif"][:5000], "3.png": b"<b>"}
    del files["1.tif"]
    sample.deliver(root, ONE, files)
    sample.deliver(root, "TE00000002/00001", {f"{TWO}.mets": sample.mets_for(key_of(TWO), "Sound")})
    before = contents(root)
    result = stackroom("builder", "check", root, "--json", status=1)
    assert [(one["code"], one["subject"].removeprefix(f"{ONE}/")) for one in result.summary["failures"]] == [
        ("FILE_DIFFERS", "2.tif"),
        ("LISTED_FILE_MISSING", "1.tif"),
        ("NO_TITLE", METS_NAME),
        ("UNREADABLE_FILE", "2.tif"),
        ("UNREADABLE_FILE", "3.png"),
    ]
    assert [row["result"] for row in result.summary["rows"]] == ["would be refused", "ready to deliver"]
    assert contents(root) == before
    for sound in ("TE00000002", "TE00000002/00001", f"TE00000002/00001/{TWO}.mets"):
        assert stackroom("builder", "check", root / sound, "--json").counts["faults"] == 0
    stackroom("builder", "check", root / "absent", status=2)


def test_a_mets_error_fails_a_package_and_a_mods_error_warns(shelf, shared):
    shelf.configure(schemas=str(SAMPLES / "schemas"))
    shelf.send(ONE, edited("<METS:fileSec", '<METS:fileSec colour="red"'))
    shelf.deliver(TWO, {}, mods={"colour": "red"})
    result = shelf.poll()
    assert [(one["code"], one["subject"][:16]) for one in result.summary["findings"]] == [
        ("METADATA_WARNING", TWO),
        ("METS_INVALID", ONE),
    ]


def test_other_checksums_are_checked_in_any_case_unless_the_folder_says_not_to(shelf):
    md5, sha = (hashlib.new(name, FILES["1.tif"]).hexdigest() for name in ("md5", "sha256"))
    stated = f'CHECKSUMTYPE="MD5" CHECKSUM="{md5}"'
    wrong = edited(stated, f'CHECKSUMTYPE="SHA-256" CHECKSUM="{sha[::-1]}"')
    shelf.send(ONE, wrong)
    assert codes(shelf.poll()) == ["FILE_DIFFERS"]
    shelf.send(ONE, edited(stated, f'CHECKSUMTYPE="SHA-256" CHECKSUM="{sha.upper()}"'))
    assert codes(shelf.poll()) == []
    shelf.with_rules(perform_checksum=False)
    shelf.send(ONE, wrong)
    assert codes(shelf.poll()) == []


def test_a_link_fails_the_package(shelf, tmp_path):
    shelf.send(ONE, SOUND)
    (tmp_path / "secret.pdf").write_text("secret")
    os.symlink(tmp_path / "secret.pdf", f"{shelf.inbound}/{ONE}/a.csv")
    assert codes(shelf.poll()) == ["UNSAFE_PATH"]
    assert (tmp_path / "secret.pdf").exists()


def test_a_folder_that_listings_pass_over_fails_the_package_and_is_kept(shelf):
    shelf.send(ONE, SOUND | {".staging/a.csv": b"a"})
    assert codes(shelf.poll()) == ["UNSAFE_PATH"]
    assert (shelf.failures / f"{ONE}/.staging/a.csv").exists()


def test_a_delivered_file_does_not_keep_its_senders_permissions(shelf):
    shelf.deliver(files={"a.csv": b"a"})
    os.chmod(f"{shelf.inbound}/{ONE}/a.csv", 0o600)
    shelf.poll()
    served = shelf.web / key_of(ONE).folder
    assert os.stat(f"{served}/a.csv").st_mode == os.stat(f"{served}/marc.xml").st_mode


def test_a_file_that_arrives_during_a_load_is_not_lost(shelf, monkeypatch):
    def arrive(*arguments):
        (shelf.processing / f"{ONE}/2.tif").write_bytes(tiff(2))

    shelf.deliver()
    with monkeypatch.context() as patch:
        patch.setattr("tasks.builder.catalogue.log.Log.clear_errors", arrive)
        shelf.poll()
    shelf.poll()
    assert shelf.show()["pages"] == 2


def test_a_package_that_is_half_moved_is_not_loaded_and_stops_no_other(shelf, s3, monkeypatch):
    def refuse(source, copies):
        if source.name == "2.tif":
            copies[0].delete()
            raise PermissionError(errno.EACCES, "Permission denied", str(source))
        source.delete()

    shelf.inbound = s3
    shelf.with_rules()
    shelf.deliver(files=FILES, status="PARTIAL")
    shelf.deliver(TWO, {})
    with monkeypatch.context() as patch:
        patch.setattr("tasks.builder.moving.delete_if_copied", refuse)
        assert [shelf.poll(status=1).counts["loaded"] for _ in range(2)] == [1, 0]
    assert (shelf.poll().counts["pages_made"], s3.walk()) == (2, [])


def test_an_inbound_folder_refuses_what_its_settings_forbid(shelf):
    shelf.load()
    shelf.with_rules(
        bibid_prefixes="uf|te00000001",
        allow_deletes=False,
        allow_metadata_updates=False,
        allow_folders_no_metadata=False,
    )
    for status in ("DELETE", "METADATA_UPDATE"):
        shelf.deliver(files={}, status=status, folder=f"{status}/{ONE}")
    shelf.send(ONE, {"9.tif": tiff()})
    shelf.deliver(TWO)
    result = shelf.poll()
    assert (result.counts["refused"], codes(result)) == (4, ["NOT_ALLOWED_HERE", "PREFIX_NOT_ALLOWED"])
    assert shelf.packages(shelf.failures) == [ONE, f"{ONE}-DUPLICATE-1", f"{ONE}-DUPLICATE-2", TWO]


def test_a_folder_without_metadata_can_become_a_new_item(shelf, ledger):
    shelf.with_rules(new_item_prefix="ar")
    shelf.send("Box 1 <letters>", {"a.b.tif": tiff()})
    shelf.poll()
    shelf.send("Box 2", {"c.tif": tiff()})
    shelf.poll()
    assert [(one["id"], one["title"]) for one in shelf.run("list").summary] == [
        ("AR00000001_00001", "Box 1 <letters>"),
        ("AR00000002_00001", "Box 2"),
    ]
    assert "a_b.jp2" in shelf.names("AR00000001_00001")


def test_a_package_waits_until_it_is_old_and_has_stopped_growing(shelf):
    def poll():
        return shelf.run("poll").counts["loaded"]

    shelf.configure(settle_seconds=3600, update_settle_seconds=0)
    shelf.deliver()
    shelf.deliver(TWO, {}, status="METADATA_UPDATE")
    for entry in shelf.inbound.walk():
        os.utime(str(entry.location), (0, 0))
    os.mkdir(f"{shelf.inbound}/being filled")
    assert [poll(), poll(), poll()] == [0, 1, 0]
    assert "being filled" in shelf.inbound.folders()
    shelf.configure(settle_seconds=0.01)
    shelf.send(ONE, {"2.tif": tiff(2)})
    time.sleep(0.02)
    assert [poll(), poll()] == [0, 1]
    assert shelf.show()["pages"] == 2


def test_a_mets_without_a_vid_is_the_first_volume_unless_there_are_others(shelf, ledger):
    files = edited("<sobekcm:VID>00001</sobekcm:VID>", "", METS.replace(ONE.encode(), b"TE00000001"))
    shelf.send("TE00000001", files)
    shelf.poll()
    assert shelf.show()["pages"] == 2
    shelf.load("TE00000001_00002", {})
    shelf.send("TE00000001", files)
    assert codes(shelf.poll()) == ["BAD_IDENTIFIER"]


def test_a_poll_can_be_capped(shelf):
    for item in (ONE, TWO, THREE):
        shelf.deliver(item, {})
    counts = shelf.poll("--most=2").counts
    assert (counts["loaded"], counts["waiting"]) == (2, 1)


def test_packages_for_one_item_take_their_turns(shelf):
    shelf.load()
    for number, (status, title) in enumerate(
        [("DELETE", "x"), ("NEW", "Again"), ("METADATA_UPDATE", "Last")]
    ):
        shelf.deliver(
            files={"7.tif": tiff(7)} if status == "NEW" else {},
            title=title,
            status=status,
            folder=f"{number}/{ONE}",
        )
        time.sleep(0.02)
    shelf.poll()
    assert (shelf.show()["title"], shelf.show()["pages"], "1.jp2" in shelf.names()) == ("Last", 1, False)


def test_a_second_load_merges_and_overwrites_no_record(any_shelf):
    shelf, day = any_shelf, date.today()
    shelf.load(files=FILES | {"data/table.csv": b"a,b\n", "marc.xml": b"<theirs/>"})
    before = contents(shelf.folder())
    counts = shelf.load(files={"1.tif": FILES["1.tif"], "2.TIF": tiff(9)}).counts
    after = contents(shelf.folder())
    assert counts["pages_made"] == 1
    assert [after[name] == before[name] for name in ("1.jp2", "2.jp2", "data/table.csv")] == [
        True,
        False,
        True,
    ]
    assert {f"recd_{day:%Y_%m_%d}.mets.xml", f"recd_{day:%Y_%m_%d}A.mets.xml"} <= set(after)
    assert after[f"sobek_files/{ONE}_{day.year}_{day.month}_{day.day}.mets.bak"] == before[METS_NAME]
    assert shelf.packages(shelf.archive) == [f"{ONE}_{day:%Y%m%d}", f"{ONE}_{day:%Y%m%d}A"]
    assert b"<theirs/>" in contents(shelf.archive).values()
    assert (shelf.web / "TE/00/00/00/01/00001/2.jp2").read_bytes() == after["2.jp2"]
    for file in shelf.mets().iterfind(".//{*}file"):
        if (name := values(file, "METS:FLocat/@xlink:href")[0]) in after:
            assert file.get("CHECKSUM") == hashlib.md5(after[name]).hexdigest()


def test_a_failed_reload_leaves_the_live_version_whole(shelf):
    shelf.load()
    before = contents(shelf.folder()), shelf.page()
    shelf.deliver(files={"1.tif": tiff(5)[:3000]}, title="Other")
    assert shelf.poll().counts["refused"] == 1
    assert (contents(shelf.folder()), shelf.page()) == before
    assert shelf.history()[-1] == ("loaded", "failure")


def test_masters_go_only_if_the_archive_has_them(shelf):
    files = {"1.tif": tiff(), "1.tif.txt": b"words\n", "1.QC.jpg": b"x", "a.csv": b"a"}
    shelf.with_rules(archive_all_files=False)
    shelf.load(files=files)
    assert {entry.name for entry in shelf.archive.walk()} == {
        "1.tif",
        "manifest-md5.txt",
        "manifest-sha256.txt",
    }
    assert shelf.names() & set(files) == {"1.tif.txt", "a.csv"}
    assert "1.tif" in values(shelf.mets(), "//@xlink:href")
    shelf.with_rules(archive_all_files=False, archive_tiffs=False)
    shelf.load(TWO)
    shelf.run("flag", TWO)
    shelf.poll()
    assert "1.tif" in shelf.names(TWO)
    assert not [name for name in contents(shelf.web) if name.endswith(".tif")]


def test_a_kept_master_whose_copy_has_gone_bad_is_archived_again_before_it_goes(shelf):
    shelf.configure(delete_after_archive="nothing")
    shelf.load()
    [copy] = shelf.archive.walk(lambda name: name == "1.tif")
    assert not os.path.samefile(str(copy.location), str(shelf.folder() / "1.tif"))
    copy.location.write_bytes(b"rot")
    assert stackroom("components", "run", "fixity", "--workers=0", "--json").counts["failed"] == 1
    shelf.configure(delete_after_archive=None)
    shelf.run("flag", ONE)
    shelf.poll()
    assert "1.tif" not in shelf.names()
    assert tiff() in contents(shelf.archive).values()


def test_an_archive_that_cannot_be_written_leaves_the_package_in_processing(shelf, monkeypatch):
    monkeypatch.setattr("flows.runtime.policies.RETRY_DELAYS", ())
    blocker = Path(f"{shelf.archive}/{ONE}_{date.today():%Y%m%d}")
    blocker.parent.mkdir(parents=True)
    blocker.touch()
    shelf.send(ONE, SOUND)
    shelf.poll(status=1)
    assert (contents(shelf.processing / ONE), shelf.names()) == (SOUND, set())
    assert str(shelf.root) not in "".join(data.decode() for data in contents(shelf.web / "logs").values())
    blocker.unlink()
    assert shelf.poll().counts["pages_reused"] == 2


def test_files_that_staff_upload_are_worked_on_once_the_item_is_flagged(any_shelf):
    shelf = any_shelf
    shelf.load()
    (shelf.folder() / "2.tif").write_bytes(tiff(2))
    assert shelf.poll().counts["refreshed"] == 0
    shelf.run("flag", ONE)
    assert shelf.show()["additional_work"]
    assert shelf.poll().counts["refreshed"] == 1
    assert (shelf.show()["pages"], shelf.show()["done"], "2.tif" in shelf.names()) == (2, True, False)
    assert tiff(2) in contents(shelf.archive).values()

    (shelf.folder() / "3.tif").write_bytes(b"bad")
    shelf.run("flag", ONE)
    [finding] = shelf.poll().findings("NEEDS_ATTENTION")
    assert "3.tif" in finding["message"]
    assert (shelf.show()["additional_work"], shelf.poll().summary["rows"]) == (False, [])
    shelf.folder().delete_tree()
    shelf.run("flag", ONE)
    assert "missing" in shelf.poll().findings("NEEDS_ATTENTION")[0]["message"]


def test_a_resource_folder_of_sobekcm_loads_as_it_is(shelf, shared):
    item, page = (
        "UF00079945_00073",
        {path.name: path.read_bytes() for path in (SAMPLES / "scans/sobekcm-derivatives").iterdir()},
    )
    mets = (
        (SAMPLES / f"mets/{item}.mets").read_bytes().replace(b'RECORDSTATUS="NEW"', b'RECORDSTATUS="PARTIAL"')
    )
    older = {
        "recd_2009_01_01.mets.xml": mets,
        "citation_mets.xml": mets,
        f"sobek_files/{item}_2009_1_1.mets.bak": mets,
    }
    shelf.send("UF/00/07/99/45/00073", {**page, **older, f"{item}.mets.xml": mets})
    result = shelf.poll()
    assert (result.counts["loaded"], result.counts["pages_made"], codes(result)) == (1, 0, [])
    assert [shelf.read(name, item) == page[name] for name in ("00566.jp2", "00566.jpg", "00566thm.jpg")] == [
        True
    ] * 3
    assert len(labels(shelf.mets(item))) == 8


def test_a_supplied_derivative_is_made_again_only_if_its_master_is_newer(shelf):
    supplied = coded(drawing(5), "JPEG")
    shelf.deliver(files=FILES | {"1.jpg": supplied, "2.jpg": supplied})
    os.utime(f"{shelf.inbound}/{ONE}/2.jpg", (0, 0))
    shelf.poll()
    assert [shelf.read(name) == supplied for name in ("1.jpg", "2.jpg", "sobek_files/replaced/2.jpg")] == [
        True,
        False,
        True,
    ]


def test_each_deletion_is_kept_apart(shelf, ledger):
    for _ in range(2):
        shelf.load(files={"data/a.csv": b"a"})
        shelf.deliver(files={}, status="DELETE")
        assert shelf.poll().counts["deleted"] == 1
    assert len([name for name in contents(shelf.deleted) if name.endswith("/data/a.csv")]) == 2
    assert (shelf.resources.walk(), shelf.run("list").summary) == ([], [])


def test_a_held_item_keeps_its_package_waiting(shelf):
    shelf.load()
    stackroom("items", "hold", f"library/{ONE}")
    shelf.deliver(title="Later")
    assert codes(shelf.poll()) == ["ON_HOLD"]
    stackroom("items", "release", f"library/{ONE}")
    shelf.poll()
    assert shelf.show()["title"] == "Later"


def test_a_library_refuses_a_ledger_that_is_not_its_own_but_may_move(shelf, monkeypatch, tmp_path):
    shelf.load()
    shutil.move(str(shelf.root), tmp_path / "moved")
    assert len(stackroom("builder", "list", "--library", tmp_path / "moved", "--json").summary) == 1
    monkeypatch.setenv("STACKROOM_LEDGER", str(tmp_path / "other.sqlite"))
    result = stackroom("builder", "feeds", "--library", tmp_path / "moved", status=2)
    assert re.search("not the one that has this library's catalogue", result.err)
    with open_ledger() as ledger:
        assert ledger.get(f"library/{ONE}") is None
