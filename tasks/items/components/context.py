"""A component's way to storage. What it writes is staged for this attempt, and published with its result."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tasks.common.storage import Location, S3Access, Write, locate
from tasks.common.storage.base import STAGING
from tasks.common.storage.transfer import copy, make_durable
from tasks.common.text import digest

if TYPE_CHECKING:
    from tasks.items.preservation.working.holdings import Collections

Place = str | os.PathLike[str]


class Output(NamedTuple):
    """A file that a component has written.

    `staged` is `<target's folder>/.staging/<component and Item>/<attempt>/<name>`.
    """

    staged: Location
    target: Location

    def publish(self) -> None:
        """Put the staged file in its place."""
        if self.staged.clone_to(self.target):
            make_durable(self.target)
        else:
            copy(self.staged, self.target, Write.REPLACE)

    def clear(self, earlier_attempts_too: bool) -> None:
        """Remove the staged file.

        `.staging` itself stays, since another Item's output may be on its way there.
        """
        attempt = self.staged.parent
        (attempt.parent if earlier_attempts_too else attempt).delete_tree()
        attempt.parent.prune()


class Context:
    """What a component may take as its second argument, to read and write files."""

    def __init__(
        self,
        access: S3Access,
        scratch: str,
        attempt: tuple[str, str, int],
        collections: "Collections | None" = None,
    ) -> None:
        self._access, self._scratch, self._attempt, self._collections = access, scratch, attempt, collections
        self._outputs: dict[Location, Path] = {}

    def locate(self, place: Place) -> Location:
        """A path or `s3://bucket/key`, with the run's credentials."""
        return locate(place, self._access)

    def output(self, place: Place) -> Path:
        """A scratch file to write. It appears at `place`, whole, only with this attempt's result."""
        target = self.locate(place)
        path = self._outputs.setdefault(target, Path(self._scratch, str(len(self._outputs)), target.name))
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def collections_of(context: Context) -> "Collections":
    """Return the pipelines' holdings, which a component that wants stored files is given."""
    assert context._collections is not None
    return context._collections


def stage_outputs(context: Context) -> list[Output]:
    """Copy the scratch files that a component wrote to the staging areas beside their targets."""
    component, item, token = context._attempt
    outputs = []
    for target, path in context._outputs.items():
        staged = target.parent / f"{STAGING}/{digest(component, item)}/{token}/{target.name}"
        copy(locate(path), staged, Write.REPLACE)
        outputs.append(Output(staged, target))
    return outputs


def clear_scratch(context: Context) -> None:
    """Remove a context's scratch files."""
    if context._outputs:
        shutil.rmtree(context._scratch, ignore_errors=True)
