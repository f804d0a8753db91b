"""The outside validator. Scripts stand in for JHOVE and veraPDF."""

import sys

import pytest
from pydantic import ValidationError

from flows.pipelines import load_settings
from tasks.common.errors import StackroomError, UsageError
from tasks.common.formats.pdf.validator import rejection
from tasks.common.processes import sandbox
from tasks.common.settings import PdfSettings
from tests.support.library import names, pages, pdf
from tests.support.pdfs import holding, inspect


@pytest.fixture
def program(tmp_path):
    def write(source, name="check"):
        (tmp_path / name).write_text(f"import os, sys, time\n{source}")
        return (sys.executable, str(tmp_path / name))

    return write


def problem(command, **settings):
    return inspect(pdf(), validator=command, **settings).problem


def jhove_report(status, module="PDF-hul", more=""):
    return f"Jhove (Rel. 1.26.1, 2022-07-14)\n  ReportingModule: {module}, Rel. 1\n  Status: {status}\n{more}"


@pytest.mark.parametrize("arguments", [(), ("{file}",), ("--in={file}",)])
def test_the_validator_is_given_the_file_by_a_path_that_ends_in_pdf(program, arguments):
    check = program(
        "(path,) = (argument.removeprefix('--in=') for argument in sys.argv[1:])\n"
        f"assert path.endswith('.pdf') and open(path, 'rb').read() == {pdf()!r}"
    )
    assert problem((*check, *arguments)) is None


def test_a_rejection_quotes_the_validator_and_reads_the_same_each_time(program):
    command = (*program("print('FAIL', *sys.argv[1:]); sys.exit(1)"), "$HOME; *")
    assert problem(command) == "the validator rejects it (exit status 1: FAIL $HOME; * page.pdf)"


def test_a_pattern_judges_a_validator_that_always_exits_with_0(program):
    command = program("print('verdict: bad')")
    assert "verdict: bad" in problem(command, validator_pass_pattern="^verdict: good$")
    assert problem(command, validator_pass_pattern="^verdict: bad$") is None


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (jhove_report("Well-Formed and valid"), None),
        (jhove_report("Well-Formed, but not valid"), "JHOVE rejects it (Well-Formed, but not valid)"),
        (
            jhove_report("Not well-formed", more="  ErrorMessage: No PDF header\n"),
            "JHOVE rejects it (Not well-formed; No PDF header)",
        ),
        (jhove_report("Well-Formed and valid", "BYTESTREAM"), "JHOVE does not recognise it as a PDF"),
        ("<jhove>PDF-hul<status>Well-Formed and valid</status></jhove>", None),
        ("<jhove>PDF-hul<status>Unknown</status></jhove>", "JHOVE rejects it (Unknown)"),
        ('{"jhove": {"status": "Not well-formed"}}', "JHOVE rejects it (Not well-formed)"),
    ],
    ids=["valid", "invalid", "malformed", "wrong module", "XML, valid", "XML, unknown", "JSON"],
)
def test_jhove_is_judged_by_its_report_whatever_its_command_is_called(program, report, expected):
    assert problem(program(f"print({report!r})")) == expected


@pytest.mark.parametrize(
    ("name", "source", "error"),
    [
        ("launcher", "sys.exit(127)", UsageError),
        ("jhove", "print('Module not found')", UsageError),
        ("verapdf", "sys.exit(2)", UsageError),
        ("check", "os.kill(os.getpid(), 9)", StackroomError),
    ],
)
def test_a_validator_that_gives_no_verdict_is_a_fault(program, name, source, error):
    with pytest.raises(error, match=r"no verdict|killed"):
        problem(program(source, name))


def test_a_validator_that_never_finishes_passes_nothing(program):
    # Not through the reader, whose own parsing would have to beat the same limit.
    with holding(pdf()) as file:
        assert "validator did not finish" in rejection(file, program("time.sleep(600)"), None, 1, 4096)


def test_the_validator_is_not_given_our_secrets(program, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    sandbox.close()
    assert (
        problem(program("assert 'PATH' in os.environ and 'AWS_SECRET_ACCESS_KEY' not in os.environ")) is None
    )


def test_a_rejected_page_holds_its_issue(library, monkeypatch):
    monkeypatch.setenv("STACKROOM_PDF__VALIDATOR", "false")
    library.deliver(pages(1, 2))
    library.run()
    assert "the validator rejects it" in str(library.only_review()[1].state)


def test_a_missing_validator_fails_the_run_and_releases_nothing(library, monkeypatch):
    monkeypatch.setenv("STACKROOM_PDF__VALIDATOR", "no-such-validator")
    library.deliver(pages(1, 2))
    assert "no-such-validator cannot be started" in str(library.run(status=1))
    assert not [name for name in names(library.ready) if name.endswith("mets.xml")]


@pytest.mark.parametrize(
    "text", ["'/opt/my tools/jhove' -m PDF-hul", '["/opt/my tools/jhove", "-m", "PDF-hul"]']
)
def test_the_command_may_come_from_a_variable_and_is_part_of_the_fingerprint(text, monkeypatch):
    monkeypatch.setenv("STACKROOM_PDF__VALIDATOR", text)
    reader = load_settings().pdf.reader
    assert "('/opt/my tools/jhove', '-m', 'PDF-hul')" in repr(reader)


def test_a_pattern_that_cannot_be_compiled_is_a_wrong_setting():
    with pytest.raises(ValidationError, match="regular expression"):
        PdfSettings(validator_pass_pattern="(")
