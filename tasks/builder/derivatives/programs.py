"""The outside programs, and which of them this machine lacks."""

import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from cachetools import TTLCache

from tasks.builder.settings import BuilderSettings
from tasks.common.errors import RUN_AGAIN, StackroomError

WRITER, IMPRESS = "libreoffice-writer", "libreoffice-impress"
TESSERACT = "tesseract-ocr"
_ANSWER_SECONDS = 60
_answers: TTLCache[str, "LanguageData"] = TTLCache(8, ttl=60)
_answers_lock = threading.Lock()


class ProgramError(Exception):
    """The program ran, and could make nothing of this file."""


def packages_for_ocr(models: str) -> list[str]:
    """Return the Debian packages that OCR with these models needs."""
    return [TESSERACT, *(_package_of(model) for model in models.split("+"))]


def _package_of(model: str) -> str:
    return f"{TESSERACT}-{model.lower().replace('_', '-')}"


class LanguageData(NamedTuple):
    """Tesseract's `models`, and the `folder` that has them, if it says."""

    folder: str = ""
    models: tuple[str, ...] = ()


def _ask_tesseract(program: str) -> LanguageData | None:
    if not (path := shutil.which(program)):
        return None
    listed = subprocess.run([path, "--list-langs"], capture_output=True, text=True, timeout=_ANSWER_SECONDS)
    if listed.returncode:
        return None
    heading, *models = listed.stdout.splitlines() or [""]
    folder = re.search('"(.+)"', heading)
    with _answers_lock:
        data = _answers[path] = LanguageData(folder[1] if folder else "", tuple(models))
    return data


def language_data(settings: BuilderSettings) -> LanguageData:
    """Return what Tesseract has lately said of its models. Asking for each page would cost 3% of its OCR."""
    with _answers_lock:
        known = _answers.get(shutil.which(settings.tesseract) or "")
    return known or _ask_tesseract(settings.tesseract) or LanguageData()


def installed(settings: BuilderSettings) -> set[str]:
    """Return the Debian packages whose programs this machine has."""
    data = _ask_tesseract(settings.tesseract)
    found = {TESSERACT, *map(_package_of, data.models)} if data else set()
    if office := shutil.which(settings.libreoffice):
        folder = Path(office).resolve().parent
        # Linux distributions package its parts apart, each with a launcher beside the program.
        in_parts = (folder / "soffice.bin").exists()
        parts = {WRITER: "swriter", IMPRESS: "simpress"}
        found |= {name for name, launcher in parts.items() if not in_parts or (folder / launcher).exists()}
    return found


def lacking(needs: Collection[str], settings: BuilderSettings) -> list[str]:
    """Return those of the needed packages that this machine lacks."""
    models = language_data(settings).models if TESSERACT in needs else ()
    if not needs or (models and set(needs) <= {TESSERACT, *map(_package_of, models)}):
        return []
    return sorted(set(needs) - installed(settings))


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
