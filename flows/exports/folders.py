"""The exports' known folders, for `stackroom folders` and `rebuild`."""

from collections.abc import Collection, Iterator, Mapping

from flows.exports.public_folder import update_public_folder
from flows.runtime.folders import PipelineFolders
from flows.runtime.run import Run
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.exports.folders import ROLE, ExportFolder, folder_of
from tasks.exports.releases.private_folder import PrivateFolder, private_root
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.releases.release import EXPORT
from tasks.exports.settings import ExportSettings
from tasks.items.folders.checking import Locate
from tasks.items.folders.decision_log import DecisionLog
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner
from tasks.items.ledger import Ledger


class ExportFolders(PipelineFolders):
    """The exports' known folders. Each set is one folder that exports are published in."""

    not_rebuilt = "allowances for exports"

    def in_flags(self, run: Run, flags: Mapping[str, str]) -> Iterator[Owner]:
        yield ExportFolder(run.ledger, folder_of(run.locate(flags["out"]), flags["out"]))

    def in_settings(self, run: Run) -> Iterator[Owner]:
        places = (
            folder_of(run.locate(dataset.out), dataset.out, len(set(dataset.products)) > 1)
            for dataset in ExportSettings.of(run.settings).datasets.values()
        )
        return (ExportFolder(run.ledger, place) for place in dict.fromkeys(places))

    def in_ledger(self, run: Run, name: str, places: Mapping[str, Location]) -> Iterator[Owner]:
        yield ExportFolder(run.ledger, places[ROLE])

    def of_items(
        self, ledger: Ledger, locate: Locate, settings: Settings, ids: Collection[str]
    ) -> Iterator[Owner]:
        for item in ledger.items(ids).values():
            if stored := item.files.get(EXPORT):
                yield ExportFolder(ledger, locate(stored.folder))

    def restore(self, run: Run, folders: KnownFolders, log: DecisionLog, is_behind: bool) -> None:
        assert isinstance(folders.owner, ExportFolder)
        run.summary.count(items=folders.owner.restore_items())

    def after_purge(self, run: Run, item: str) -> None:
        found = run.ledger.get(item)
        if found and EXPORT in found.types and isinstance(name := found.content.get("file"), str):
            file = run.locate(name)
            private = PrivateFolder.of(private_root(run.settings, run.locate), file)
            update_public_folder(run, [PublishedFile(file, private)])
