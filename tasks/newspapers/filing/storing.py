"""Takes the SIPs that Rosetta has ingested to long-term storage."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry, LocalLocation, Location, Write
from tasks.common.storage.base import RECORDS
from tasks.common.storage.deleting import CopyDiffersError, Deletion, delete_files
from tasks.common.storage.markers import walk_source
from tasks.common.storage.staging import FileWriter, Staging
from tasks.common.storage.transfer import copy, is_known_copy
from tasks.common.text import lines_to_bytes, timestamp
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import layout
from tasks.newspapers.filing.verifying import damage_in
from tasks.newspapers.history.issue_items import KeptSip, kept_sip
from tasks.newspapers.history.packaging_record import PackagedSip, PackagingRecord, read_sip
from tasks.newspapers.naming.names import IssueKey

_COPY_THREADS = 4
# A half-removed SIP must not look ingestible, and a rerun must still find it.
_REMOVAL_ORDER = {layout.METS: 0, layout.MARKER: 2, layout.DONE: 3}


@dataclass(frozen=True)
class FilingConfig:
    """What one filing run was asked to do."""

    source: Location
    filed: Staging
    records: Location | None
    move: bool
    dry_run: bool


class SipFolder(NamedTuple):
    """A SIP's folder, and its issue."""

    folder: Location
    issue: IssueKey

    def __str__(self) -> str:
        return str(self.folder)


class FilingResult(NamedTuple):
    """A filed SIP. `path` is below the filed root, and `sources` are the files that a move must remove."""

    path: str
    bytes: int
    was_there: bool
    sources: Sequence[Entry] = ()
    kept: KeptSip | None = None


def find_sips(source: Location, without_done: bool = False) -> list[Location]:
    """Return the SIP folders that Rosetta has marked `done`, or all of them."""
    signs = {layout.DONE, layout.MARKER, "mets.xml"} if without_done else {layout.DONE}
    folders = []
    for entry in walk_source(source, signs.__contains__, but_for=["ready"]):
        if entry.name != "mets.xml":
            folders.append(entry.location.parent)
        elif entry.location.parent.name == "content":
            folders.append(entry.location.parent.parent)
    return list(dict.fromkeys(folders))


def _kind_folder(sip: Location) -> Location | None:
    """Return the nearest of newspaper/, magazine/ and unknown_ie/ above a SIP."""
    folder = sip.parent
    while folder.name not in layout.KINDS and folder != folder.parent:
        folder = folder.parent
    return folder if folder.name in layout.KINDS else None


def filed_path(sip: SipFolder) -> str:
    """Return a SIP's path below the filed root."""
    kind_folder = _kind_folder(sip.folder)
    kind = "magazine" if kind_folder and kind_folder.name == "magazine" else "newspaper"
    return f"{layout.filed_folder(kind, sip.issue)}/{sip.folder.name}"


def records_of(config: FilingConfig, sip: SipFolder) -> PackagingRecord:
    """Return the record of the ready folder that a SIP is in."""
    is_in_a_kind = sip.folder.parent.name in layout.KINDS
    ready = sip.folder.parent.parent if is_in_a_kind else config.source
    return PackagingRecord(config.records or ready / RECORDS)


def file_sip(config: FilingConfig, sip: SipFolder) -> FilingResult:
    """Copy a SIP to the filed folder, verify the copy and record it. The source stays."""
    path = filed_path(sip)
    target, files = config.filed.root / path, sip.folder.walk()
    if present := {entry.relative: entry for entry in target.walk()}:
        _must_match(sip.folder, files, present, target)
    result = FilingResult(path, 0 if present else sum(file.size for file in files), bool(present))
    if config.dry_run and files and not present and (damage := damage_in(sip.folder)):
        raise _damaged(sip.folder, damage)
    if config.dry_run or not files:
        return result
    if not present:
        _publish(config, sip, files, path)
    elif layout.FILED_MARKER not in present:
        (target / layout.FILED_MARKER).write_bytes(b"")
    if present and layout.DONE not in present and (sip.folder / layout.DONE).exists():
        copy(sip.folder / layout.DONE, target / layout.DONE)
    records, content = records_of(config, sip), read_sip(target, target.walk())
    # A copied SIP stays where packaging sees it, so a source that has no record need not get one.
    if config.move or config.records is not None or records.root.is_folder():
        _record_filed(records, False, SipFolder(target, sip.issue), content)
    return result._replace(sources=files if config.move else (), kept=kept_sip(target, True, content))


def rediscover(records: PackagingRecord, dry_run: bool, filed: SipFolder) -> tuple[bool, KeptSip]:
    """Record a SIP that is already filed. Return whether the record lacked it, and its files."""
    content = read_sip(filed.folder, filed.folder.walk())
    return _record_filed(records, dry_run, filed, content), kept_sip(filed.folder, True, content)


def _record_filed(records: PackagingRecord, dry_run: bool, filed: SipFolder, content: PackagedSip) -> bool:
    """Add a filed SIP to the record, and return whether the record lacked it."""
    # Most SIPs come here to be recorded as filed for the first time, which a listing shows.
    has_any_filed = any(records.sip_ids([filed.issue])[filed.issue].values())
    if has_any_filed and any(known.filed_at == str(filed.folder) for known in records.packaged(filed.issue)):
        return False
    if not dry_run:
        records.add(filed.issue, content, filed_at=filed.folder)
    return True


def _damaged(source: Location, damage: str) -> BlockedError:
    return BlockedError(
        f"{source} does not match its mets.xml, and was left as it is: {damage}.",
        "Restore that file from another copy. If it was changed on purpose, correct mets.xml too.",
    )


def _last_renamed(sip: Location) -> int:
    """Return when the SIP's folders last changed.

    A folder that is renamed into place brings files with old times, but has a new change time itself.
    """
    folders = sip, sip / "content", sip / layout.STREAMS.rstrip("/")
    on_disk = (one for one in folders if isinstance(one, LocalLocation) and one.is_folder())
    return max((os.stat(one.path).st_ctime_ns for one in on_disk), default=0)


def _must_match(
    source: Location, files: Sequence[Entry], present: dict[str, Entry], target: Location
) -> None:
    renamed = _last_renamed(source)

    def matches(file: Entry) -> bool:
        other = present.get(file.relative)
        if other is None:
            return file.relative == layout.DONE
        is_known = is_known_copy(file._replace(changed=max(file.changed, renamed)), other)
        return is_known or file.location.md5() == other.location.md5()

    names = {file.relative for file in files}
    differing = [file.relative for file in files if not matches(file)]
    # A source without its mets.xml is what an interrupted move leaves, and may lack more.
    if layout.METS in names:
        differing += [name for name in present if name.startswith("content/") and name not in names]
    if differing:
        raise BlockedError(
            f"{target} exists and differs in {differing[0]}; the source was kept.",
            "Compare the two folders, and rename one of them.",
        )


def _publish(config: FilingConfig, sip: SipFolder, files: Sequence[Entry], path: str) -> None:
    now = timestamp()
    log = f"{sip.folder.name}_post-ingestion-processing-log_{now}.log"
    lines = [
        f"INFO {now} {'Moving' if config.move else 'Copying'} {sip.folder} to {config.filed.root / path}"
    ]
    lines += [f"INFO {file.relative}, {file.size} bytes" for file in files]
    writers: dict[str, FileWriter] = {file.relative: partial(_copy_file, config.move, file) for file in files}
    verify = partial(_must_be_sound, sip.folder)
    if config.filed.can_publish_directly:
        marker = sip.folder / layout.FILED_MARKER
        content = marker.read_bytes() if writers.pop(layout.FILED_MARKER, None) else b""
        config.filed.publish_directly(
            path, writers, {log: lines_to_bytes(lines), layout.FILED_MARKER: content}, verify
        )
        return
    staged = config.filed.new_folder()
    writers[log] = lambda target: target.write_bytes(lines_to_bytes(lines), Write.STAGE)
    writers.setdefault(layout.FILED_MARKER, lambda target: target.write_bytes(b"", Write.STAGE))
    in_threads(lambda name: writers[name](staged / name), list(writers), _COPY_THREADS)
    try:
        verify(staged)
    except StackroomError:
        staged.delete_tree()
        raise
    config.filed.publish(staged, path, names=writers, commit_files=[layout.FILED_MARKER])


def _copy_file(may_link: bool, file: Entry, target: Location) -> None:
    is_copied = target.copy_from(file, Write.STAGE) is not None
    if not (is_copied or (may_link and file.location.clone_to(target))):
        copy(file.location, target, Write.STAGE)


def _must_be_sound(source: Location, copied: Location) -> None:
    """Check a SIP's copy against its mets.xml, which checks both the SIP and the copying."""
    if damage_in(copied):
        if damage := damage_in(source):
            raise _damaged(source, damage)
        raise StackroomError(f"The copy of {source} does not match it.", RUN_AGAIN)


def _removal_step(file: Entry) -> int:
    return _REMOVAL_ORDER.get(file.relative, 1)


def remove_source(
    config: FilingConfig, replicated: Replicated, moved: tuple[SipFolder, FilingResult]
) -> None:
    """Delete a moved SIP's source, once its filed copy proves sound.

    The last step of a move. Everything else must be on record, since no rerun will see this SIP again.
    """
    (folder, _), filed = moved
    target = config.filed.root / filed.path
    if folder.is_same_place(target):
        return
    files = sorted(filed.sources, key=_removal_step)
    is_whole = any(file.relative == layout.METS for file in files)
    if damage := damage_in(target):
        if is_whole and (own := damage_in(folder)):
            raise _damaged(folder, own)
        raise BlockedError(
            f"The filed SIP {target} is damaged: {damage}. Nothing was deleted from {folder}.",
            "Move the damaged folder out of filed, then run again." if is_whole else "Restore that file.",
        )
    for file in files:
        replicated.must_have(file.location)
    deletions = [Deletion(file.location, [target / file.relative]) for file in files]

    def remove() -> None:
        for _, some in groupby(files[:-1], _removal_step):
            folder.delete_each(list(some))
        folder.prune()
        folder.delete_each(files[-1:])
        folder.prune()

    try:
        delete_files(deletions, remove)
    except CopyDiffersError as error:
        raise BlockedError(error.message, "Compare the two folders, and rename one of them.") from None
