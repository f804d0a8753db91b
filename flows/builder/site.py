"""A library during one run: opening it, and keeping its public outputs in step with its catalogue."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from functools import partial

import sqlalchemy as sa

from flows.builder.requests import LibraryRequest
from flows.runtime import policies
from flows.runtime.folders import examine_folders
from flows.runtime.locations import prepare_outputs
from flows.runtime.run import Run
from tasks.builder import findings, staff
from tasks.builder.catalogue import Operation
from tasks.builder.catalogue.log import Log
from tasks.builder.catalogue.schema import volumes
from tasks.builder.catalogue.volume import Volume
from tasks.builder.folders import LibraryFolders
from tasks.builder.identifiers import WHOLE_LIBRARY, Key
from tasks.builder.library import find_library
from tasks.builder.outputs import Outputs, notice_changes
from tasks.builder.settings import BuilderSettings
from tasks.builder.solr import Cores
from tasks.builder.web.feeds import Feeds
from tasks.builder.web.logs import publish_logs
from tasks.common.errors import Fault
from tasks.common.storage.staging import Staging
from tasks.common.text import plural
from tasks.items.folders.owner import Use
from tasks.items.search.solr import IndexUnavailableError

# A long catch-up lets go of the web folder this often, so that staff can withdraw an item meanwhile.
_TURN_SECONDS = 20


def open_site(
    run: Run, request: LibraryRequest, other_roles: Collection[str] = (), create: bool = True
) -> "Site":
    """Stops the run unless resources, web and the other roles' folders are the known ones.

    With `create` it may begin a library.
    """
    roles = ("resources", "web", *other_roles)
    library = find_library(BuilderSettings.of(run.settings), request.library, run.locate)
    if library.settings.solr_documents:
        Cores.of(library.settings)
    owner = LibraryFolders(run.task("open the ledger", lambda: run.ledger), library, roles, request.library)
    folders = examine_folders(run, owner)
    folders.check()
    if not create:
        owner.must_exist(folders.verdict)
    prepare_outputs(
        run.summary, *(root.location for root in owner.roots if root.use is not Use.NONE), create=True
    )
    run.folders.claim(folders)
    return Site(run, owner)


class Site:
    def __init__(self, run: Run, owner: LibraryFolders) -> None:
        self.run, self.summary = run, run.summary
        self.library, self.settings, self.catalogue = owner.library, owner.library.settings, owner.catalogue
        self.log = Log(self.catalogue)
        self._outputs = Outputs(self.library, self.catalogue, run.executor.map)
        self._solr_problem, self._has_noticed = "", False

    def is_halted(self, *also: Operation) -> bool:
        """Says so in the summary."""
        operation = self.catalogue.operation
        if halted := operation in (Operation.ABORT, Operation.NO_BUILDING, *also):
            self.summary.notes.append(
                f"{operation}, so nothing was done. `stackroom builder resume` lifts it."
            )
        return halted

    @contextmanager
    def web(self) -> Iterator[None]:
        """The right to write the web folder and the Solr cores."""
        staging = Staging(self.library.web)
        with self.run.folders.lock(self.library.web):
            self.run.folders.check()
            staging.recover()
            if not self._has_noticed:
                notice_changes(self.library, self.catalogue)
                self._has_noticed = True
            yield
            staging.recover()

    def catch_up(self, keys: Sequence[Key] | None = None) -> None:
        """Updates the web and Solr for these items, or for all that are due."""
        if lifted := staff.lift_embargoes(self.catalogue, self._today()):
            self.summary.count(embargoes_lifted=len(lifted))
        self.run.folders.save_decisions()
        only = [] if keys is None else [volumes.c.id.in_(list(map(str, keys)))]
        self._each_page("publish", self._outputs.update_web, volumes.c.web_due == sa.true(), *only)
        if self.settings.solr_documents and not self._solr_problem:
            try:
                Cores.of(self.settings).counts()
                self._each_page("index", self._outputs.update_solr, volumes.c.solr_due == sa.true(), *only)
            except IndexUnavailableError as error:
                self._solr_problem = error.message
        if self._solr_problem and keys:
            self._outputs.note_solr_is_owed(keys, findings.SOLR_OWED.meaning)

    def _today(self) -> date:
        """The day in the library's time zone, or in the machine's if none is set."""
        settings = self.run.settings
        return datetime.now(settings.time_zone if "time_zone" in settings.model_fields_set else None).date()

    def find_strays(self) -> None:
        """Has the next catch-up remove whatever the web has of items that are not online."""
        self._each_page("look for", self._outputs.find_strays, ~volumes.c.online, ~volumes.c.web_due)

    def _each_page(
        self, name: str, update: Callable[[Sequence[Volume]], dict[Key, Fault]], *due: sa.ColumnElement[bool]
    ) -> None:
        if self._has_noticed and not self.catalogue.has_any(*due):
            return
        pages, turn_ends = self.catalogue.pages(*due), 0.0
        while not (self.run.stop.is_set() and turn_ends):
            # Volumes are read under the lock: what was public a moment ago may have been withdrawn since.
            with self.web():
                turn_ends = time.monotonic() + _TURN_SECONDS
                for page in pages:
                    self.run.executor.connect()
                    work = partial(update, page)
                    faults = work() if name == "index" else self.run.task(name, work)
                    for key, fault in faults.items():
                        self.summary.fail(f"{name} {key}", fault)
                    if time.monotonic() > turn_ends:
                        break
                else:
                    return
            self.run.stop.wait(2 * policies.LOCK_POLL_SECONDS[1])

    def report_solr(self) -> None:
        if self._solr_problem and (owed := self.catalogue.count(volumes.c.solr_due == sa.true())):
            self.summary.findings.append(findings.SOLR_OWED.about(plural(owed, "item"), self._solr_problem))

    def unlist_the_withdrawn(self) -> None:
        """New items can wait for `feeds`; one that may no longer be public cannot."""
        whole = Feeds(self.library, self.catalogue).known().get(WHOLE_LIBRARY)
        if whole and whole.lists_a_withdrawn_item:
            self.write_feeds(everything=False)

    def write_feeds(self, everything: bool) -> None:
        """With `everything`, also those whose items have not changed."""
        feeds, run = Feeds(self.library, self.catalogue), self.run
        with self.web():
            due = [one for one in feeds.known().values() if everything or one.changes != one.built]
            totals = {one.code: run.task(f"list {one.code}", partial(feeds.write_lists, one)) for one in due}
            self.summary.count(aggregations=len(totals.keys() - {WHOLE_LIBRARY}))
            if WHOLE_LIBRARY in totals:
                feeds.write_index(totals)
                self.summary.count(public_items=totals[WHOLE_LIBRARY])
                self.summary.count(site_maps=run.task("write site maps", feeds.write_site_maps))
                self.publish_logs(date.today() - timedelta(self.settings.log_days))
            for aggregation in due:
                feeds.mark_built(aggregation, totals[aggregation.code])
            if everything or self.catalogue.state().marc_due:
                self._write_marc_feed(feeds)

    def _write_marc_feed(self, feeds: Feeds) -> None:
        seen = self.catalogue.state().marc_due
        records, found = self.run.task("write the MarcXML feed", feeds.write_marc_feed)
        self.summary.count(marc_records=records)
        self.summary.findings += found
        with self.catalogue.writing() as transaction:
            self.catalogue.add_marc_due(transaction, -seen)

    def publish_logs(self, first: date) -> None:
        days = (first + timedelta(offset) for offset in range((date.today() - first).days + 1))
        publish_logs(self.library, self.log, days)
