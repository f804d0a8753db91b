"""Staff's changes. Each reaches the public outputs before its command ends."""

from collections.abc import Iterator
from contextlib import contextmanager

from flows.builder.requests import (
    AggregationRequest,
    ChangeRequest,
    DismissRequest,
    RetryRequest,
    SignedRequest,
)
from flows.builder.site import Site, library_today, open_site
from flows.builder.tiling import tile_a_few_pages
from flows.runtime.orchestration import flow, task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run, start_run
from tasks.builder import findings
from tasks.builder.folders import ROLES
from tasks.builder.gate import staff
from tasks.builder.gate.review import why_not_online
from tasks.builder.identifiers import Key, code_of, key_of
from tasks.builder.intake import refusals
from tasks.builder.intake.dismissing import (
    check_way_back,
    choose_refused,
    dismiss,
    note_dismissal,
    note_retry,
)
from tasks.builder.intake.moving import Mover
from tasks.builder.library import InboundFolder
from tasks.builder.mets.access import parse_visibility
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.items.findings import ON_HOLD
from tasks.items.ledger.history import Agent
from tasks.items.ledger.interventions import Intervention


def _signature(run: Run, request: SignedRequest) -> Intervention:
    return Intervention(Agent(request.by, run=run.summary.flow_run_id), request.reason)


def _wanted(run: Run, request: ChangeRequest) -> staff.Change:
    try:
        visibility = None if request.visibility is None else parse_visibility(request.visibility)
    except ValueError as error:
        raise UsageError(f"{error}.", "Give public, private or a number.") from None
    accepted = [*request.accept, findings.POSSIBLE_SSN.code] if request.clear_ssn else request.accept
    wanted = staff.Change(
        visibility,
        request.dark,
        request.born_digital,
        request.thumbnail,
        None if request.aggregations is None else list(map(code_of, request.aggregations)),
        tuple(map(code_of, request.add)),
        tuple(map(code_of, request.remove)),
        request.milestone,
        staff.parse_embargo(request.embargo, library_today(run)),
        tuple(map(staff.parse_hold_code, accepted)),
        (*request.withdraw, *request.withdraw_pages),
        (*request.restore, *request.restore_pages),
        request.flag,
    )
    if wanted == staff.Change() and request.marc_feed is None:
        raise UsageError("Nothing was asked for.", "See `stackroom builder set --help`.")
    return wanted


@flow(name="builder-set")
def change_items(request: ChangeRequest) -> Summary:
    """Change items in the catalogue, and bring the web, Solr and the feeds into line."""
    with start_run("builder-set", request) as run:
        keys, wanted = list(dict.fromkeys(map(key_of, request.items))), _wanted(run, request)
        site = open_site(run, request, create=False)
        changes = _change(site, keys, wanted, request)
        if wanted != staff.Change(flag=True):
            site.catch_up(keys)
            site.write_feeds(everything=False)
            tile_a_few_pages(site, keys)
            site.report_solr()
        for key, change in changes.items():
            _report(site, key, change, is_about_access=wanted.may_open)
    return run.summary


@task("change the catalogue", retry=NO_RETRY)
def _change(site: Site, keys: list[Key], wanted: staff.Change, request: ChangeRequest) -> dict[Key, str]:
    """Change all the items or none, log it, and return what was done to each."""
    by = _signature(site.run, request)
    changes = staff.change(site.library, site.catalogue, keys, wanted, by, request.shown)
    for key, change in changes.items():
        if request.marc_feed is not None:
            site.catalogue.set_in_marc_feed(key.bibid, request.marc_feed)
            said = f"{'in' if request.marc_feed else 'out of'} the MarcXML feed"
            changes[key] = f"{change}; {said}" if change else said
        if changes[key]:
            site.log.write("Changed by staff.", key, detail=staff.signed(changes[key], by))
    return changes


def _report(site: Site, key: Key, change: str, is_about_access: bool) -> None:
    volume, is_held = site.catalogue.get(key), site.catalogue.is_held(key)
    public = "yes" if volume and volume.online else "no"
    site.summary.rows.append({"item": str(key), "public": public, "change": change or "nothing"})
    site.summary.count(changed=int(bool(change)))
    if volume and is_about_access and (reasons := why_not_online(volume, site.settings, is_held)):
        site.summary.notes.append(f"{key} is not online. {' '.join(reasons)}")


@flow(name="builder-aggregation")
def describe_aggregation(request: AggregationRequest) -> Summary:
    """Name an aggregation, or say which others it is a part of."""
    with start_run("builder-aggregation", request) as run:
        code, parents = (
            code_of(request.code),
            None if request.parents is None else list(map(code_of, request.parents)),
        )
        site = open_site(run, request)
        staff.describe_aggregation(site.catalogue, code, request.name, parents)
        site.catch_up()
        site.write_feeds(everything=False)
    return run.summary


@flow(name="builder-dismiss")
def dismiss_packages(request: DismissRequest) -> Summary:
    """Take refused packages off the desk's list. Their files stay in failures, and can still be retried."""
    with start_run("builder-dismiss", request) as run:
        site = open_site(run, request, ROLES, create=False)
        with _moving_packages(site):
            _dismiss(
                site, choose_refused(site.library, request.packages, request.shown), _signature(run, request)
            )
        run.summary.count(dismissed=len(run.summary.rows))
        run.summary.notes.append("Nothing was deleted. `stackroom builder retry NAME` still loads a package.")
    return run.summary


@task("dismiss packages", retry=NO_RETRY)
def _dismiss(site: Site, chosen: list[tuple[InboundFolder, str]], by: Intervention) -> None:
    """Mark each package as dismissed, and record who did so."""
    for package in dict.fromkeys(folder.failures / name for folder, name in chosen):
        if not (refusal := refusals.read_refusal(package)).dismissed:
            note_dismissal(site.catalogue, package.name, refusal.key, by)
            dismiss(package, staff.signed("Dismissed", by))
        site.summary.rows.append({"package": package.name, "stays in": str(package.parent)})


@flow(name="builder-retry")
def retry_packages(request: RetryRequest) -> Summary:
    """Move packages from failures back to processing, for the next poll."""
    with start_run("builder-retry", request) as run:
        if bool(request.packages) == request.everything:
            raise UsageError("Say which packages to retry.", "Give their names in failures, or --all.")
        site = open_site(run, request, ROLES, create=False)
        with _moving_packages(site) as mover:
            chosen = choose_refused(site.library, request.packages, request.shown)
            for folder, name in chosen:
                check_way_back(site.library, folder, name)
            _retry(site, chosen, mover, _signature(run, request))
        run.summary.count(packages=len(chosen))
        if len(run.summary.findings) < len(chosen) or not chosen:
            others = "the others" if run.summary.findings else "them"
            run.summary.notes.append(f"The next poll takes {others}.")
    return run.summary


@task("send packages back to processing", retry=NO_RETRY)
def _retry(site: Site, chosen: list[tuple[InboundFolder, str]], mover: Mover, by: Intervention) -> None:
    """Move each package to processing, and record who asked for it."""
    for folder, name in chosen:
        key = refusals.read_refusal(folder.failures / name).key
        note_retry(site.catalogue, name, key, by)
        if key and site.catalogue.is_held(key):
            site.summary.findings.append(ON_HOLD.about(site.catalogue.item_id(key)))
        refusals.retry(folder, name, mover)
        site.summary.rows.append({"package": name, "now in": str(folder.processing)})


@contextmanager
def _moving_packages(site: Site) -> Iterator[Mover]:
    """Take the locks under which packages move, and finish the moves that were interrupted."""
    library = site.library
    with site.run.folders.lock(library.resources, *(folder.processing for folder in library.folders)):
        mover = Mover(library.resources, site.run.locate)
        mover.recover()
        yield mover
