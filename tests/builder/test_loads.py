"""What a package does to its item, the archive and the holding folder."""

import hashlib
import os
import re
import shutil
from datetime import date
from pathlib import Path

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.items.ledger import open_ledger
from tests.support.builder import (
    ONE,
    SAMPLES,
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


def test_a_second_load_merges_and_overwrites_no_record(any_builder):
    builder, day = any_builder, date.today()
    builder.load(files=FILES | {"data/table.csv": b"a,b\n", "marc.xml": b"<theirs/>"})
    before = contents(builder.folder())
    counts = builder.load(files={"1.tif": FILES["1.tif"], "2.TIF": tiff(9)}, status="PARTIAL").counts
    after = contents(builder.folder())
    assert counts["pages_made"] == 1
    assert [after[name] == before[name] for name in ("1.jp2", "2.jp2", "data/table.csv")] == [
        True,
        False,
        True,
    ]
    assert {f"recd_{day:%Y_%m_%d}.mets.xml", f"recd_{day:%Y_%m_%d}A.mets.xml"} <= set(after)
    assert after[f"sobek_files/{ONE}_{day.year}_{day.month}_{day.day}.mets.bak"] == before[METS_NAME]
    assert builder.packages(builder.archive) == [f"{ONE}_{day:%Y%m%d}", f"{ONE}_{day:%Y%m%d}A"]
    assert b"<theirs/>" in contents(builder.archive).values()
    builder.run("set", ONE, "--accept", "OUTDATED_FILE")  # the table may quote the page that was replaced
    assert (builder.web / "TE/00/00/00/01/00001/2.jp2").read_bytes() == after["2.jp2"]
    for file in builder.mets().iterfind(".//{*}file"):
        if (name := values(file, "METS:FLocat/@xlink:href")[0]) in after:
            assert file.get("CHECKSUM") == hashlib.md5(after[name]).hexdigest()


def test_a_failed_reload_leaves_the_live_version_whole(builder):
    builder.load()
    before = contents(builder.folder()), builder.page()
    builder.deliver(files={"1.tif": tiff(5)[:3000]}, title="Other")
    assert builder.poll().counts["refused"] == 1
    assert (contents(builder.folder()), builder.page()) == before
    assert builder.history()[-1] == ("loaded", "failure")


def test_masters_go_only_if_the_archive_has_them(builder):
    files = {"1.tif": tiff(), "1.tif.txt": b"words\n", "1.QC.jpg": b"x", "a.csv": b"a"}
    builder.with_rules(archive_all_files=False)
    builder.load(files=files)
    assert {entry.name for entry in builder.archive.walk()} == {
        "1.tif",
        "manifest-md5.txt",
        "manifest-sha256.txt",
    }
    assert builder.names() & set(files) == {"1.tif.txt", "a.csv"}
    assert "1.tif" in values(builder.mets(), "//@xlink:href")
    builder.with_rules(archive_all_files=False, archive_tiffs=False)
    builder.load(TWO)
    builder.run("flag", TWO)
    builder.poll()
    assert "1.tif" in builder.names(TWO)
    assert not [name for name in contents(builder.web) if name.endswith(".tif")]


def test_a_kept_master_whose_copy_has_gone_bad_is_archived_again_before_it_goes(builder):
    builder.configure(delete_after_archive="nothing")
    builder.load()
    [copy] = builder.archive.walk(lambda name: name == "1.tif")
    assert not os.path.samefile(str(copy.location), str(builder.folder() / "1.tif"))
    copy.location.write_bytes(b"rot")
    assert stackroom("components", "run", "fixity", "--workers=0", "--json").counts["failed"] == 1
    builder.configure(delete_after_archive=None)
    builder.run("flag", ONE)
    builder.poll()
    assert "1.tif" not in builder.names()
    assert tiff() in contents(builder.archive).values()


def test_an_archive_that_cannot_be_written_leaves_the_package_in_processing(builder, monkeypatch):
    monkeypatch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", ())
    blocker = Path(f"{builder.archive}/{ONE}_{date.today():%Y%m%d}")
    blocker.parent.mkdir(parents=True)
    blocker.touch()
    builder.send(ONE, SOUND)
    builder.poll(status=1)
    assert (contents(builder.processing / ONE), builder.names()) == (SOUND, set())
    assert str(builder.root) not in "".join(data.decode() for data in contents(builder.web / "logs").values())
    blocker.unlink()
    assert builder.poll().counts["pages_reused"] == 2


def test_files_that_staff_upload_are_worked_on_once_the_item_is_flagged(any_builder):
    builder = any_builder
    builder.load()
    (builder.folder() / "2.tif").write_bytes(tiff(2))
    assert builder.poll().counts["refreshed"] == 0
    builder.run("flag", ONE)
    assert builder.show()["additional_work"]
    assert builder.poll().counts["refreshed"] == 1
    assert (builder.show()["pages"], builder.show()["done"], "2.tif" in builder.names()) == (2, True, False)
    assert tiff(2) in contents(builder.archive).values()

    (builder.folder() / "3.tif").write_bytes(b"bad")
    builder.run("flag", ONE)
    [finding] = builder.poll().findings("NEEDS_ATTENTION")
    assert "3.tif" in finding["message"]
    assert (builder.show()["additional_work"], builder.poll().summary["rows"]) == (False, [])
    builder.folder().delete_tree()
    builder.run("flag", ONE)
    assert "missing" in builder.poll().findings("NEEDS_ATTENTION")[0]["message"]


def test_a_resource_folder_of_sobekcm_loads_as_it_is(builder, shared):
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
    builder.send("UF/00/07/99/45/00073", {**page, **older, f"{item}.mets.xml": mets})
    result = builder.poll()
    assert (result.counts["loaded"], result.counts["pages_made"], codes(result)) == (1, 0, ["TEXT_ENCODING"])
    assert [
        builder.read(name, item) == page[name] for name in ("00566.jp2", "00566.jpg", "00566thm.jpg")
    ] == [True] * 3
    assert len(labels(builder.mets(item))) == 8


def test_a_supplied_derivative_is_made_again_only_if_its_master_is_newer(builder):
    supplied = coded(drawing(5), "JPEG")
    builder.deliver(files=FILES | {"1.jpg": supplied, "2.jpg": supplied})
    os.utime(f"{builder.inbound}/{ONE}/2.jpg", (0, 0))
    builder.poll()
    assert [builder.read(name) == supplied for name in ("1.jpg", "2.jpg", "sobek_files/replaced/2.jpg")] == [
        True,
        False,
        True,
    ]


def test_each_deletion_is_kept_apart(builder, ledger):
    for _ in range(2):
        builder.load(files={"data/a.csv": b"a"})
        builder.deliver(files={}, status="DELETE")
        assert builder.poll().counts["deleted"] == 1
    assert len([name for name in contents(builder.deleted) if name.endswith("/data/a.csv")]) == 2
    assert (builder.resources.walk(), builder.run("list").summary) == ([], [])


def test_a_held_item_keeps_its_package_waiting(builder):
    builder.load()
    stackroom("items", "hold", f"library/{ONE}")
    builder.deliver(title="Later")
    assert codes(builder.poll()) == ["ON_HOLD"]
    stackroom("items", "release", f"library/{ONE}")
    builder.poll()
    assert builder.show()["title"] == "Later"


def test_a_library_refuses_a_ledger_that_is_not_its_own_but_may_move(builder, monkeypatch, tmp_path):
    builder.load()
    shutil.move(str(builder.root), tmp_path / "moved")
    assert len(stackroom("builder", "list", "--library", tmp_path / "moved", "--json").summary) == 1
    monkeypatch.setenv("STACKROOM_LEDGER", str(tmp_path / "other.sqlite"))
    result = stackroom("builder", "feeds", "--library", tmp_path / "moved", status=2)
    assert re.search("is new, an older backup, or another one", result.err)
    with open_ledger() as ledger:
        assert ledger.get(f"library/{ONE}") is None
