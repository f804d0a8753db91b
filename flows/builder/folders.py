"""The builder's known folders, for `stackroom folders` and `rebuild`."""

from collections.abc import Collection, Iterator, Mapping

from flows.builder.rebuilding import publish_catalogue, restore_catalogue
from flows.runtime.folders import PipelineFolders
from flows.runtime.run import Run
from tasks.builder.catalogue import PIPELINE
from tasks.builder.folders import LibraryFolders
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.items.folders.checking import Locate
from tasks.items.folders.decision_log import Log
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner
from tasks.items.ledger import Ledger, setups


class BuilderFolders(PipelineFolders):
    """Each set is the folders of one library."""

    locked_roles = ("resources",)
    not_rebuilt = "the builder's log and list of FDA reports"

    def in_flags(self, run: Run, flags: Mapping[str, str]) -> Iterator[Owner]:
        yield _library(run, flags["library"])

    def in_settings(self, run: Run) -> Iterator[Owner]:
        if BuilderSettings.of(run.settings).is_set_up:
            yield LibraryFolders(run.ledger, find_library(BuilderSettings.of(run.settings), None, run.locate))

    def in_ledger(self, run: Run, name: str, places: Mapping[str, Location]) -> Iterator[Owner]:
        if setup := setups.recall(run.ledger.database, PIPELINE).get(name):
            yield _library(run, setup["library"])

    def of_items(
        self, ledger: Ledger, locate: Locate, settings: Settings, ids: Collection[str]
    ) -> Iterator[Owner]:
        names = {item.partition("/")[0] for item in ids}
        for name, setup in setups.recall(ledger.database, PIPELINE).items():
            if name in names:
                library = find_library(BuilderSettings.of(settings), setup["library"], locate)
                yield LibraryFolders(ledger, library, ("resources", "web"), setup["library"])

    def restore(self, run: Run, folders: KnownFolders, log: Log, is_behind: bool) -> None:
        assert isinstance(folders.owner, LibraryFolders)
        restore_catalogue(run, folders.owner, log, is_behind)

    def republish(self, run: Run, owner: Owner) -> None:
        assert isinstance(owner, LibraryFolders)
        publish_catalogue(run, owner)


def _library(run: Run, root: str) -> Owner:
    return LibraryFolders(
        run.ledger, find_library(BuilderSettings.of(run.settings), root, run.locate), flag=root
    )
