"""The outside programs, and which of them this machine lacks."""

import os
import shutil
import signal
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO

from tasks.builder.settings import BuilderSettings
from tasks.common.errors import RUN_AGAIN, StackroomError

WRITER, IMPRESS = "libreoffice-writer", "libreoffice-impress"
TESSERACT = "tesseract-ocr"
_ANSWER_SECONDS = 60


class ProgramError(Exception):
    """The program ran, and could make nothing of this file."""


def packages_for_ocr(models: str) -> list[str]:
    """Return the Debian packages that OCR with these models needs."""
    return [TESSERACT, *(_package_of(model) for model in models.split("+"))]


def _package_of(model: str) -> str:
    return f"{TESSERACT}-{model.lower().replace('_', '-')}"


def installed(settings: BuilderSettings) -> set[str]:
    """Return the Debian packages whose programs this machine has."""
    found = set()
    if shutil.which(settings.tesseract):
        listed = subprocess.run(
            [settings.tesseract, "--list-langs"], capture_output=True, text=True, timeout=_ANSWER_SECONDS
        )
        if listed.returncode == 0:
            found |= {TESSERACT, *map(_package_of, listed.stdout.splitlines()[1:])}
    if office := shutil.which(settings.libreoffice):
        folder = Path(office).resolve().parent
        # Linux distributions package its parts apart, each with a launcher beside the program.
        in_parts = (folder / "soffice.bin").exists()
        parts = {WRITER: "swriter", IMPRESS: "simpress"}
        found |= {name for name, launcher in parts.items() if not in_parts or (folder / launcher).exists()}
    return found


def lacking(needs: Collection[str], settings: BuilderSettings) -> list[str]:
    """Return those of the needed packages that this machine lacks."""
    return sorted(set(needs) - installed(settings)) if needs else []


def run(command: Sequence[str], given: IO[bytes] | int = subprocess.DEVNULL, **environment: str) -> bytes:
    """Run a program, and return its output.

    Call it in the sandbox, whose limits then bind the program too.
    """
    ended = subprocess.run(command, stdin=given, capture_output=True, env=os.environ | environment)
    name, said = Path(command[0]).name, " ".join(ended.stderr.decode(errors="replace").split())[-200:]
    if -ended.returncode in (signal.SIGKILL, signal.SIGTERM):
        raise StackroomError(f"{name} was killed, perhaps for lack of memory.", RUN_AGAIN)
    if ended.returncode:
        raise ProgramError(f"{name} ended with status {ended.returncode}: {said}")
    return ended.stdout
