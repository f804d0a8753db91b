import json
import os

import psutil
import pytest

from flows.runtime.server import free_port
from tests.support.commands import finish, stackroom, start
from tests.support.library import BUGLE, DAY, names, page, pages, pdf, put, sips


@pytest.mark.parametrize("arguments", [[], ["--help"], ["fairfax"], ["newspapers", "run", "-h"]])
def test_help_imports_nothing_large(arguments):
    result = finish(start(*arguments, PYTHONPROFILEIMPORTTIME="1"))
    assert "Usage: stackroom" in result.out
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"prefect", "dask", "distributed", "boto3", "pydantic", "sqlalchemy"})


def test_a_production_script_for_the_original_runs_unchanged(library, monkeypatch):
    monkeypatch.setenv("STACKROOM_NEWSPAPERS__SPREADSHEET", str(library.spreadsheet))
    library.deliver(pages(1, 2))
    common = [
        *("fairfax", "--startingDate=2021-03-01", "--endingDate", "2021-03-31", f"-r={library.review}"),
        *("--createDestination", "--moveFiles=true", "--parallelizeProcessing", "--numberOfThreads", "800"),
        *("--detailedTimings", "--verbose"),
    ]
    stackroom(
        *common,
        "--preProcess",
        f"--sourceFolder={library.ftp}",
        f"--targetPreProcessingFolder={library.sorted}",
    )
    stackroom(
        *(
            *common,
            "--readyForIngestion",
            "-s",
            library.sorted,
            f"--targetForIngestionFolder={library.ready}",
        ),
        "--forIngestionProcessingTypes=parent_grouping,parent_grouping_with_edition,supplement_grouping",
        *("--forIngestionProcessingRules=", "--maximumThumbnailPageThreads=60"),
        "--forIngestionProcessingOptions=use_command_line_pdf_to_thumbnail_generation",
    )
    stackroom(
        *(*common, "--copyIngestedLoadsToIngestedFolder", "-s", library.ready),
        *(f"--targetPostProcessedFolder={library.filed}", "--moveOrCopyEvenIfNoRosettaDoneFile"),
    )
    assert [sip.order for sip in sips(library.filed).values()] == [pages(1, 2)]
    assert names(library.ftp) == names(library.issue) == names(library.ready) == []


@pytest.mark.slow
def test_800_threads_never_mean_800_processes(library):
    library.deliver(pages(*range(1, 1601)), b"")
    process = start(*library.command("sort", "--threads=800"))
    most = 0
    while process.poll() is None and not library.sorted.walk(lambda name: name.endswith(".log")):
        most = max(most, len(psutil.Process(process.pid).children()))
    assert finish(process).counts["transferred"] == 1600
    assert most <= 2 * os.cpu_count() + 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fairfax", "--preProcess", "-l", "-s", "."], "one operation at a time"),
        (["fairfax", "--preProcess", "-s", "."], "needs --targetPreProcessingFolder and --forReviewFolder"),
        (["fairfax", "--extractMetadata", "-s", "absent"], "There is no folder"),
        (["fairfax", "--extractMetadata", "-s", ".", "-b", "2021-02-31"], "not a date"),
        (["newspapers", "metadata", ".", "--from=2021-03-02", "--to=2021-03-01"], "is after"),
        (["newspapers", "metadata", ".", "--threads=0"], "threads"),
        (["newspapers", "metadata", "ftp://host/folder"], "not supported"),
        (["newspapers", "run"], "--spreadsheet is missing"),
        (["newspapers", "rnu"], "No such command"),
    ],
)
def test_a_wrong_call_exits_2_and_says_why(arguments, message):
    assert message in stackroom(*arguments, status=2).err


def test_a_wrong_bucket_is_a_wrong_call(s3):
    result = stackroom("newspapers", "metadata", "s3://absent/ftp", "--json", status=2)
    assert result.summary["message"] == "There is no bucket absent."


def test_nothing_is_staged_or_reviewed_where_rosetta_watches(library):
    assert "keeps its own" in library.run(f"--review={library.ready}/newspaper/review", status=2).err


def test_the_summary_for_people_names_what_needs_doing_and_is_stored(library, home):
    library.deliver(pages(1, 3))
    text = stackroom(*(argument for argument in library.command("run") if argument != "--json")).out
    for words in ("Expected page 2", "-> Ask the publisher", "sips made for review: 1", "not recorded"):
        assert words in text
    [summary] = home.glob("artifacts/newspapers-run/*.json")
    assert str(summary) in text
    assert json.loads(summary.read_text())["status"] == "done"


def test_a_file_name_stays_text_on_the_terminal(library):
    library.deliver("[red]\x1b[2J\nname.pdf")
    text = stackroom(*(argument for argument in library.command("sort") if argument != "--json")).out
    assert r"[red]\x1b[2J\nname.pdf" in text


def test_an_ascii_locale_can_be_told_of_any_title(library):
    library.titles({"processing_rules": "mānual"})
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "m\\u0101nual" in finish(start("newspapers", "check", library.spreadsheet, **ascii_only)).out


def test_a_name_that_is_not_utf8_is_packaged(library):
    put(library.ftp, os.fsdecode(f"HBUED1-{DAY}-001 caf".encode() + b"\xe9.pdf"), pdf())
    stackroom(*(argument for argument in library.command("run") if argument != "--json"))
    assert sips(library.ready)[BUGLE].order == [f"HBUED1-{DAY}-001%20caf%E9.pdf"]
    assert library.run().counts["sips_unchanged"] == 1


def test_doctor_passes_a_sound_set_up(any_library, scheduler, prefect_api):
    settings = {
        f"STACKROOM_NEWSPAPERS__{name.upper()}": str(getattr(any_library, name))
        for name in ("ftp", "ready", "spreadsheet")
    }
    result = finish(
        start("doctor", "--json", STACKROOM_SCHEDULER=scheduler, PREFECT_API_URL=prefect_api, **settings)
    )
    details = {row["check"]: row["detail"] for row in result.summary["rows"]}
    assert (details["Dask"], details["Prefect"]) == (f"{scheduler} has 2 workers", "the API answers")
    assert details["newspapers.spreadsheet"] == "1 row, 0 warnings"


@pytest.mark.slow
def test_doctor_names_every_problem_with_a_remedy(library):
    library.titles({"MMSID": "9.9E+15"})
    settings = {
        "STACKROOM_NEWSPAPERS__FTP": "absent",
        "STACKROOM_NEWSPAPERS__SPREADSHEET": str(library.spreadsheet),
    }
    process = start("doctor", "--json", PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api", **settings)
    failures = finish(process, status=1).summary["failures"]
    assert [failure["subject"] for failure in failures] == [
        "Prefect",
        "newspapers.ftp",
        "newspapers.spreadsheet",
    ]
    assert all(failure["remedy"] for failure in failures)


def test_the_demo_refuses_a_folder_that_holds_other_work(library):
    library.deliver(page(1))
    assert "not empty" in stackroom("demo", library.root, status=2).err
