"""Runs Tesseract on one picture: in this process with its models kept loaded, or as a program.

Runs in the sandbox, whose processes live from page to page.
"""

import os
import tempfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tasks.builder.derivatives import programs
from tasks.builder.settings import BuilderSettings
from tasks.common.processes.liveness import scratch_folder

if TYPE_CHECKING:
    from PIL.Image import Image

# Pages run side by side, so its own threads would only contend.
_ONE_THREAD = {"OMP_THREAD_LIMIT": "1"}
_MODELS_KEPT = 2


@dataclass(frozen=True, slots=True)
class Engine:
    """How pages are read: with these `models`, by the library if their `folder` is given, or by `program`."""

    program: str
    models: str
    folder: str = ""

    @classmethod
    def of(cls, settings: BuilderSettings, models: str) -> "Engine":
        """Return the engine of the settings. A program that they name is always run as such."""
        is_default = settings.tesseract == BuilderSettings.model_fields["tesseract"].default
        return cls(settings.tesseract, models, programs.language_data(settings).folder if is_default else "")

    def as_program(self) -> "Engine":
        """Return the engine that starts the program for each picture."""
        return replace(self, folder="")

    def alto_of(self, grey: "Image", dpi: int) -> bytes:
        """Return the ALTO of a picture. With a `dpi` of 0, Tesseract estimates it. Raises ProgramError."""
        # The file has no name that a kill could leave.
        with tempfile.TemporaryFile() as page:
            grey.save(page, "PPM")
            page.seek(0)
            if self.folder and (library := _loaded(self.folder, self.models)):
                if alto := _by_the_library(library, f"/dev/fd/{page.fileno()}", dpi):
                    return alto
                page.seek(0)  # the program will say what is wrong
            # By a name, since Tesseract takes `stdin` a byte at a time.
            command = [
                self.program,
                "/dev/stdin",
                "stdout",
                "-l",
                self.models,
                "-c",
                "tessedit_create_alto=1",
            ]
            return programs.run([*command, *(["--dpi", str(dpi)] if dpi else [])], page, **_ONE_THREAD)


@lru_cache(_MODELS_KEPT)
def _loaded(folder: str, models: str) -> Any:
    """Tesseract with these models loaded, or None if the library cannot load them all."""
    os.environ.update(_ONE_THREAD)
    try:
        import tesserocr

        library = tesserocr.PyTessBaseAPI(folder, models)
    except (ImportError, RuntimeError):
        return None
    library.SetVariable("tessedit_create_alto", "1")
    return library if set(library.GetLoadedLanguages()) >= set(models.split("+")) else None


def _by_the_library(library: Any, path: str, dpi: int) -> bytes:
    library.SetVariable("user_defined_dpi", str(dpi))
    with scratch_folder() as scratch:
        try:
            is_read = library.ProcessPages(f"{scratch}/page", path)
        finally:
            # What it has learnt from one page must not change its reading of the next.
            library.ClearAdaptiveClassifier()
            library.Clear()
        return Path(scratch, "page.xml").read_bytes() if is_read else b""
