"""The folder that exports are published in."""

import shlex

from tasks.common.storage import Location, locate
from tasks.common.storage.base import RECORDS
from tasks.common.storage.markers import marker_file
from tasks.common.text import printable
from tasks.exports.releases.release import EXPORT, EXPORTED, item_id, read_release, records_of
from tasks.items.folders import rows
from tasks.items.folders.checking import RootState
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner, Root, Use
from tasks.items.ledger import Ledger, monitor
from tasks.items.ledger.interventions import Intervention, set_held
from tasks.items.model import IdempotentEvent, ItemUpdate, StoredFolder, report_json

PIPELINE = ROLE = "exports"


def folder_of(out: Location, typed: str, has_several_products: bool = False) -> Location:
    """Return the folder that an export's `out` means: itself, or the one that it names a file in."""
    is_a_folder = has_several_products or typed.endswith("/") or (out.is_folder() and not out.exists())
    return out if is_a_folder else out.parent


def settle_folder(folders: KnownFolders, folder: Location, *, scheduled: bool) -> None:
    """Accept a new, moved or copied folder where that is safe, and refuse it otherwise.

    An export can be made again, so its folder is refused only if a hold or a served file is at stake.
    """
    [checked] = folders.verdict.roots
    looks_unmounted = checked.state is RootState.EMPTY and folder.is_folder() and folder.is_empty()
    if checked.state is RootState.LEDGER_BEHIND:
        if checked.marker and checked.marker.decisions[1] == 0:
            folders.begin_rebuild()
            folders.end_rebuild()
    elif checked.state is RootState.COPY and not scheduled:
        marker_file(folder, folders.owner.marker).delete()
        folders.examine()
    elif folders.verdict.problems and not (scheduled or looks_unmounted):
        folders.adopt([ROLE])
    folders.check()


class ExportFolder(Owner):
    """A folder that exports are published in.

    It may be served, and may hold anything else too. A `scheduled` export has nobody watching it.
    """

    pipeline = marker = PIPELINE
    log_roles = (ROLE,)
    is_public = True

    def __init__(self, ledger: Ledger, folder: Location, scheduled: bool = True) -> None:
        super().__init__(ledger, [Root(ROLE, folder, Use.KEEP)])
        self.folder, self.flags, self._scheduled = folder, f" --out {shlex.quote(str(folder))}/", scheduled

    @property
    def prefix(self) -> str:
        return printable(f"{EXPORT}/{self.folder.canonical().strip('/')}/")

    def lacks_content(self, root: Root) -> bool:
        if not (self._scheduled and self.folder.is_empty()):
            return False
        with self.ledger.database.reading() as transaction:
            return rows.has_files_under(transaction, self.prefix, self.folder)

    def prepare(self, root: Root, was_at: str | None, is_whole: bool) -> None:
        """Carry holds over to a folder that has moved, since an export's id has its place in it."""
        if not was_at or (before := ExportFolder(self.ledger, locate(was_at)).prefix) == self.prefix:
            return
        why = Intervention(self.ledger.agent, f"It was on hold in {was_at}.")
        for ids in (
            monitor.select_ids(self.ledger.database, monitor.Selection(prefix=before)) if is_whole else ()
        ):
            held = (item.id for item in self.ledger.items(ids).values() if item.held)
            moved = [self.prefix + item.removeprefix(before) for item in held]
            self.ledger.update([ItemUpdate(item, [EXPORT]) for item in moved])
            with self.ledger.database.writing() as transaction:
                set_held(transaction, moved, why, held=True)

    def restore_items(self) -> int:
        """Give each last release its Item, with its checksum. Return how many there are."""
        updates = []
        for name in (self.folder / f"{RECORDS}/exports").folders():
            release = read_release(records_of(file := self.folder / name))
            if release and release.md5:
                event = IdempotentEvent(EXPORTED, report_json(**release.facts))
                stored = {EXPORT: StoredFolder(str(self.folder), {name: release.md5})}
                item = self.ledger.get(item_id(file))
                if not (item and item.files == stored):
                    updates.append(ItemUpdate(item_id(file), [EXPORT], {"file": str(file)}, stored, [event]))
        self.ledger.update(updates)
        return len(updates)
