"""Sorting, filing, reports, reconciliation and the occasional jobs, as their users call them."""

import csv
import io
import re
from datetime import date
from itertools import product

import pytest

from tasks.newspapers import sample
from tests.support.commands import stackroom
from tests.support.library import (
    BUGLE,
    DAY,
    MARKER,
    Library,
    contents,
    names,
    page,
    pages,
    pdf,
    put,
    sips,
    timeless,
    versions,
)

MARCH = "--from=2021-03-01", "--to=2021-03-31"


def with_sample(library):
    sample.write_sample(library.root)
    library.spreadsheet.write_bytes(sample.SPREADSHEET.encode())
    return f"--supplements={library.root / 'supplements.json'}"


def test_sorting_puts_each_file_where_its_name_says_and_leaves_a_log(any_library):
    library = any_library
    places = {
        page(1): f"sorted/{DAY}/HBU",
        f"HBUED1-{DAY}-G012 v2.Pdf": f"sorted/{DAY}/HBU",
        page(1, "HOCED1"): f"sorted/{DAY}/PRS",
        page(1, "ZZZED1"): f"review/UNKNOWN-TITLE-CODE/{DAY}",
        f"HBUED1-{DAY}-XYZ1.pdf": f"review/{DAY}/HBU",
        f"proof {DAY}.pdf": f"review/UNKNOWN-TITLE-CODE/{DAY}",
        "proof.pdf": "review/UNKNOWN-TITLE-CODE/UNKNOWN-DATE",
    }
    left = [page(1, day="20210401"), "notes.txt"]
    library.deliver([*(f"deep/{name}" for name in places), *left])
    counts = library.do("sort", "--move", *MARCH).counts
    assert (counts["found"], counts["in_range"], counts["transferred"]) == (8, 7, 7)
    [log] = library.sorted.walk(re.compile(r"Pre-Process-Processor_.*\.log").fullmatch)
    assert b"transferred: 7" in log.location.read_bytes()
    expected = {f"{folder}/{name}" for name, folder in places.items()} | {f"ftp/{name}" for name in left}
    assert set(names(library.root)) == expected | {"titles.csv", f"sorted/{log.name}"}


def test_sorting_a_folder_into_itself_loses_nothing(library):
    put(library.issue, pages(1, 2))
    library.do("sort", f"--ftp={library.sorted}", "--move", status=2)
    library.do("sort", f"--ftp={library.issue}", "--move")
    assert names(library.issue) == pages(1, 2)


def test_a_sip_folder_holds_what_rosetta_and_people_expect(library):
    library.deliver(pages(1, 3), modified=1_614_906_123 * 10**9)
    library.run()
    sip = library.only_review()[1]
    prefix = "2021-03-05_HBU_parent_grouping"
    assert list(timeless(sip.folder)) == [
        f"{prefix}_parameters-and-state_T.json",
        f"{prefix}_parameters-and-state_T.txt",
        f"{prefix}_processing-log_T.log",
        f"{prefix}_thumbnail_page.jpeg",
        "content/mets.xml",
        *(f"content/streams/{name}" for name in pages(1, 3)),
        MARKER,
    ]
    assert sip.keys("fileModificationDate") == ["2021-03-05 01:02:03"] * 2
    [text] = [data.decode() for name, data in contents(sip.folder).items() if name.endswith(".txt")]
    for line in (
        "titleCode=HBU",
        "complete=true",
        "successful=false",
        "totalFilesProcessed=2",
        "sipFiles=2:",
    ):
        assert line in text.splitlines()


def test_disk_and_s3_in_any_mix_give_the_same_sips(disk, s3, monkeypatch):
    results = []
    for number, (ftp, ready) in enumerate(product((disk, s3), repeat=2)):
        monkeypatch.setenv("STACKROOM_LEDGER", f"{number}.sqlite")
        one, other = ftp / str(number), ready / str(number)
        library = Library(disk / str(number), ftp=one, sorted=other, ready=other, review=one, filed=one)
        library.deliver([*pages(1, 2), *pages(1, 3, day="20210306")])
        library.run("--move")
        library.ingest()
        library.do("file", "--move")
        assert names(library.ftp) == names(library.ready) == []
        results.append((timeless(library.filed), timeless(library.review)))
    assert all(results[0])
    assert results == [results[0]] * 4


def test_filing_sorts_sips_by_kind_title_and_year(any_library):
    library = any_library
    library.titles({}, {"title_code": "MAG", "Magazine": "1"})
    library.deliver([page(1), page(1, "MAGED1"), page(1, day="20220305")])
    library.run()
    library.ingest()
    before = contents(library.ready / BUGLE)
    library.do("file", "--move", *MARCH)
    name = BUGLE.partition("/")[2]
    assert list(sips(library.filed, "post-ingestion-FOLDER-COMPLETED")) == [
        f"magazine/MAG/2021/{DAY}_MAG_parent_grouping__Bugle",
        f"newspaper/HBU/2021/{name}",
    ]
    after = contents(library.filed / f"newspaper/HBU/2021/{name}")
    assert before.items() < after.items()
    assert any(file.startswith(f"{name}_post-ingestion-processing-log_") for file in after)
    assert list(sips(library.ready)) == ["newspaper/20220305_HBU_parent_grouping__Bugle"]


def test_a_dry_run_foretells_the_real_run_and_writes_nothing(any_library):
    library, supplements = any_library, with_sample(any_library)
    before, folders = versions(library.root), library.root.folders()
    dry = library.run(supplements, "--move", "--dry-run")
    assert (versions(library.root), library.root.folders()) == (before, folders)
    real = library.run(supplements, "--move")
    assert (dry.counts["sips_made_ready"], dry.counts["sips_made_for_review"]) == (6, 4)
    for part in ("rows", "counts", "findings"):
        assert dry.summary[part] == real.summary[part]


def test_every_other_command_that_writes_or_deletes_has_a_dry_run(library):
    library.deliver(page(1))
    library.run()
    library.ingest()
    library.do("file")
    library.deliver(page(1, day="20210306"))
    library.run()
    library.ingest()
    put(library.root / "filed/newspaper/HBU/2021/20210301_HBU_by_another_tool/content/streams", page(1))
    put(library.root / "loads/HBU_20210305/content/streams", page(1))
    before, out = (versions(library.root), library.root.folders()), library.root / "out"
    for count, command in {
        "filed": library.command("file", "--move"),
        "deleted": library.command("clean-ftp", *MARCH),
        "forgotten": library.command("forget", DAY, "HBU"),
        "recorded": library.command("rebuild-record"),
        "copied": ["newspapers", "test-structures", library.root / "loads", "--out", out, "--json"],
        "thumbnail_pages": ["newspapers", "thumbnails", library.ftp, "--out", out, "--json"],
        "bytes_written": ["newspapers", "convert", library.spreadsheet, out / "titles.json", "--json"],
    }.items():
        assert stackroom(*command, "--dry-run").counts[count] > 0
        assert (versions(library.root), library.root.folders()) == before


def test_reconciliation_accounts_for_every_file(any_library):
    library, late = any_library, "20210306"
    library.titles({"processing_rules": "optional_all_sections_in_sip"})
    fates = {
        page(1): "packaged",
        page(1, "HBUXYZ"): "ignored",
        page(1, day=late): "in review",
        f"HBUED1-{late}-001v2.pdf": "duplicate",
        page(1, "ZZZED1"): "in review",
        "=SUM(A1).txt": "ignored",
    }
    library.deliver(fates)
    library.run()
    library.deliver(page(2))
    report = library.root / "report.csv"
    library.do("reconcile", f"--out={report}")
    rows = list(csv.DictReader(io.StringIO(report.read_bytes().decode("utf-8-sig"))))
    assert {row["file"].rpartition("/")[2]: row["fate"] for row in rows} == fates | {page(2): "waiting"}
    assert all(row["detail"] for row in rows)


def test_reconciliation_does_not_take_a_changed_file_for_its_earlier_self(library):
    library.deliver(page(1))
    library.run()
    library.deliver(page(1), pdf("corrected"))
    assert library.do("reconcile").counts["waiting"] == 1


@pytest.mark.parametrize(
    ("last_day", "typed", "deletes"),
    [
        ("2021-03-31", "confirm\n", True),
        ("2021-03-31", "yes\n", False),
        ("2021-03-31", "", False),
        (date.today(), "confirm\n", False),
        (date.today(), "confirm\nconfirm\n", True),
    ],
)
def test_cleaning_needs_confirm_and_twice_for_recent_dates(library, last_day, typed, deletes):
    kept = [page(1, day="20210228"), "notes.pdf"]
    library.deliver([*kept, f"old/{page(1)}"])
    library.do("sort")
    command = "fairfax", "--cleanUpFTP", "-s", library.ftp, "-b", "2021-03-01", "-e", last_day
    assert str(library.ftp) in stackroom(*command, typed=typed, status=0 if deletes else 1).err
    assert names(library.ftp) == kept + ([] if deletes else [f"old/{page(1)}"])


def test_cleaning_has_no_default_dates(library):
    assert "--endingDate" in stackroom("fairfax", "--cleanUpFTP", "-s", library.ftp, "-b", DAY, status=2).err


@pytest.mark.parametrize("filed", [False, True])
def test_cleaning_can_spare_whatever_no_ingested_sip_holds(any_library, filed):
    library = any_library
    library.deliver(pages(1, 2, 3))
    library.run()
    library.ingest()
    if filed:
        library.do("file", "--move")
    [sip] = sips(library.filed if filed else library.ready).values()
    put(sip.folder / "content/streams", page(3), b"rot")
    library.deliver(page(2), pdf("corrected"))
    library.deliver(page(1, day="20210306"))
    library.run()
    result = library.do("clean-ftp", *MARCH, "--only-ingested", "--yes")
    assert names(library.ftp) == [*pages(2, 3), page(1, day="20210306")]
    assert len(result.findings("NOT_INGESTED")) == 3


def test_the_audit_counts_pages_and_names_gaps_and_duplicates(any_library):
    second = f"HBUED1-{DAY}-001v2.pdf"
    any_library.deliver([*pages(1, 2, 4), second, page(2, "ZZZED1"), page(1, day="20210307"), "bad.pdf"])
    text = stackroom("newspapers", "audit", any_library.ftp, "--spreadsheet", any_library.spreadsheet).out
    assert text.splitlines()[:6] == [
        "date|total_files|title_code|out-of-sequence-files|duplicate-files",
        f"2021-03-05|3|HBU|{page(2)},{page(4)}|{page(1)},{second}",
        f"|1|ZZZ|{page(2, 'ZZZED1')}|",
        "|4",
        "2021-03-07|1|HBU||",
        "|1",
    ]
    assert "Unrecognised title codes:\n    ZZZ\n" in text
    assert f"Badly named files:\n    {any_library.ftp}/bad.pdf\n" in text
    assert text.endswith("Date|Total for date\n2021-03-05|4\n2021-03-06|0\n2021-03-07|1\n")


def test_the_metadata_report_gives_the_text_and_survives_a_broken_file(any_library):
    any_library.deliver(page(1), b"broken")
    any_library.deliver(page(2), pdf("Wharf mended"))
    text = stackroom("fairfax", "--extractMetadata", "-s", any_library.ftp).out
    assert re.search(r"Cannot be read.*Page Count: 1\nTitle:.*Trapped:.*Wharf mended", text, re.DOTALL)


def test_production_loads_are_copied_flat_to_both_structures_without_overwriting(root):
    put(root / f"in/deep/HBU_{DAY}/content", ["mets.xml", f"streams/{page(1)}"])
    put(root / "in/HBU_20210401/content", "mets.xml")
    put(root / f"out/rosettaIngest/{DAY}/HBU_{DAY}", "mets.xml", b"mine")
    stackroom("newspapers", "test-structures", root / "in", "--out", root / "out", *MARCH)
    assert contents(root / "out") == {
        f"groupByDateAndName/{DAY}/HBU/{page(1)}": pdf(f"streams/{page(1)}"),
        f"groupByDateAndName/{DAY}/HBU/mets.xml": pdf("mets.xml"),
        f"rosettaIngest/{DAY}/HBU_{DAY}/{page(1)}": pdf(f"streams/{page(1)}"),
        f"rosettaIngest/{DAY}/HBU_{DAY}/mets.xml": b"mine",
    }


@pytest.mark.parametrize(
    ("options", "dates", "expected"),
    [
        ("", [], ["out/a_b_c-d"]),
        ("show_directory_only,search_subdirectories", [], [f"out/{DAY}", "out/20210401", "out/c-d"]),
        ("show_directory_only,search_subdirectories", ["-b", DAY, "-e", DAY], [f"out/{DAY}", "out/c-d"]),
        ("show_directory_and_one_parent,use_source_subdirectory_as_target", [], ["a/b/c d/b_c-d"]),
    ],
)
def test_thumbnail_pages_are_named_and_placed_by_the_general_options(root, options, dates, expected):
    put(root / "a/b/c d", ["x.pdf", f"{DAY}/x.pdf", "20210401/x.pdf", "none/x.txt"])
    stackroom(
        *("fairfax", "--generateThumbnailPageFromPdfs", "-c", "-s", root / "a/b/c d", *dates),
        *("--targetFolder", root / "out", f"--generalProcessingOptions={options}"),
    )
    made = [name for name in names(root) if name.endswith(".jpeg")]
    assert made == [f"{label}_thumbnail_page.jpeg" for label in expected]
