"""Where scenes are played: a root, a home and a temporary folder, made afresh at the same paths each time."""

import os
import re
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest
import sqlalchemy as sa

from tasks.common.storage import LocalLocation, S3Access, locate
from tasks.common.storage.base import OUR_FOLDERS
from tasks.items.ledger import open_ledger
from tasks.items.ledger.schema import claims, holders
from tests.support import servers
from tests.support.commands import Result
from tests.support.watching import Watched

_VARYING = re.compile(r"[0-9a-f]{12,}|\d{4}-\d\d-\d\d[-_ :\d]*")


class Play(NamedTuple):
    """A scene, and how it is set up."""

    scene: type
    storage: str
    flags: tuple = ()
    postgresql: bool = False


class FaultHarness:
    """`service` gives a fixture by its name, so that only the servers that a case needs are started."""

    def __init__(self, folder):
        self.folder, self.home, self.temporary = folder, folder / "home", folder / "tmp"
        self.service, self._calm = None, {}

    @contextmanager
    def small_disk(self):
        """Yields whether the harness is now on a file system of its own, which not every user may mount."""
        command = ["mount", "-t", "tmpfs", "-o", "size=32m", "faults", self.folder]
        is_mounted = subprocess.run(command, capture_output=True).returncode == 0
        try:
            yield is_mounted
        finally:
            if is_mounted:
                subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def staged(self, play):
        for folder in self.folder.iterdir():
            shutil.rmtree(folder)
        for folder in (self.home, self.temporary):
            folder.mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STACKROOM_HOME", str(self.home))
            if play.postgresql:
                patch.setenv("STACKROOM_LEDGER", servers.new_database(self.service("postgresql")))
            root = locate(self.folder / "root")
            if play.storage == "s3":
                patch.setenv("STACKROOM_S3__ENDPOINT_URL", endpoint := self.service("s3_endpoint"))
                root = locate(f"s3://{servers.BUCKET}/{os.urandom(6).hex()}/root", S3Access(endpoint))
            scene = play.scene(root, patch, self.service)
            scene.command += play.flags
            yield scene

    def start(self, scene):
        return Watched(scene.command, self.folder, TMPDIR=str(self.temporary))

    def run(self, scene, status=0):
        with self.start(scene) as run:
            return ended(run).expect(status)

    def calm(self, play):
        """The scene after an undisturbed run, with that run's `moments`, `counts` and `traces`."""
        if play not in self._calm:
            with self.staged(play) as scene, self.start(scene) as run:
                scene.moments = list(run.moments())
                scene.counts = ended(run).expect(0).counts
                assert self.leftovers(scene) == []
                scene.remember_result()
                scene.traces = traces(scene.root)
            self._calm[play] = scene
        return self._calm[play]

    def assert_is_as_if_undisturbed(self, scene, calm):
        assert self.leftovers(scene) == []
        assert_same(scene.outcome(), calm.result)
        assert traces(scene.root) == calm.traces
        scene.assert_nothing_is_left_to_do()

    def leftovers(self, scene):
        working = re.compile(r"\.staging/|\.stackroom/(work|moves)/|\.tmpcopy$")
        found = [name for name in _every_name(scene.root) if working.search(name)]
        found += [*self.home.glob("scratch/*"), *self.home.glob("dask/*/*/")]
        # Python tries the temporary folder out with a file of four bytes.
        found += [path for path in self.temporary.iterdir() if path.is_dir() or path.stat().st_size > 4]
        with open_ledger() as ledger, ledger.database.reading() as transaction:
            found += transaction.execute(sa.select(holders)).all()
            found += transaction.execute(sa.select(claims).where(claims.c.holder.is_not(None))).all()
        return found


def ended(run):
    """The run's result, once it and every process that it started have ended."""
    run.wait()
    with suppress(AssertionError):
        servers.wait_until(lambda: not run.family(), 60)
    assert [process.cmdline() for process in run.family()] == []
    result = Result(*run.finish())
    with suppress(ValueError):  # a killed run has no summary
        told = {name: result.summary.get(name) for name in ("status", "counts", "failures", "message")}
        print(*filter(None, told.values()), result.err)
    return result


def assert_same(found, expected):
    """Part by part, and a folder's names before its bytes, so that a failure shows what differs."""
    for one, other in zip(found, expected, strict=True):
        if isinstance(one, dict):
            assert sorted(one) == sorted(other)
            assert [name for name in one if one[name] != other[name]] == []
        assert one == other


def traces(root):
    """The files in our own folders, which a walk passes over."""
    ours = (name for name in _every_name(root) if not set(name.split("/")).isdisjoint(OUR_FOLDERS))
    # How many files a decision log takes depends on when it was written out.
    return Counter(_VARYING.sub("*", name) for name in ours if not re.search(r"/decisions/.*\.json$", name))


def _every_name(root):
    if isinstance(root, LocalLocation):
        return [str(path.relative_to(root.path)) for path in Path(root.path).rglob("*") if path.is_file()]
    return [item["Key"].removeprefix(root.key) for item in root._listing("Contents")]
