"""Runs an outside validator, such as JHOVE or veraPDF, and reads its verdict."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from tasks.common.errors import RUN_AGAIN, StackroomError, UsageError
from tasks.common.processes import sandbox

FILE_ARGUMENT = "{file}"

_COPY_NAME = "page.pdf"
_CHECK_THE_SETTING = "Check pdf.validator, and that the program is installed wherever pages are read."
# Our environment holds the keys to storage and databases, which a validator has no use for.
_PASSED_VARIABLES = re.compile(r"PATH|HOME|TMPDIR|TZ|LANG|LC_\w+|JAVA_\w+|JAVACMD|CLASSPATH|LD_LIBRARY_PATH")
# A launcher script ends with one of these if it cannot start the program that it wraps.
_COULD_NOT_START = (126, 127)
# A shell reports a program that a signal ended as 128 plus the signal's number.
_SIGNALLED = range(129, 160)
# Valid, invalid, unparsable and encrypted. veraPDF's other statuses are faults of its own.
_VERAPDF_VERDICTS = (0, 1, 7, 8)
# Each of these reads JHOVE's text, XML and JSON reports.
_JHOVE_REPORT = re.compile(r'^Jhove \(Rel\.|<jhove\b|"jhove"\s*:', re.MULTILINE)
_JHOVE_STATUS = re.compile(r'(?:^\s*Status: |<status>|"status"\s*:\s*")([^<"\r\n]+)', re.MULTILINE)
_JHOVE_ERROR = re.compile(r'(?:ErrorMessage: |severity="error"[^>]*>)([^<\r\n]+)')
_MOST_OUTPUT_BYTES = 4 << 20
_LONGEST_QUOTE = 300


def rejection(
    file: BinaryIO, command: Sequence[str], pass_pattern: str | None, seconds: float, megabytes: int
) -> str | None:
    """Return why the validator rejects the file, or None. Raises StackroomError if it gives no verdict."""
    # A file from S3 has no path, and veraPDF skips one whose name does not end in .pdf. A validator that
    # mends files cannot change the original, either.
    with tempfile.TemporaryDirectory(prefix="stackroom-validator-") as folder:
        path = os.path.join(folder, _COPY_NAME)
        file.seek(0)
        with open(path, "wb") as copy:
            shutil.copyfileobj(file, copy)
        try:
            status, output = sandbox.parse(_run, file, command, path, seconds=seconds, megabytes=megabytes)
        except sandbox.OverLimitError:
            return f"the validator did not finish in {seconds:g} seconds"
    # A finding must read the same in each run, or a decision on it would lapse.
    return _verdict(command, status, output.replace(path, _COPY_NAME), pass_pattern)


def _run(_: BinaryIO, command: Sequence[str], path: str) -> tuple[int, str]:
    """Return the exit status and output. Runs in the sandbox, whose limits bind the program too."""
    arguments = [argument.replace(FILE_ARGUMENT, path) for argument in command]
    if not any(FILE_ARGUMENT in argument for argument in command):
        arguments.append(path)
    environment = {name: value for name, value in os.environ.items() if _PASSED_VARIABLES.fullmatch(name)}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            ended = subprocess.run(
                arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=environment
            )
        except OSError as error:
            message = f"The validator {command[0]} cannot be started: {error.strerror}."
            raise UsageError(message, _CHECK_THE_SETTING) from None
        output.seek(0)
        errors.seek(0)
        # Java logs to standard error with the time, so that is quoted only when there is nothing else.
        said = output.read(_MOST_OUTPUT_BYTES).strip() or errors.read(_MOST_OUTPUT_BYTES)
    return ended.returncode, said.decode(errors="replace")


def _verdict(command: Sequence[str], status: int, output: str, pass_pattern: str | None) -> str | None:
    names = " ".join(Path(argument).name.lower() for argument in command)
    outcome = f"exit status {status}: {_quote(output)}" if output.strip() else f"exit status {status}"
    if status < 0 or status in _SIGNALLED:
        raise StackroomError(f"The validator was killed, perhaps for lack of memory ({outcome}).", RUN_AGAIN)
    if status in _COULD_NOT_START or ("verapdf" in names and status not in _VERAPDF_VERDICTS):
        raise UsageError(f"The validator gave no verdict ({outcome}).", _CHECK_THE_SETTING)
    if pass_pattern is None and ("jhove" in names or _JHOVE_REPORT.search(output)):
        return _jhove_verdict(status, output, outcome)
    if status != 0 or (pass_pattern and not re.search(pass_pattern, output, re.MULTILINE)):
        return f"the validator rejects it ({outcome})"
    return None


def _jhove_verdict(status: int, output: str, outcome: str) -> str | None:
    """Read JHOVE's report, since it exits with 0 whatever it finds."""
    stated = _JHOVE_STATUS.search(output)
    if status != 0 or stated is None:
        raise UsageError(f"JHOVE gave no verdict ({outcome}).", _CHECK_THE_SETTING)
    if stated[1].strip().lower() != "well-formed and valid":
        return f"JHOVE rejects it ({_quote('; '.join([stated[1], *_JHOVE_ERROR.findall(output)]))})"
    if "PDF-hul" not in output:
        # Unless it is told which module to use, JHOVE calls a broken PDF a valid stream of bytes.
        return "JHOVE does not recognise it as a PDF"
    return None


def _quote(output: str) -> str:
    return " ".join(output.split())[:_LONGEST_QUOTE]
