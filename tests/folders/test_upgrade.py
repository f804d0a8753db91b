"""What the last release stored opens whole, and work goes on from it with no extra step."""

import io
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import PROJECT, viewing
from tests.support.builder import ONE, THREE, TWO, coded, contents, drawing, mets_with, tiff
from tests.support.commands import finish, stackroom, start
from tests.support.deciding import ISSUE, states
from tests.support.library import BUGLE, page, pages, sips, versions
from tests.support.mounts import restore_ledger, unmounted
from tests.support.servers import program
from tests.support.specimens import Collection, specimen

pytestmark = pytest.mark.slow

RELEASE = "3e69f31"
GAP, HELD, WAITING = (f"newspapers/2021030{day}/HBU" for day in (6, 7, 8))


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """Runs a command of the release, which is installed from git history beside today's dependencies."""
    archive = subprocess.run([program("git"), "-C", PROJECT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE} in git history")
    source, installed = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        for member in (member for member in tar if member.isfile()):
            (source / member.name).parent.mkdir(parents=True, exist_ok=True)
            (source / member.name).write_bytes(tar.extractfile(member).read())
    uv = shutil.which("uv", path=Path(sys.executable).parent) or program("uv")
    install = uv, "pip", "install", "--quiet", "--no-deps", "--compile-bytecode", f"--python={sys.executable}"
    subprocess.run([*install, f"--target={installed}", source], check=True)
    command = installed / "bin/stackroom"
    # It would refuse a setting that it does not have, and takes an empty one for none.
    environment = {"PYTHONPATH": str(installed), "STACKROOM_NEWSPAPERS__WATCH_SECONDS": ""}
    return lambda *arguments: finish(start(*arguments, command=command, **environment))


@pytest.fixture
def stored(release, library, builder, disk):
    """Work of every pipeline, done by the release."""
    library.deliver([*pages(1, 2), *(name for day in "678" for name in pages(1, 3, day=f"2021030{day}"))])
    release(*library.command("run", "--move"))
    library.ingest()
    release(*library.command("file", "--move"))
    release("newspapers", "decide", "accept-gap", GAP, "--reason=So it is")
    release("items", "hold", HELD, "--reason=A lawyer asked.")
    builder.deliver(ONE)
    builder.deliver(TWO, {"1.tif": tiff(2)})
    release(*builder.arguments("poll", "--settle=0"))
    release(*builder.arguments("set", TWO, "--dark"))
    collection = Collection(disk / "herbarium").put([specimen(1), specimen(2)])
    release(*collection.command("dwca"))
    release("components", "run", "fixity")
    with closing(sqlite3.connect(Path(os.environ["STACKROOM_HOME"], "ledger.sqlite"))) as ledger:
        assert ledger.execute("SELECT version_num FROM alembic_version").fetchall() == [("0003",)]
    return collection


def listed():
    return {item["id"]: item["held"] for item in stackroom("items", "list", "--json").summary}


def test_work_goes_on_and_earlier_decisions_outlast_the_ledger(stored, release, library, builder):
    histories = [release("items", "show", item, "--csv").out for item in (ISSUE, GAP, f"library/{TWO}")]

    def stored_files():
        # A review folder is made again, to say what today's checks find.
        in_review = {path: sip.streams for path, sip in sips(library.review).items()}
        return in_review, [versions(folder) for folder in (library.ready, library.filed, builder.archive)]

    kept = stored_files()

    assert library.run("--move").counts["sips_made_ready"] == 0
    assert library.do("file", "--move").counts["found"] == 0
    assert builder.poll().counts["loaded"] == 0
    assert stored.export("dwca").counts["published"] == 1
    assert stored_files() == kept
    for item, history in zip((ISSUE, GAP, f"library/{TWO}"), histories, strict=True):
        assert stackroom("items", "show", item, "--csv").out.splitlines()[: len(history.splitlines())] == (
            history.splitlines()
        )
    assert {row["state"] for row in stackroom("folders", "--json").summary["rows"]} == {
        "known",
        "needs no marker",
    }

    before = listed()
    restore_ledger({})
    rebuilt = stackroom("rebuild", *library.flags(), "--library", builder.root, "--out", stored.out, "--json")
    assert (listed(), rebuilt.summary["findings"]) == (before, [])
    for name in ("07", "08"):
        library.deliver(page(2, day=f"202103{name}"))
    assert library.run("--move").counts["pages_packaged"] == 3
    assert (states(GAP), len(sips(library.ready)), BUGLE in sips(library.ready)) == (["stands"], 2, False)
    builder.load(THREE)
    assert (builder.show(TWO)["access"], builder.mentions(TWO), builder.show()["online"]) == (
        "dark",
        [],
        True,
    )
    assert stackroom("components", "run", "fixity", "--json").counts["failed"] == 0


@pytest.mark.parametrize("command", ["poll", "start-of-day"])
def test_what_is_already_online_goes_through_the_checks_in_batches(release, builder, command):
    items = [f"TE0000000{number}_00001" for number in range(1, 8)]
    embargoed, restricted, numbered, scripted, flagged, opened, cleared = items
    dark = "<accessCode>private</accessCode><embargoEnd>2099-01-01</embargoEnd>"
    for item, xml, files in (
        (embargoed, "<embargoEnd>2099-01-01</embargoEnd>", {}),
        (restricted, '<accessCondition type="restriction on access">Closed</accessCondition>', {}),
        (numbered, "", {"pay.csv": b"000-12-3456"}),
        (scripted, "", {"1.tif": tiff(), "page.html": b"<script>alert(1)</script>"}),
        (flagged, "", {"pay.txt": b"000-12-3456"}),
        (opened, dark, {}),
        (cleared, "", {"part.txt": b"000-65-4321\n"}),
    ):
        builder.send(item, files | {f"{item}.mets.xml": mets_with(xml, item, files)})
    release(*builder.arguments("poll", "--settle=0"))
    release(*builder.arguments("set", opened, "--no-dark"))
    release(*builder.arguments("set", cleared, "--clear-ssn"))
    release(*builder.arguments("poll"))
    release(*builder.arguments("feeds"))
    archived = versions(builder.archive)
    assert [item for item in items if not builder.mentions(item)] == [flagged]

    builder.configure(screenings_a_poll=4)
    results = [builder.run(command) for _ in range(2)]
    assert [result.counts["unscreened"] for result in results] == [3, 0]
    taken_off = [one["subject"] for result in results for one in result.findings("TAKEN_OFF_THE_WEB")]
    assert sorted(taken_off) == [embargoed, restricted, numbered]
    assert [item for item in items if builder.mentions(item)] == [scripted, opened, cleared]
    assert [name[-4:] for name in builder.serving("<script>")] == [".bin"]
    assert (builder.show(embargoed)["embargo_until"], versions(builder.archive)) == ("2099-01-01", archived)
    builder.run("set", flagged, "--clear-ssn")
    assert builder.show(flagged)["online"]


def test_a_library_gains_tiles_and_pdfs_with_no_delivery_and_keeps_its_addresses(release, builder):
    builder.deliver(ONE, {"1.tif": coded(drawing(), dpi=(100, 100)), "1.alto.xml": viewing.alto("Old words")})
    builder.deliver(TWO, {"report.pdf": viewing.typed_pdf("First leaf", "Second leaf")})
    release(*builder.arguments("poll", "--settle=0"))
    addresses, archived = set(builder.served()) | set(builder.served(TWO)), contents(builder.archive)
    canvas = viewing.manifest(builder)["items"][0]["id"]

    builder.configure(tilings_a_poll=2)
    assert builder.poll().counts["untiled"] == 1
    assert [one["online"] for one in builder.run("list").summary] == [True, True]
    assert "untiled" not in builder.poll().counts
    assert (viewing.tiled_sizes(builder), len(viewing.boxes(builder, TWO))) == ([(200, 300)], 2)
    pdf = viewing.searchable_pdf(builder)
    assert (viewing.texts_of(pdf), pdf[0].get_size()) == (["Old words"], (144, 216))
    assert addresses <= set(builder.served()) | set(builder.served(TWO))
    assert viewing.manifest(builder)["items"][0]["id"] == canvas
    assert archived.items() <= contents(builder.archive).items()


def test_the_first_run_after_the_upgrade_takes_no_dropped_mount_or_new_ledger_on_trust(
    stored, library, builder
):
    for role, command in (("ready", "run"), ("review", "run"), ("filed", "file")):
        with unmounted(getattr(library, role)):
            assert f"adopt {role}" in library.do(command, status=2).err
    for role in ("resources", "archive", "web"):
        with unmounted(getattr(builder, role)):
            assert f"adopt {role}" in builder.poll(status=2).err

    restore_ledger({})
    assert "stackroom rebuild" in library.run(status=2).err
    assert "stackroom rebuild" in builder.poll(status=2).err
    rebuilt = stackroom("rebuild", *library.flags(), "--library", builder.root, "--json")
    # The release kept its holds and its access in the ledger alone.
    assert [one["subject"] for one in rebuilt.findings("CLOSED_ON_A_DOUBT")] == [TWO, HELD, WAITING]
    library.deliver(page(2, day="20210307"))
    assert library.run().counts["sips_made_ready"] == 0
    builder.poll()
    assert (builder.mentions(TWO), builder.show()["online"]) == ([], True)
    assert tiff(2) in contents(builder.archive).values()
    assert stackroom("components", "run", "fixity", "--json").counts["succeeded"] == 4


def test_a_hold_is_logged_even_before_the_first_run(stored, library, builder):
    [export] = [item for item in listed() if item.startswith("export/")]
    stackroom("items", "hold", f"library/{ONE}", export, "--reason=A donor asked.")
    restore_ledger({})
    stackroom("rebuild", *library.flags(), "--library", builder.root, "--out", stored.out)
    assert {item for item, held in listed().items() if held} == {HELD, f"library/{ONE}", export}


def test_an_export_is_compared_with_the_releases_file_and_its_lists_leave_the_served_folder(release, disk):
    collection, eml = Collection(disk), disk / "eml.xml"
    eml.write_bytes(b"<eml><dataset><title>Ours</title></dataset></eml>")
    for names in (("kept", "secret"), ("kept",)):
        collection.put([specimen(name, dwc_preparations="skin", dwc_basisOfRecord="") for name in names])
        release(*collection.command("dwca", f"--eml={eml}"))
    published = collection.file("dwca").read_bytes()

    collection.put([specimen("kept", dwc_basisOfRecord="")]).export("dwca", status=1)
    assert {hold["code"] for hold in collection.report("dwca")["holds"]} == {"LOSES_VALUES", "LOSES_EML"}
    served = [file for file in Path(str(collection.out)).rglob("*") if file.is_file()]
    assert [file for file in served if file.suffix == ".csv" or b"secret" in file.read_bytes()] == []

    collection.export("dwca", "--force")
    stackroom("export", "rollback", collection.out)
    assert collection.file("dwca").read_bytes() == published
    assert [row["catalogue_number"] for row in collection.listed("dwca", "changes")] == ["C-secret"]
