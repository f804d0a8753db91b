"""Formats, the virus scanner, and what status, doctor and the desk say."""

import hashlib
import io
import zipfile

import pytest

from tasks.common.antivirus import clamd_version, infection_of
from tasks.common.errors import StackroomError
from tasks.items.preservation.working import formats
from tests.desk.conftest import visit  # noqa: F401
from tests.support import servers
from tests.support.builder import ONE, TWO, coded, codes, drawing, jpeg, tiff
from tests.support.commands import stackroom
from tests.support.library import contents, names, page, pages, pdf, sips
from tests.support.replicas import keep, rot

MALWARE = b"stackroom's own test signature, which is harmless"


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "a")
    return file.getvalue()


JP2 = coded(drawing(), "JPEG2000")


@pytest.mark.parametrize(
    ("name", "data", "puid", "flag"),
    [
        ("a.TIF", tiff(), "fmt/353", ""),
        ("large.tif", coded(drawing(size=(900, 900))), "fmt/353", ""),
        ("a.jp2", JP2, "x-fmt/392", ""),
        ("a.zip", zipped(), "x-fmt/263", ""),
        ("a.txt", b"Words\n", "x-fmt/111", ""),
        ("a.hocr", b'<?xml version="1.0"?><html/>', "fmt/101", ""),
        ("a.mets.bak", b'<?xml version="1.0"?><mets/>', "fmt/101", ""),
        ("a.pdf", b"", "UNKNOWN", "EMPTY_FILE"),
        ("a.tif", jpeg(), "fmt/43", "WRONG_FORMAT"),
        ("a.txt", jpeg(), "fmt/43", "WRONG_FORMAT"),
        ("a.pdf", b"Not found", "UNKNOWN", "WRONG_FORMAT"),
        ("a.jp2", JP2[:-99], "x-fmt/392", "INVALID_FILE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_files_format_and_what_is_wrong_with_it(disk, name, data, puid, flag):
    (disk / name).write_bytes(data)
    found = formats.identify(disk / name, name, len(data))
    assert (found.puid, found.flag) == (puid, flag)


def test_a_large_jp2_is_validated_without_being_read_whole(disk, monkeypatch):
    monkeypatch.setattr(formats, "_LARGEST_BOX", 200)
    for data, is_valid in ((JP2, True), (JP2[:-99], False)):
        (disk / "a.jp2").write_bytes(data)
        with (disk / "a.jp2").open() as file:
            assert (formats._failed_jp2_tests(file, "jp2") == "") == is_valid


def test_sound_work_is_not_flagged(builder, library, replica):
    builder.load(ONE, {"1.tif": tiff(), "a.pdf": pdf(), "a.csv": b"a,b\n"})
    library.deliver(pages(1, 2))
    library.run()
    assert replica.run("status", "--flagged").summary == []


def test_status_and_the_desk_answer_for_copies_risks_and_formats(disk, replica, visit):  # noqa: F811
    keep(disk, "sound", {"a.tif": tiff()})
    folder = keep(disk, "<b>odd", {"a.tif": jpeg(), "b.txt": b"rots"})
    assert codes(replica.run("copy")) == ["WRONG_FORMAT"]
    rot(folder / "b.txt")
    rot(replica.file("<b>odd", "b.txt"))
    replica.audit(status=1)
    keep(disk, "new", {"a.txt": b"new"})
    status = replica.run("status").summary
    assert status["items_by_verified_copies"] == {"2": 1, "0": 2}
    assert status["at_risk"] == {"damaged": 1, "not in every replica": 1}
    assert {one["puid"]: one["files"] for one in status["formats"]} == {
        "fmt/353": 1,
        "fmt/43": 1,
        "x-fmt/111": 1,
    }
    assert [one["item"] for one in replica.run("status", "--at-risk").summary] == ["<b>odd", "new"]
    for arguments, words in (
        ([], "1 damaged"),
        (["<b>odd"], "CHECKSUM_MISMATCH"),
        (["--flagged"], "not .tif"),
        (["--csv"], "sound,2,"),
    ):
        assert words in stackroom("preservation", "status", *arguments).out
    desk = visit()
    assert all(
        words in desk.read("/preservation") for words in ("<b>odd", "damaged", "fmt/353", str(replica[0]))
    )
    assert "Versions" in desk.read("/preservation/item", id="<b>odd")
    metrics = desk.get("/metrics").text
    assert 'stackroom_items_at_risk{risk="damaged"} 1.0' in metrics
    assert 'stackroom_items_by_verified_copies{copies="2"} 1.0' in metrics


def test_without_a_replica_everything_says_that_there_is_one_copy(disk, visit):  # noqa: F811
    keep(disk, "map", {"a.tif": tiff()})
    said = [stackroom("preservation", command).out for command in ("audit", "status")]
    desk = visit()
    assert all(
        "there is one copy" in text
        for text in (*said, stackroom("doctor").out, desk.read("/"), desk.read("/preservation"))
    )
    assert "fmt/353" in said[1]


@pytest.fixture(scope="module")
def clamd(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("clamd"), servers.free_port()
    (folder / "ours.ndb").write_text(f"Stackroom.Test:0:*:{MALWARE.hex()}\n")
    settings = f"Foreground yes\nDatabaseDirectory {folder}\nTCPAddr 127.0.0.1\nTCPSocket {port}\n"
    (folder / "clamd.conf").write_text(f"{settings}StreamMaxLength 1M\n")

    def answers():
        try:
            return clamd_version(f"127.0.0.1:{port}")
        except StackroomError:
            return False

    with servers.running([servers.program("clamd"), f"--config-file={folder}/clamd.conf"], folder):
        servers.wait_until(answers)
        yield f"127.0.0.1:{port}"


@pytest.mark.slow
def test_an_infected_package_is_refused_and_one_that_was_not_scanned_waits(builder, clamd, monkeypatch):
    builder.deliver(ONE, {"1.tif": tiff(), "notes.txt": MALWARE})
    builder.deliver(TWO)
    monkeypatch.setenv("STACKROOM_PRESERVATION__CLAMD", f"127.0.0.1:{servers.free_port()}")
    assert "does not answer" in builder.poll(status=1).out
    assert (builder.packages(builder.processing), names(builder.archive)) == ([ONE, TWO], [])
    monkeypatch.setenv("STACKROOM_PRESERVATION__CLAMD", clamd)
    result = builder.poll()
    assert (result.counts["loaded"], [one["subject"] for one in result.findings("INFECTED")]) == (
        1,
        [f"{ONE}/notes.txt"],
    )
    (builder.folder(TWO) / "upload.txt").write_bytes(MALWARE)
    builder.run("flag", TWO)
    builder.poll()
    assert [
        name
        for place in (builder.web, builder.archive)
        for name, data in contents(place).items()
        if MALWARE in data
    ] == []


@pytest.mark.slow
def test_an_infected_page_does_not_go_to_rosetta(library, clamd, monkeypatch):
    library.deliver([page(1), *pages(1, day="20210306")])
    library.deliver(page(2), pdf().replace(b"%%EOF", b"%" + MALWARE + b"\n%%EOF"))
    monkeypatch.setenv("STACKROOM_PRESERVATION__CLAMD", f"127.0.0.1:{servers.free_port()}")
    assert "does not answer" in library.run(status=1).out
    assert sips(library.ready) == {}
    monkeypatch.setenv("STACKROOM_PRESERVATION__CLAMD", clamd)
    assert "Stackroom.Test" in library.run().out
    assert [name[10:18] for name in sips(library.ready)] == ["20210306"]


@pytest.mark.slow
def test_a_file_over_the_scanners_limit_does_not_pass_for_clean(disk, clamd):
    (disk / "large").write_bytes(hashlib.shake_128(b"").digest(9 << 20))
    with pytest.raises(StackroomError, match="StreamMaxLength"):
        infection_of(clamd, disk / "large")
