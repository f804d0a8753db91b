"""A library during one run: opening it, and keeping its public outputs in step with its catalogue."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta

from flows.builder.requests import LibraryRequest
from flows.runtime import policies
from flows.runtime.folders import examine_folders
from flows.runtime.locations import prepare_outputs
from flows.runtime.orchestration import task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run
from tasks.builder import findings
from tasks.builder.catalogue import Operation, queries
from tasks.builder.catalogue.aggregations import Aggregation
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.catalogue.volume import Volume
from tasks.builder.folders import LibraryFolders
from tasks.builder.gate import staff
from tasks.builder.identifiers import WHOLE_LIBRARY, Key
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.feeds import Feeds
from tasks.builder.web.logs import publish_logs
from tasks.builder.web.outputs import Outputs, notice_changes
from tasks.builder.web.search.index import SearchIndex
from tasks.builder.web.solr import Cores
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.storage import LocalLocation
from tasks.common.storage.staging import Staging
from tasks.common.text import plural
from tasks.items.folders.owner import Use
from tasks.items.search.solr import IndexUnavailableError

# A long catch-up lets go of the web folder this often, so that staff can withdraw an item meanwhile.
_TURN_SECONDS = 20


def folders_of(run: Run, request: LibraryRequest, other_roles: Collection[str] = ()) -> LibraryFolders:
    """Return the folders of a request's library, for a run that uses resources, web and these roles."""
    library = find_library(BuilderSettings.of(run.settings), request.library, run.locate)
    if library.settings.solr_documents:
        Cores.of(library.settings)
    return LibraryFolders(run.ledger, library, ("resources", "web", *other_roles), request.library)


def open_site(
    run: Run, request: LibraryRequest, other_roles: Collection[str] = (), create: bool = True
) -> "Site":
    """Open a library for a run. With `create`, begin one if there is none.

    The run stops unless resources, web and the other roles' folders are the known ones.
    """
    owner = folders_of(run, request, other_roles)
    folders = examine_folders(run, owner)
    folders.check()
    if not create:
        owner.must_exist(folders.verdict)
    # A prefix needs no making, and reading its marker has shown that it can be reached.
    used = (root.location for root in owner.roots if root.use is not Use.NONE)
    prepare_outputs(run.summary, *(one for one in used if isinstance(one, LocalLocation)), create=True)
    run.folders.claim(folders)
    return Site(run, owner)


class Site:
    """A library during one run, with the steps that bring its public outputs up to date."""

    def __init__(self, run: Run, owner: LibraryFolders) -> None:
        self.run, self.summary = run, run.summary
        self.library, self.settings, self.catalogue = owner.library, owner.library.settings, owner.catalogue
        self.log = BuilderLog(self.catalogue)
        self._outputs = Outputs(self.library, self.catalogue, run.executor.map)
        self._solr_problem, self._has_noticed = "", False

    def is_halted(self, *also: Operation) -> bool:
        """Return whether the operator's flag halts this run, and say so in the summary if it does."""
        operation = self.catalogue.operation
        if halted := operation in (Operation.ABORT, Operation.NO_BUILDING, *also):
            self.summary.notes.append(
                f"{operation}, so nothing was done. `stackroom builder resume` lifts it."
            )
        return halted

    @contextmanager
    def web(self) -> Iterator[None]:
        """Hold the lock under which the web folder and the Solr cores are written."""
        staging = Staging(self.library.web)
        with self.run.folders.lock(self.library.web):
            self.run.folders.check()
            staging.recover()
            if not self._has_noticed:
                notice_changes(self.library, self.catalogue)
                self._has_noticed = True
            yield
            # On S3 only a fault leaves anything behind.
            if isinstance(staging.root, LocalLocation) or self.summary.failures:
                staging.recover()

    def catch_up(self, keys: Sequence[Key] | None = None) -> None:
        """Update the web and Solr for these items, or for all that are due."""
        if lifted := staff.lift_embargoes(self.catalogue, library_today(self.run)):
            self.summary.count(embargoes_lifted=len(lifted))
        self.run.folders.save_decisions()
        self._each_page("publish", self._publish, queries.DUE_ON_THE_WEB, *queries.among(keys))
        if self.settings.solr_documents and not self._solr_problem:
            try:
                Cores.of(self.settings).counts()
                self._each_page("index", self._index, queries.DUE_IN_SOLR, *queries.among(keys))
            except IndexUnavailableError as error:
                self._solr_problem = error.message
        if self._solr_problem and keys:
            self._outputs.note_solr_is_behind(keys)

    @task("publish items")
    def _publish(self, volumes: Sequence[Volume]) -> dict[Key, Fault]:
        """Put items on the web, or take them off."""
        return self._outputs.update_web(volumes)

    # While Solr is away the items stay due, and the next poll sends them.
    @task("index items", retry=NO_RETRY)
    def _index(self, volumes: Sequence[Volume]) -> dict[Key, Fault]:
        """Send items to Solr, or take them out of it."""
        return self._outputs.update_solr(volumes)

    @task("look for stray pages")
    def _find_strays(self, volumes: Sequence[Volume]) -> dict[Key, Fault]:
        """Find the offline items of which the web has something."""
        return self._outputs.find_strays(volumes)

    def find_strays(self) -> None:
        """Have the next catch-up remove whatever the web has of items that are not online."""
        self._each_page("look for", self._find_strays, queries.OFFLINE)

    @task("check the search index")
    def mend_search(self) -> None:
        """Take out of the search what it should not have, and have the next catch-up add what it lacks."""
        with self.web():
            SearchIndex(self.library.web, self.catalogue).mend()

    def _each_page(
        self, verb: str, update: Callable[[Sequence[Volume]], dict[Key, Fault]], *due: queries.Condition
    ) -> None:
        if self._has_noticed and not self.catalogue.has_any(*due):
            return
        last, turn_ends = "", 0.0
        while not (self.run.stop.is_set() and turn_ends):
            # Volumes are read under the lock: what was public a moment ago may have been withdrawn since.
            with self.web():
                turn_ends = time.monotonic() + _TURN_SECONDS
                for page in queries.in_batches(self.catalogue, last, *due):
                    self.run.executor.connect()
                    for key, fault in update(page).items():
                        self.summary.fail(f"{verb} {key}", fault)
                    last = page[-1].id
                    if time.monotonic() > turn_ends:
                        break
                else:
                    return
            self.run.stop.wait(2 * policies.LOCK_POLL_SECONDS[1])

    def report_solr(self) -> None:
        """Add a finding to the summary if Solr could not be reached and is behind."""
        if self._solr_problem and (due := self.catalogue.count(queries.DUE_IN_SOLR)):
            self.summary.findings.append(findings.SOLR_OWED.about(plural(due, "item"), self._solr_problem))

    def unlist_the_withdrawn(self) -> None:
        """Write the feeds at once if they list an item that has left the web.

        New items can wait for `feeds`; one that may no longer be public cannot.
        """
        if Feeds(self.library, self.catalogue).lists_a_withdrawn_item():
            self.write_feeds(everything=False)

    def write_feeds(self, everything: bool) -> None:
        """Write the lists, feeds and site maps whose items have changed, or with `everything` all."""
        feeds = Feeds(self.library, self.catalogue)
        with self.web():
            due = feeds.due(everything)
            totals = {one.code: _write_lists(feeds, one) for one in due}
            self.summary.count(aggregations=len(totals.keys() - {WHOLE_LIBRARY}))
            if WHOLE_LIBRARY in totals:
                feeds.write_index(totals)
                self.summary.count(public_items=totals[WHOLE_LIBRARY])
                self.summary.count(site_maps=_write_site_maps(feeds))
                self.publish_logs(date.today() - timedelta(self.settings.log_days))
            if due:  # One may have been renamed, or moved under another.
                SearchIndex(self.library.web, self.catalogue).update({})
            for aggregation in due:
                feeds.mark_built(aggregation, totals[aggregation.code])
            if everything or self.catalogue.state().marc_due:
                records, found = _write_marc_feed(feeds)
                self.summary.count(marc_records=records)
                self.summary.findings += found

    def publish_logs(self, first: date) -> None:
        """Publish the log of each day from `first` to today."""
        days = (first + timedelta(offset) for offset in range((date.today() - first).days + 1))
        publish_logs(self.library, self.log, days)


@task("write an aggregation's lists")
def _write_lists(feeds: Feeds, aggregation: Aggregation) -> int:
    """Write the RSS feeds, XML list and pages of one aggregation, and count its items."""
    return feeds.write_lists(aggregation)


@task("write site maps")
def _write_site_maps(feeds: Feeds) -> int:
    """Write the site maps and their index, and count them."""
    return feeds.write_site_maps()


@task("write the MarcXML feed")
def _write_marc_feed(feeds: Feeds) -> tuple[int, list[Finding]]:
    """Write the MarcXML feed, and count its records."""
    return feeds.write_marc_feed()


def library_today(run: Run) -> date:
    """Return the day in the library's time zone, or in the machine's if none is set."""
    settings = run.settings
    return datetime.now(settings.time_zone if "time_zone" in settings.model_fields_set else None).date()
