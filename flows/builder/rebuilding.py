"""The builder's part in `stackroom rebuild`."""

from collections.abc import Sequence
from functools import partial

from flows.builder.site import Site
from flows.runtime.old_stage import Stage
from flows.runtime.run import Run
from tasks.builder.catalogue import PAGE
from tasks.builder.folders import LibraryFolders
from tasks.builder.rebuilding import Found, Restorer, Trace, find_traces, read_item
from tasks.common.errors import Fault
from tasks.items.folders.decision_log import Log


def restore_catalogue(run: Run, owner: LibraryFolders, log: Log, is_behind: bool) -> None:
    """Enters every item that the folders or the log have."""
    library, catalogue = owner.library, owner.catalogue
    restorer = Restorer(library, catalogue, log, is_behind)
    others = [*restorer.logged, *(volume.id for volume in catalogue.select())]
    traces = run.task("list the library", partial(find_traces, library, others))

    def work(lot: Sequence[Trace]) -> list[Found | Fault]:
        results = run.executor.map(partial(read_item, library), lot)
        read = [(trace, one) for trace, one in zip(lot, results, strict=True) if isinstance(one, Found)]
        changed, lost = restorer.restore(read)
        run.summary.count(items=changed)
        run.summary.findings.extend(lost)
        return results

    run.executor.expect(len(traces))
    Stage(run, "read the library", work, lambda trace, found: None, PAGE).process(traces)
    restorer.restore_the_rest()


def publish_catalogue(run: Run, owner: LibraryFolders) -> None:
    """Brings the web, Solr and the feeds into line with the catalogue as it now is."""
    site = Site(run, owner)
    site.catch_up()
    site.write_feeds(everything=False)
    site.report_solr()
