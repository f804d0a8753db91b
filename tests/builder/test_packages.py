"""Inbound folders and validation."""

import errno
import hashlib
import json
import os
import time

import pytest
from lxml import html

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tests.support.builder import (
    ONE,
    SAMPLES,
    THREE,
    TWO,
    codes,
    contents,
    tiff,
)
from tests.support.commands import stackroom

pytestmark = pytest.mark.slow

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
def test_each_shape_of_folder_is_taken(builder, folder):
    builder.send(
        folder, {"1.TIF": FILES["1.tif"], "2.tif": FILES["2.tif"], "te00000001.METS": METS, "Thumbs.db": b"x"}
    )
    assert builder.poll().counts["loaded"] == 1
    assert (builder.show()["pages"], builder.inbound.folders()) == (2, [])
    assert not [name for name in contents(builder.root) if "Thumbs" in name]


@pytest.mark.parametrize("ending", [".mets", ".METS.XML", ".xml"])
def test_a_loose_mets_is_a_package(builder, ending):
    mets = sample.mets_for(key_of(ONE), "Loose").decode().replace("UTF-8", "UTF-16").replace("\n", "\r\n")
    (builder.inbound / (ONE + ending)).write_bytes(mets.encode("utf-16"))
    builder.poll()
    assert builder.show()["title"] == "Loose"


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
    "names alike": (ONE, SOUND | {"a.csv": b"a,b", "A.csv": b"a,b"}, "BAD_FILE_NAME"),
    "newline in a name": (ONE, SOUND | {"a\nb.csv": b"a,b"}, "BAD_FILE_NAME"),
    "name not UTF-8": (ONE, SOUND | {os.fsdecode(b"caf\xe9.csv"): b"a,b"}, "BAD_FILE_NAME"),
    "unclear access": (
        ONE,
        edited(">-1<", ">staff<", sample.mets_for(key_of(ONE), "T", FILES, visibility=-1)),
        "BAD_VISIBILITY",
    ),
}


@pytest.mark.parametrize(("folder", "files", "code"), FAULTS.values(), ids=FAULTS)
def test_a_bad_package_goes_whole_to_failures_and_stops_no_other(builder, folder, files, code):
    builder.send(folder, files)
    builder.deliver(THREE, {})
    result = builder.poll()
    assert (codes(result), result.counts["refused"], result.counts["loaded"]) == ([code], 1, 1)
    kept = contents(builder.failures / folder)
    report = html.fromstring(kept.pop(f"{folder}.log.html")).text_content()
    [finding, *_] = json.loads(kept.pop(f"{folder}.log.json"))["findings"]
    assert (kept, finding["code"]) == (files, code)
    assert result.summary["findings"][0]["remedy"] in report
    assert builder.names() == set()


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


def test_a_mets_error_fails_a_package_and_a_mods_error_warns(builder, shared):
    builder.configure(schemas=str(SAMPLES / "schemas"))
    builder.send(ONE, edited("<METS:fileSec", '<METS:fileSec colour="red"'))
    builder.deliver(TWO, {}, mods={"colour": "red"})
    result = builder.poll()
    assert [(one["code"], one["subject"][:16]) for one in result.summary["findings"]] == [
        ("METADATA_WARNING", TWO),
        ("METS_INVALID", ONE),
    ]


def test_other_checksums_are_checked_in_any_case_unless_the_folder_says_not_to(builder):
    md5, sha = (hashlib.new(name, FILES["1.tif"]).hexdigest() for name in ("md5", "sha256"))
    stated = f'CHECKSUMTYPE="MD5" CHECKSUM="{md5}"'
    wrong = edited(stated, f'CHECKSUMTYPE="SHA-256" CHECKSUM="{sha[::-1]}"')
    builder.send(ONE, wrong)
    assert codes(builder.poll()) == ["FILE_DIFFERS"]
    builder.send(ONE, edited(stated, f'CHECKSUMTYPE="SHA-256" CHECKSUM="{sha.upper()}"'))
    assert codes(builder.poll()) == []
    builder.with_rules(perform_checksum=False)
    builder.send(ONE, wrong)
    assert codes(builder.poll()) == []


def test_a_link_fails_the_package(builder, tmp_path):
    builder.send(ONE, SOUND)
    (tmp_path / "secret.pdf").write_text("secret")
    os.symlink(tmp_path / "secret.pdf", f"{builder.inbound}/{ONE}/a.csv")
    assert codes(builder.poll()) == ["UNSAFE_PATH"]
    assert (tmp_path / "secret.pdf").exists()


def test_a_folder_that_listings_pass_over_fails_the_package_and_is_kept(builder):
    builder.send(ONE, SOUND | {".staging/a.csv": b"a"})
    assert codes(builder.poll()) == ["UNSAFE_PATH"]
    assert (builder.failures / f"{ONE}/.staging/a.csv").exists()


def test_a_delivered_file_does_not_keep_its_senders_permissions(builder):
    builder.deliver(files={"a.csv": b"a"})
    os.chmod(f"{builder.inbound}/{ONE}/a.csv", 0o600)
    builder.poll()
    served = builder.web / key_of(ONE).folder
    assert os.stat(f"{served}/a.csv").st_mode == os.stat(f"{served}/marc.xml").st_mode


def test_a_file_that_arrives_during_a_load_is_not_lost(builder, monkeypatch):
    def arrive(*arguments):
        (builder.processing / f"{ONE}/2.tif").write_bytes(tiff(2))

    builder.deliver()
    with monkeypatch.context() as patch:
        patch.setattr("tasks.builder.catalogue.log.BuilderLog.clear_errors", arrive)
        builder.poll()
    builder.poll()
    assert builder.show()["pages"] == 2


def test_a_package_that_is_half_moved_is_not_loaded_and_stops_no_other(builder, s3, monkeypatch):
    def refuse(deletions):
        for source, copies, *_ in deletions:
            if source.name == "2.tif":
                copies[0].delete()
                raise PermissionError(errno.EACCES, "Permission denied", str(source))
            source.delete()

    builder.inbound = s3
    builder.with_rules()
    builder.deliver(files=FILES, status="PARTIAL")
    builder.deliver(TWO, {})
    with monkeypatch.context() as patch:
        patch.setattr("tasks.builder.intake.moving.delete_files", refuse)
        assert [builder.poll(status=1).counts["loaded"] for _ in range(2)] == [1, 0]
    assert (builder.poll().counts["pages_made"], s3.walk()) == (2, [])


def test_an_inbound_folder_refuses_what_its_settings_forbid(builder):
    builder.load()
    builder.with_rules(
        bibid_prefixes="uf|te00000001",
        allow_deletes=False,
        allow_metadata_updates=False,
        allow_folders_no_metadata=False,
    )
    for status in ("DELETE", "METADATA_UPDATE"):
        builder.deliver(files={}, status=status, folder=f"{status}/{ONE}")
    builder.send(ONE, {"9.tif": tiff()})
    builder.deliver(TWO)
    result = builder.poll()
    assert (result.counts["refused"], codes(result)) == (4, ["NOT_ALLOWED_HERE", "PREFIX_NOT_ALLOWED"])
    assert builder.packages(builder.failures) == [ONE, f"{ONE}-DUPLICATE-1", f"{ONE}-DUPLICATE-2", TWO]


def test_a_folder_without_metadata_can_become_a_new_item(builder, ledger):
    builder.with_rules(new_item_prefix="ar")
    builder.send("Box 1 <letters>", {"a.b.tif": tiff()})
    builder.poll()
    builder.send("Box 2", {"c.tif": tiff()})
    builder.poll()
    assert [(one["id"], one["title"]) for one in builder.run("list").summary] == [
        ("AR00000001_00001", "Box 1 <letters>"),
        ("AR00000002_00001", "Box 2"),
    ]
    assert "a_b.jp2" in builder.names("AR00000001_00001")


def test_a_package_waits_until_it_is_old_and_has_stopped_growing(builder):
    def poll():
        return builder.run("poll").counts["loaded"]

    builder.configure(settle_seconds=3600, update_settle_seconds=0)
    builder.deliver()
    builder.deliver(TWO, {}, status="METADATA_UPDATE")
    for entry in builder.inbound.walk():
        os.utime(str(entry.location), (0, 0))
    os.mkdir(f"{builder.inbound}/being filled")
    assert [poll(), poll(), poll()] == [0, 1, 0]
    assert "being filled" in builder.inbound.folders()
    builder.configure(settle_seconds=0.01)
    builder.send(ONE, {"2.tif": tiff(2)})
    time.sleep(0.02)
    assert [poll(), poll()] == [0, 1]
    assert builder.show()["pages"] == 2


def test_a_poll_says_why_a_package_waits(builder):
    builder.deliver()
    notes = builder.poll("--settle=900").summary["notes"]
    assert any("1 package" in note and "900 seconds" in note for note in notes)


def test_a_mets_without_a_vid_is_the_first_volume_unless_there_are_others(builder, ledger):
    files = edited("<sobekcm:VID>00001</sobekcm:VID>", "", METS.replace(ONE.encode(), b"TE00000001"))
    builder.send("TE00000001", files)
    builder.poll()
    assert builder.show()["pages"] == 2
    builder.load("TE00000001_00002", {})
    builder.send("TE00000001", files)
    assert codes(builder.poll()) == ["BAD_IDENTIFIER"]


def test_a_poll_can_be_capped(builder):
    for item in (ONE, TWO, THREE):
        builder.deliver(item, {})
    counts = builder.poll("--most=2").counts
    assert (counts["loaded"], counts["waiting"]) == (2, 1)


def test_packages_for_one_item_take_their_turns(builder):
    builder.load()
    for number, (status, title) in enumerate(
        [("DELETE", "x"), ("NEW", "Again"), ("METADATA_UPDATE", "Last")]
    ):
        builder.deliver(
            files={"7.tif": tiff(7)} if status == "NEW" else {},
            title=title,
            status=status,
            folder=f"{number}/{ONE}",
        )
        time.sleep(0.02)
    builder.poll()
    assert (builder.show()["title"], builder.show()["pages"], "1.jp2" in builder.names()) == (
        "Last",
        1,
        False,
    )
