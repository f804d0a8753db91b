"""Replicas for tests, the commands that work on them, and ways to damage files."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import ocfl

from tasks.common.storage import LocalLocation
from tasks.items.ledger import open_ledger
from tasks.items.preservation.replicas.inventory import object_path
from tests.support.commands import stackroom
from tests.support.mounts import copy_folder


class Replicas:
    """The replicas at these roots, which commands are set up to use."""

    def __init__(self, monkeypatch, *roots):
        self.roots, self._monkeypatch = roots, monkeypatch
        self.configure(replicas=json.dumps([*map(str, roots)]))

    def __getitem__(self, number):
        return self.roots[number]

    def configure(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"STACKROOM_PRESERVATION__{name.upper()}", str(value))

    def run(self, command, *arguments, status=0):
        return stackroom("preservation", command, *arguments, "--json", status=status)

    def audit(self, *arguments, status=0):
        return self.run("audit", *(arguments or ["--all"]), status=status)

    def folder(self, item, number=0):
        return self[number] / object_path(item)

    def inventory(self, item, number=0):
        return json.loads((self.folder(item, number) / "inventory.json").read_bytes())

    def file(self, item, name, number=0):
        """Return the newest stored file of an Item with this name."""
        return max(self.folder(item, number).walk(name.__eq__), key=lambda file: file.relative).location

    def assert_valid(self):
        """ocfl-py finds no error and no warning in any of them."""
        for root in self.roots:
            with tempfile.TemporaryDirectory() as folder:
                if not isinstance(root, LocalLocation):
                    copy_folder(root, root := LocalLocation(f"{folder}/root"))
                store = ocfl.StorageRoot(root=str(root))
                assert store.validate(log_warnings=True), str(store.log)
                assert (store.errors, str(store.log)) == ([], "")
                assert store.good_objects == store.num_objects > 0
                for path, identifier in store.list_objects():
                    assert store.object_path(identifier) == path


def keep(root, item, files):
    """Add an Item with these files, as a user's program would, and return their folder."""
    folder = root / f"kept/{item}"
    for name, data in files.items():
        (folder / name).write_bytes(data)
    with open_ledger() as ledger:
        ledger.put(item, ["thing"], {"title": f"The {item}"})
        ledger.add_files(item, str(folder))
    return folder


def events(item):
    """Return the names and outcomes of an Item's events."""
    with open_ledger() as ledger:
        return [(event.name, event.outcome) for event in ledger.history(item)]


def rot(file, at=None):
    """Flip a bit in place. On disk the file keeps its time, as it does when its storage decays."""
    data = bytearray(file.read_bytes())
    data[len(data) // 2 if at is None else at] ^= 1
    if isinstance(file, LocalLocation):
        before = os.stat(file.path)
        Path(file.path).write_bytes(data)
        os.utime(file.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        file.write_bytes(bytes(data))
    return bytes(data)


def lose_everything(*folders):
    """Remove the home folder, with the ledger, and these folders."""
    shutil.rmtree(os.environ["STACKROOM_HOME"])
    os.mkdir(os.environ["STACKROOM_HOME"])
    for folder in folders:
        folder.delete_tree()
