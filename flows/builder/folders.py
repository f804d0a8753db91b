"""The builder's known folders, for `stackroom folders` and `rebuild`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from flows.builder.site import Site
from flows.runtime.folders import PipelineFolders
from flows.runtime.orchestration import task
from flows.runtime.run import Run
from tasks.builder.catalogue import PAGE, PIPELINE
from tasks.builder.catalogue.rebuilding import FoundItem, KnownItem, Restorer, find_traces, read_item
from tasks.builder.folders import LibraryFolders
from tasks.builder.library import Library, find_library
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import Fault
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.items.folders.checking import Locate
from tasks.items.folders.decision_log import DecisionLog
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner
from tasks.items.ledger import Ledger, setups


class BuilderFolders(PipelineFolders):
    """The builder's sets of known folders, one for each library."""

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

    def restore(self, run: Run, folders: KnownFolders, log: DecisionLog, is_behind: bool) -> None:
        assert isinstance(folders.owner, LibraryFolders)
        library, catalogue = folders.owner.library, folders.owner.catalogue
        restorer = Restorer(library, catalogue, log, is_behind)
        traces = _list_items(library, [*restorer.logged, *(volume.id for volume in catalogue.select())])
        run.executor.expect(len(traces))
        run.executor.run_batches(_read_items.bind(run).bind(library).bind(restorer), traces, batch_size=PAGE)
        restorer.restore_the_rest()

    def republish(self, run: Run, owner: Owner) -> None:
        assert isinstance(owner, LibraryFolders)
        site = Site(run, owner)
        site.catch_up()
        site.write_feeds(everything=False)
        site.report_solr()


@task("list the library")
def _list_items(library: Library, recorded: Sequence[str]) -> list[KnownItem]:
    """List the items that the folders, the decision log or the ledger know of."""
    return find_traces(library, recorded)


@task("read the library")
def _read_items(
    run: Run, library: Library, restorer: Restorer, traces: Sequence[KnownItem]
) -> list[FoundItem | Fault]:
    """Read items from their folders, and enter them in the catalogue."""
    results = run.executor.map(partial(read_item, library), traces)
    read = [(trace, one) for trace, one in zip(traces, results, strict=True) if isinstance(one, FoundItem)]
    changed, lost = restorer.restore(read)
    run.summary.count(items=changed)
    run.summary.findings.extend(lost)
    return results


def _library(run: Run, root: str) -> Owner:
    return LibraryFolders(
        run.ledger, find_library(BuilderSettings.of(run.settings), root, run.locate), flag=root
    )
