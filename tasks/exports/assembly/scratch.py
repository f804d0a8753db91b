"""The places for an export's work in progress."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tasks.common.errors import StackroomError
from tasks.common.settings import Settings
from tasks.common.storage import LocalLocation, Location
from tasks.common.storage.base import STAGING
from tasks.common.text import digest


@dataclass(frozen=True)
class Scratch:
    """The flow's own local `work` folder, and the location in which the workers write their `parts`."""

    work: Path
    parts: Location

    @classmethod
    def choose(
        cls, settings: Settings, named: Location | None, local: Path, shared: Location, key: str
    ) -> "Scratch":
        """Use the `named` location, or else `local`, or for the parts of a scheduler's workers `shared`.

        The same `key` gives the same places, so that a run clears what a killed one left.
        """
        name = f"export-{digest(key)}"
        work = (Path(named.path) if isinstance(named, LocalLocation) else local) / name
        default = shared / STAGING if settings.scheduler else LocalLocation(str(local))
        return cls(work, (named or default) / f"{name}/parts")

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """Empty both places, before the work and after it."""
        self._clear()
        self.work.mkdir(parents=True)
        try:
            yield
        finally:
            with suppress(StackroomError, OSError):  # the next run clears it
                self._clear()

    def _clear(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        self.parts.delete_tree()
        ours = self.parts.parent
        ours.prune(up_to=ours.parent.parent if ours.parent.name == STAGING else None)
