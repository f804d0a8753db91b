"""Folders appear whole or not at all: built under `<root>/.staging/`, then published.

On disk publishing is a rename. S3 has none, so there a folder is visible once it has its commit files (its
METS and its marker), which are withdrawn first and copied last. Any publication that takes more than one step
is first noted as an intent, and `recover` rolls it forward.

A new folder on S3 needs no staging, which a versioned bucket would keep for ever. `publish_directly` writes
it in place, and `recover` removes it unless it has become visible.
"""

import base64
import ctypes
import json
import os
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import BinaryIO

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.processes.batches import in_threads
from tasks.common.storage.base import LOCKS, STAGING, Entry, Location, Write
from tasks.common.storage.local import LocalLocation
from tasks.common.storage.s3 import S3Location
from tasks.common.storage.transfer import copy, place
from tasks.common.text import to_json

FORMAT = 2
_INTENT, _RUN = ".intent", "run"
_COMMIT_FILES_KEY = "seals"
_COPY_THREADS, _FEW_SYNCS = 16, 200
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2

FileWriter = Callable[[Location], None]
"""Writes one file of a folder at the location that it is given."""


@dataclass(frozen=True, slots=True)
class _Intent:
    """A publication that has begun.

    Without `drop`, every file that was not staged goes. `names`, if given, are all that is to appear.
    `contents` is given if nothing was staged, and has each commit file but the first, in base 64. `md5s`
    are those of `names`, where they are known.
    """

    target: str
    commit_files: Sequence[str]
    removal: bool = False
    drop: list[str] | None = None
    names: list[str] | None = None
    contents: dict[str, str] | None = None
    md5s: dict[str, str] = field(default_factory=dict)

    def as_json(self) -> bytes:
        fields = asdict(self)
        fields[_COMMIT_FILES_KEY] = fields.pop("commit_files")
        return to_json({"format": FORMAT, **fields})

    @classmethod
    def read(cls, file: Location) -> "_Intent":
        fields = json.loads(file.read_bytes())
        if fields.pop("format", 1) > FORMAT:
            raise BlockedError(f"{file} was written by a newer stackroom.", "Upgrade this one.")
        return cls(commit_files=fields.pop(_COMMIT_FILES_KEY), **fields)


@dataclass(frozen=True, slots=True)
class Staging:
    """One run's staging area under a root."""

    root: Location
    # A worker can outlive a killed run, so each run stages under a name of its own.
    run: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    def new_folder(self) -> Location:
        """Return a new place to build a folder in."""
        return self.root / f"{STAGING}/{self.run}/{uuid.uuid4().hex[:12]}"

    def adopt(self, staged: Location) -> Location:
        """Brings a folder that was staged under another root under this one."""
        if staged.parent == self.new_folder().parent:
            return staged
        adopted = self.new_folder()
        if not staged.rename_to(adopted):
            _copy_all(staged.walk(), adopted)
            staged.delete_tree()
        return adopted

    def publish(
        self,
        staged: Location,
        target: str,
        *,
        names: Collection[str],
        commit_files: Sequence[str],
        replace: bool = False,
    ) -> None:
        """Makes `staged`, which must hold exactly `names`, appear as `target` below the root."""
        destination = self.root / target
        _make_durable(staged, names, destination)
        if not replace:
            destination.prune()
            if staged.rename_to(destination):
                destination.parent.sync()
                return
            if destination.walk():
                raise StackroomError(f"{destination} appeared while it was being made.", RUN_AGAIN)
        self._carry_out(
            staged, _Intent(target, [name for name in commit_files if name in names], names=[*names])
        )

    @property
    def can_publish_directly(self) -> bool:
        """Whether `publish_directly` may be used under this root."""
        return not isinstance(self.root, LocalLocation)

    def note_run(self) -> None:
        """Leave the file that `must_not_be_cleared` looks for."""
        (self.root / f"{STAGING}/{self.run}/{_RUN}").write_bytes(b"")

    def must_not_be_cleared(self) -> None:
        """Raise if another run has taken the root over since `note_run`. A worker knows of no lock."""
        if not (self.root / f"{STAGING}/{self.run}/{_RUN}").exists():
            raise StackroomError(f"Another run has taken over {self.root}.", RUN_AGAIN)

    def publish_directly(
        self,
        target: str,
        writers: Mapping[str, FileWriter],
        commit_files: Mapping[str, bytes],
        verify: Callable[[Location], None] = lambda folder: None,
        may_begin: Callable[[], None] = lambda: None,
        md5s: Mapping[str, str] | None = None,
    ) -> None:
        """Write a new folder on S3 in its place. `verify` may raise before the commit files are written."""
        with self.in_place(target, writers, commit_files, may_begin, md5s) as destination:
            write_files(writers, destination)
            verify(destination)

    @contextmanager
    def in_place(
        self,
        target: str,
        names: Collection[str],
        commit_files: Mapping[str, bytes],
        may_begin: Callable[[], None] = lambda: None,
        md5s: Mapping[str, str] | None = None,
    ) -> Iterator[Location]:
        """Yield a new folder on S3 to write `names` in, and then publish it by writing its commit files.

        A run that stalls, and wakes after another has taken over, must do no harm. So it replaces no object,
        and its first commit file is a copy of a staged one, which the other has cleared. A file whose name
        differs from run to run belongs among the commit files.
        """
        assert isinstance(self.root, S3Location)
        destination, staged = replace(self.root, only_creates=True) / target, self.new_folder()
        assert isinstance(staged, S3Location)
        if destination.walk():
            raise StackroomError(f"{destination} appeared while it was being made.", RUN_AGAIN)
        (first, content), *later = commit_files.items()
        contents = {name: base64.b64encode(data).decode() for name, data in later}
        noted = _Intent(
            target, list(commit_files), names=list(names), contents=contents, md5s=dict(md5s or {})
        )
        intent = staged.parent / (staged.name + _INTENT)
        (staged / first).write_bytes(content)
        may_begin()
        intent.write_bytes(noted.as_json())
        try:
            yield destination
            _copy_one(staged / first, destination / first)
        except (StackroomError, OSError):
            with suppress(StackroomError, OSError):  # `recover` does it otherwise
                if (staged / first).exists():
                    _settle(self.root / target, noted)
                    intent.delete()
                else:
                    # Only the holder of the lock may remove what has come too late.
                    intent.write_bytes(replace(noted, contents={}).as_json())
            raise
        for name, data in later:
            (self.root / target / name).write_bytes(data)
        self.root.delete_keys([intent, staged / first])

    def amend(
        self,
        staged: Location,
        target: str,
        *,
        names: Collection[str],
        drop: Collection[str],
        commit_files: Sequence[str],
    ) -> None:
        """Adds the `names` in `staged` to a folder, and takes `drop` out of it. Its other files stay."""
        destination = self.root / target
        _make_durable(staged, names, destination)
        if isinstance(destination, LocalLocation):
            gone = {*names, *drop}
            kept = [file for file in destination.walk() if file.relative not in gone]
            for file in kept:
                place(file.location, staged / file.relative)
            for folder in {(staged / file.relative).parent for file in kept}:
                folder.sync()
            if _exchange(staged, destination) or (
                not destination.is_folder() and staged.rename_to(destination)
            ):
                destination.parent.sync()
                staged.delete_tree()
                return
        self._carry_out(staged, _Intent(target, commit_files, drop=list(drop)))

    def put(self, target: str, content: BinaryIO) -> None:
        """Replaces one file. A kill leaves no temporary file beside it, where others would see it."""
        destination = self.root / target
        if not isinstance(destination, LocalLocation):
            destination.write(content)
            return
        staged = self.new_folder()
        staged.write(content)
        destination.parent.make_folder()
        os.replace(str(staged), destination.path)
        destination.parent.sync()

    def withdraw(self, target: str, commit_files: Sequence[str]) -> None:
        """Removes a published folder, its commit files first."""
        self._carry_out(self.new_folder(), _Intent(target, commit_files, removal=True))

    def _carry_out(self, staged: Location, noted: _Intent) -> None:
        intent = staged.parent / (staged.name + _INTENT)
        intent.write_bytes(noted.as_json())
        _finish(staged, self.root / noted.target, noted)
        intent.delete()
        if not noted.removal:
            staged.delete_tree()

    def recover(self, is_obsolete: Callable[[Location], bool] = lambda target: False) -> None:
        """Finishes interrupted publications and clears leftovers. The caller holds the root's lock."""
        area = self.root / STAGING
        for run in sorted(set(area.folders_in_use()) - {LOCKS}):
            for intent in (area / run).walk(lambda name: name.endswith(_INTENT)):
                if "/" not in intent.relative:
                    self._roll_forward(intent.location, is_obsolete)
            # Renamed first, so that a worker which outlived its run cannot publish half of it.
            leftovers = area / uuid.uuid4().hex[:12]
            (leftovers if (area / run).rename_to(leftovers) else area / run).delete_tree()

    def _roll_forward(self, intent: Location, is_obsolete: Callable[[Location], bool]) -> None:
        staged = intent.parent / intent.name.removesuffix(_INTENT)
        noted = _Intent.read(intent)
        target = self.root / noted.target
        if noted.contents is not None:
            staged.delete_tree()  # first, so that its run can no longer make the folder visible
            if not is_obsolete(target):
                _settle(target, noted)
        elif (noted.removal or _restore_as_noted(staged, noted)) and not is_obsolete(target):
            _finish(staged, target, noted)
        intent.delete()


def write_files(writers: Mapping[str, FileWriter], folder: Location) -> None:
    """Have each writer write its file in a folder."""
    threads = 1 if isinstance(folder, LocalLocation) else _COPY_THREADS
    in_threads(lambda name: writers[name](folder / name), list(writers), threads)


def _settle(target: Location, noted: _Intent) -> None:
    """Finish a folder that was written in place if a reader may have taken it, or else remove it."""
    present = {file.relative: file for file in target.walk()}
    if present.keys().isdisjoint(noted.commit_files):
        target.delete_each([present[name] for name in noted.names or () if name in present])
        return
    # One that has been damaged since stays unfinished, which its pipeline reports.
    if not present.keys() >= set(noted.names or ()):
        return
    if not all(present[name].has_md5(md5) for name, md5 in noted.md5s.items()):
        return
    for name, data in (noted.contents or {}).items():
        if name not in present:
            (target / name).write_bytes(base64.b64decode(data))


def _restore_as_noted(staged: Location, noted: _Intent) -> bool:
    """False if it was published. Dask repeats a dead worker's task, which may have staged more since."""
    files = {file.relative: file.location for file in staged.walk()}
    for name in files.keys() - (noted.names or files.keys()):
        files[name].delete()
    return files.keys() >= {noted.commit_files[-1], *(noted.names or ())}


def _make_durable(staged: Location, names: Collection[str], destination: Location) -> None:
    files = staged.walk()
    if {file.relative for file in files} != set(names):
        raise StackroomError(f"What was staged for {destination} is incomplete.", RUN_AGAIN)
    places = [file.location for file in files] + list({file.location.parent for file in files})
    # A disk commits the syncs that wait together in one go.
    in_threads(lambda one: one.sync(), places, _COPY_THREADS if len(places) > _FEW_SYNCS else 1)


def _exchange(one: Location, other: Location) -> bool:
    """Swaps two folders in one step, so that neither is ever absent. Linux can, but not on every share."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    if swap is None or os.path.islink(str(other)):
        return False
    return not swap(_AT_FDCWD, os.fsencode(str(one)), _AT_FDCWD, os.fsencode(str(other)), _RENAME_EXCHANGE)


def _finish(staged: Location, target: Location, noted: _Intent) -> None:
    commit_files, removal, drop = noted.commit_files, noted.removal, noted.drop
    if isinstance(target, LocalLocation):
        _finish_on_disk(staged, target, removal)
        return
    if removal:
        for name in reversed(commit_files):
            (target / name).delete()
        target.delete_tree()
        return
    present = target.walk()
    files = {file.relative: file for file in staged.walk()}
    # Whoever takes over a root clears its staging first. So a run that stalled stops here, and leaves the
    # folder that its successor published.
    if not files.keys() >= set(commit_files):
        raise StackroomError(f"What was staged for {target} is gone.", RUN_AGAIN)
    for name in reversed(commit_files if present else ()):
        (target / name).delete()
    _copy_all([file for name, file in files.items() if name not in commit_files], target)
    stale = [one for one in present if one.relative not in files and (drop is None or one.relative in drop)]
    target.delete_each(stale)
    for name in commit_files:
        _copy_all([files[name]], target)
    (staged / commit_files[-1]).delete()


def _finish_on_disk(staged: Location, target: Location, removal: bool) -> None:
    old = staged.parent / f"{uuid.uuid4().hex[:12]}.old"
    moved = (not target.is_folder() or target.rename_to(old)) and (removal or staged.rename_to(target))
    if not moved:
        raise StackroomError(
            f"{target} is a link, or on another file system than {staged.parent.parent}.",
            "Keep each output root on one file system.",
        )
    if not removal:
        target.parent.sync()
    old.delete_tree()


def _copy_all(files: Sequence[Entry], folder: Location) -> None:
    in_threads(lambda file: _copy_one(file.location, folder / file.relative), files, _COPY_THREADS)


def _copy_one(source: Location, target: Location) -> None:
    if not source.clone_to(target):
        copy(source, target, Write.STAGE)
