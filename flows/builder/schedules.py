"""The builder's other schedules: start of day, the ten-minute feeds and end of day."""

from datetime import date, timedelta
from functools import partial

from flows.builder.polling import screen_a_batch
from flows.builder.requests import LibraryRequest, ReindexRequest
from flows.builder.site import Site, open_site
from flows.preservation.hooks import replicate
from flows.runtime.orchestration import flow, task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import start_run
from tasks.builder import findings
from tasks.builder.catalogue import fda
from tasks.builder.derivatives.viewing import pending
from tasks.builder.loading import journal
from tasks.builder.web.logs import expire_logs
from tasks.builder.web.solr import Cores
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage.staging import Staging
from tasks.common.summary import Summary

_OPTIMISING_SECONDS = 6 * 3600


@flow(name="builder-start-of-day")
def start_of_day(request: LibraryRequest) -> Summary:
    """Expire logs, rebuild every feed, list and site map and the MarcXML feed, and read FDA reports."""
    with start_run("builder-start-of-day", request) as run:
        site = open_site(run, request, ("deleted", "fda"))
        if not site.is_halted():
            with site.web():
                run.summary.count(logs_expired=_expire_logs(site))
            screen_a_batch(site, request)
            site.find_strays()
            site.mend_search()
            site.catch_up()
            site.write_feeds(everything=True)
            site.report_solr()
            with run.folders.lock(site.library.resources):
                journal.clear_abandoned(site.library, site.settings.log_days)
                pending.clear_abandoned(site.library, site.settings.log_days)
                with site.web():
                    Staging(site.library.resources).recover()
                _read_reports(site)
            _log_the_run(site, "Start of day: feeds, lists and site maps rebuilt.")
    return run.summary


@task("expire logs")
def _expire_logs(site: Site) -> int:
    """Delete the entries and pages of the log that are older than builder.log_days."""
    return expire_logs(site.library, site.log, date.today() - timedelta(site.settings.log_days))


@task("read FDA reports", retry=NO_RETRY)
def _read_reports(site: Site) -> None:
    """Store the reports that the Florida Digital Archive has sent."""
    site.summary.count(fda_reports=0, fda_reports_unreadable=0)
    for file in fda.waiting(site.library.fda) if site.library.fda else []:
        try:
            site.summary.count(
                fda_reports=fda.store(
                    site.library, site.catalogue, file.location, partial(replicate, site.run)
                )
            )
        except BadXmlError as error:
            site.summary.count(fda_reports_unreadable=1)
            site.summary.findings.append(findings.UNREADABLE_REPORT.about(file.location, str(error)))


def _log_the_run(site: Site, message: str) -> None:
    site.log.write(message, found=site.summary.findings)
    with site.web():
        site.publish_logs(date.today())


@flow(name="builder-feeds")
def update_feeds(request: LibraryRequest) -> Summary:
    """Rebuild the lists and feeds of the aggregations that have changed, and the library's own."""
    with start_run("builder-feeds", request) as run:
        site = open_site(run, request)
        if not site.is_halted():
            site.write_feeds(everything=False)
        run.stores_its_summary = not run.summary.is_empty
    return run.summary


@flow(name="builder-end-of-day")
def end_of_day(request: LibraryRequest) -> Summary:
    """Recompute each aggregation's links and browse values, and optimise one Solr core."""
    with start_run("builder-end-of-day", request) as run:
        site = open_site(run, request)
        if not site.is_halted():
            _recompute(site)
            _log_the_run(site, "End of day: aggregations recomputed.")
            if site.settings.solr_documents:
                run.summary.notes.append(f"Optimised {_optimise(site)}.")
    return run.summary


@task("recompute aggregations")
def _recompute(site: Site) -> None:
    """Link each item to the aggregations above its own, and count the values that they are browsed by."""
    links, values = site.catalogue.recompute_aggregations()
    site.summary.count(implied_links=links, browse_values=values)


@task("optimise Solr")
def _optimise(site: Site) -> str:
    """Optimise one of the two cores, by turns, and return its name."""
    return Cores.of(site.settings, _OPTIMISING_SECONDS).optimise(date.today().day)


@flow(name="builder-index")
def index_items(request: ReindexRequest) -> Summary:
    """Send Solr the items that it lacks or has an older form of."""
    with start_run("builder-index", request) as run:
        site = open_site(run, request, create=False)
        cores = Cores.of(site.settings)
        cores.counts()
        if request.afresh:
            site.catalogue.make_all_due("solr_due")
        site.catch_up()
        site.report_solr()
        documents, pages = cores.counts()
        run.summary.count(documents=documents, pages=pages)
    return run.summary
