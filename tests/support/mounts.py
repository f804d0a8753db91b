"""What befalls folders and ledgers: dropped and doubled mounts, backups, and uploads that are under way."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tasks.common.storage import LocalLocation, writers


def every_file(folder):
    """Our own records too, by their paths below the folder."""
    if isinstance(folder, LocalLocation):
        files = (path for path in Path(folder.path).rglob("*") if path.is_file())
        return {str(path.relative_to(folder.path)): path.read_bytes() for path in files}
    keys = (item["Key"].removeprefix(f"{folder.key}/") for item in folder._listing("Contents"))
    return {key: (folder / key).read_bytes() for key in keys}


def copy_folder(source, target):
    if isinstance(source, LocalLocation) and isinstance(target, LocalLocation):
        shutil.copytree(source.path, target.path)
        return
    for name, data in every_file(source).items():
        (target / name).write_bytes(data)


def move_folder(source, target):
    if not source.rename_to(target):
        copy_folder(source, target)
        source.delete_tree()


@contextmanager
def unmounted(folder):
    """Leaves an empty folder, as a dropped mount does, and fails if anything is written under it."""
    away = folder.parent / f"{folder.name}.unmounted"
    move_folder(folder, away)
    folder.make_folder()
    try:
        yield
        assert every_file(folder) == {}
    finally:
        folder.delete_tree()
        move_folder(away, folder)


def second_mount(request, real, alias):
    """Until the test ends, `alias` shows `real` too."""
    os.makedirs(alias, exist_ok=True)
    if subprocess.run(["mount", "--bind", real, alias], capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", alias], check=True))


def unseen_writers(monkeypatch):
    """As on a network share, or for another user's files."""
    monkeypatch.setattr(writers, "_ask_for_a_lease", lambda descriptor: None)
    monkeypatch.setattr(writers, "_open_for_writing", set)


def _ledger_files():
    return Path(os.environ["STACKROOM_HOME"]).glob("ledger.sqlite*")


def back_up_ledger():
    return {file: file.read_bytes() for file in _ledger_files()}


def restore_ledger(backup):
    """With an empty backup, the ledger is lost."""
    for file in list(_ledger_files()):
        file.unlink()
    for file, data in backup.items():
        file.write_bytes(data)
