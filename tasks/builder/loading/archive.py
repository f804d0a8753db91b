"""Deposits in the archive: independent copies, read back, with manifests that md5sum and sha256sum check."""

from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import NamedTuple

from tasks.builder import names
from tasks.builder.files.inventory import File
from tasks.builder.intake.checksums.bags import is_tag_file
from tasks.builder.intake.checksums.computing import checksum
from tasks.builder.workers import Workers
from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.storage import Location, Write
from tasks.common.storage.base import md5_of
from tasks.common.storage.staging import Staging, write_files
from tasks.common.storage.transfer import copy, place

MD5S, SHA256S = "manifest-md5.txt", "manifest-sha256.txt"


class Copy(NamedTuple):
    """A file to copy into a deposit, and the MD5 that the copy must have."""

    source: Location
    target: Location
    md5: str


def deposit(
    archive: Location,
    stem: str,
    files: Mapping[str, File],
    workers: Workers,
    on_record: Container[str],
    noted: list[str],
    note: Callable[[], None],
) -> str:
    """Copy files into a folder of the archive, read them back, and return the folder's name.

    A new name joins `noted`, and `note` is called, before the folder appears: a rerun then uses it again.
    No name `on_record` is given anew, or the audit would stop missing a deposit that has gone.
    """
    files = {_in_deposit(name): file for name, file in files.items()}
    md5s = {name: file.facts.md5 for name, file in files.items()}
    for name in noted:
        if md5s_in(archive / name).items() >= md5s.items() and all(holds(archive / name, md5s, workers)):
            return name

    def take_a_name() -> str:
        free = (name for name in names.lettered(stem) if name not in on_record)
        noted.append(next(name for name in free if not (archive / name).is_folder()))
        note()
        return noted[-1]

    def write_sha256s(folder: Location, checksum_of: Callable[[Copy], str]) -> None:
        copies = [Copy(file.location, folder / name, md5s[name]) for name, file in files.items()]
        sha256s = dict(zip(files, workers.map(checksum_of, copies), strict=True))
        (folder / SHA256S).write_bytes(_manifest(sha256s), Write.STAGE)

    staging = Staging(archive)
    if staging.can_publish_directly:
        with staging.in_place(take_a_name(), [*files, SHA256S], {MD5S: _manifest(md5s)}) as folder:
            # Not on the workers: one that outlived its run could write into the next run's deposit.
            write_files({name: partial(place, file.location) for name, file in files.items()}, folder)
            write_sha256s(folder, _read_back)
    else:
        write_sha256s(staged := staging.new_folder(), _copy_and_read_back)
        (staged / MD5S).write_bytes(_manifest(md5s), Write.STAGE)
        staging.publish(staged, take_a_name(), names=[*files, SHA256S, MD5S], commit_files=[SHA256S, MD5S])
    return noted[-1]


def _in_deposit(name: str) -> str:
    """Tag files that an item has among its own must not make a deposit look like a bag."""
    return f"{names.BACKUPS}/delivered-{name}" if is_tag_file(name) else name


def _manifest(checksums: Mapping[str, str]) -> bytes:
    return "".join(f"{checksum}  {name}\n" for name, checksum in sorted(checksums.items())).encode()


def md5s_in(folder: Location) -> dict[str, str]:
    """Return the MD5s in a deposit's manifest, by file name. A deposit that is not complete has none."""
    try:
        lines = (folder / MD5S).read_bytes().decode().split("\n")
    except FileNotFoundError:
        return {}
    return {name: md5 for md5, _, name in (line.partition("  ") for line in lines) if name}


def holds(folder: Location, md5s: Mapping[str, str], workers: Workers) -> list[bool]:
    """Read files of a deposit back, and return for each whether it has its MD5."""
    return workers.map(partial(_has_md5, folder), list(md5s.items()))


def _has_md5(folder: Location, wanted: tuple[str, str]) -> bool:
    try:
        with (folder / wanted[0]).open() as file:
            return md5_of(file) == wanted[1]
    except FileNotFoundError:
        return False


def _copy_and_read_back(one: Copy) -> str:
    copy(one.source, one.target, Write.STAGE)
    one.target.sync()
    return _read_back(one)


def _read_back(one: Copy) -> str:
    """Return the copy's SHA-256."""
    with one.target.open() as file:
        if md5_of(file) != one.md5:
            raise StackroomError(f"The archive's copy of {one.source} does not match it.", RUN_AGAIN)
        return checksum(file, "sha256")
