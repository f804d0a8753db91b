"""Staff's changes. Each reaches the public outputs before its command ends."""

from flows.builder.requests import (
    AggregationRequest,
    ChangeRequest,
    DismissRequest,
    RetryRequest,
    SignedRequest,
)
from flows.builder.site import Site, open_site
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.builder import findings, intake, staff
from tasks.builder.dismissing import awaiting_staff, dismiss, note_dismissal
from tasks.builder.folders import ROLES
from tasks.builder.identifiers import Key, code_of, key_of
from tasks.builder.library import InboundFolder, Library
from tasks.builder.mets.access import parse_visibility
from tasks.builder.moving import Mover
from tasks.builder.review import why_not_online
from tasks.common.dates import parse_date
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.common.text import suggestion
from tasks.items.findings import ON_HOLD
from tasks.items.ledger.history import Agent
from tasks.items.ledger.interventions import Intervention
from tasks.items.shown import ChangedSinceShownError


def _signature(run: Run, request: SignedRequest) -> Intervention:
    return Intervention(Agent(request.by, run=run.summary.flow_run_id), request.reason)


def _embargo(text: str | None) -> str | None:
    if text is None:
        return None
    try:
        return "" if text.strip().lower() == "none" else parse_date(text).isoformat()
    except ValueError as error:
        raise UsageError(f"{error}.", "Give the day on which the embargo lifts, or none.") from None


def _hold_code(text: str) -> str:
    codes = [code for code, kind in findings.KINDS.items() if kind.holds]
    if (code := text.strip().upper().replace("-", "_")) not in codes:
        raise UsageError(f"{text!r:.60} is not the code of a hold.", f"Use one of {', '.join(codes)}.")
    return code


def _wanted(request: ChangeRequest) -> staff.Change:
    try:
        visibility = None if request.visibility is None else parse_visibility(request.visibility)
    except ValueError as error:
        raise UsageError(f"{error}.", "Give public, private or a number.") from None
    wanted = staff.Change(
        visibility,
        request.dark,
        request.born_digital,
        request.thumbnail,
        None if request.aggregations is None else list(map(code_of, request.aggregations)),
        tuple(map(code_of, request.add)),
        tuple(map(code_of, request.remove)),
        request.milestone,
        _embargo(request.embargo),
        tuple(
            map(
                _hold_code,
                [*request.accept, findings.POSSIBLE_SSN.code] if request.clear_ssn else request.accept,
            )
        ),
        (*request.withdraw, *request.withdraw_pages),
        (*request.restore, *request.restore_pages),
        request.flag,
    )
    if wanted == staff.Change() and request.marc_feed is None:
        raise UsageError("Nothing was asked for.", "See `stackroom builder set --help`.")
    return wanted


@flow(name="builder-set")
def change_items(request: ChangeRequest) -> Summary:
    """Changes items in the catalogue, and brings the web, Solr and the feeds into line."""
    with start_run("builder-set", request) as run:
        keys, wanted = list(dict.fromkeys(map(key_of, request.items))), _wanted(request)
        site, by = open_site(run, request, create=False), _signature(run, request)
        changes = staff.change(site.library, site.catalogue, keys, wanted, by, request.shown)
        for key, change in changes.items():
            if request.marc_feed is not None:
                site.catalogue.set_in_marc_feed(key.bibid, request.marc_feed)
                change = "; ".join(
                    filter(None, [change, f"{'in' if request.marc_feed else 'out of'} the MarcXML feed"])
                )
            if change:
                site.log.write("Changed by staff.", key, detail=staff.signed(change, by))
            changes[key] = change
        if wanted != staff.Change(flag=True):
            site.catch_up(keys)
            site.write_feeds(everything=False)
            site.report_solr()
        for key, change in changes.items():
            _report(site, key, change, is_about_access=wanted.may_open)
    return run.summary


def _report(site: Site, key: Key, change: str, is_about_access: bool) -> None:
    volume, is_held = site.catalogue.get(key), site.catalogue.is_held(key)
    public = "yes" if volume and volume.online else "no"
    site.summary.rows.append({"item": str(key), "public": public, "change": change or "nothing"})
    site.summary.count(changed=int(bool(change)))
    if volume and is_about_access and (reasons := why_not_online(volume, site.settings, is_held)):
        site.summary.notes.append(f"{key} is not online. {' '.join(reasons)}")


@flow(name="builder-aggregation")
def describe_aggregation(request: AggregationRequest) -> Summary:
    """Names an aggregation, or says which others it is a part of."""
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


def _as_shown(
    chosen: list[tuple[InboundFolder, str]], shown: list[str] | None
) -> list[tuple[InboundFolder, str]]:
    """The packages that were shown. One of the same name in another folder is left, and a change refused."""
    if shown is None:
        return chosen
    seen = [
        (folder, name)
        for folder, name in chosen
        for package in [folder.failures / name]
        if intake.refusal_digest(package, intake.read_refusal(package).findings) in shown
    ]
    if changed := {name.upper() for _, name in chosen} - {name.upper() for _, name in seen}:
        raise ChangedSinceShownError(min(changed))
    return seen


def _in_failures(library: Library, packages: list[str]) -> list[tuple[InboundFolder, str]]:
    """The packages of these names. With no names, all that await staff."""
    listed = intake.packages_in if packages else awaiting_staff
    failed = [(folder, name) for folder in library.folders for name in listed(folder.failures)]
    wanted = {name.rstrip("/").rpartition("/")[2].upper() for name in packages}
    known = {name.upper() for _, name in failed}
    for name in sorted(wanted - known):
        raise UsageError(f"There is no {name} in failures.{suggestion(name, known)}", "Give a folder's name.")
    return [(folder, name) for folder, name in failed if not packages or name.upper() in wanted]


@flow(name="builder-dismiss")
def dismiss_packages(request: DismissRequest) -> Summary:
    """Takes refused packages off the desk's list. Their files stay in failures, and can still be retried."""
    with start_run("builder-dismiss", request) as run:
        site, by = open_site(run, request, ROLES, create=False), _signature(run, request)
        library = site.library
        with run.folders.lock(library.resources, *(folder.processing for folder in library.folders)):
            Mover(library.resources, run.locate).recover()
            chosen = _as_shown(_in_failures(library, request.packages), request.shown)
            for package in dict.fromkeys(folder.failures / name for folder, name in chosen):
                if not (refusal := intake.read_refusal(package)).dismissed:
                    note_dismissal(site.catalogue, package.name, refusal.key, by)
                    dismiss(package, staff.signed("Dismissed", by))
                run.summary.rows.append({"package": package.name, "stays in": str(package.parent)})
        run.summary.count(dismissed=len(run.summary.rows))
        run.summary.notes.append("Nothing was deleted. `stackroom builder retry NAME` still loads a package.")
    return run.summary


@flow(name="builder-retry")
def retry_packages(request: RetryRequest) -> Summary:
    """Moves packages from failures back to processing, for the next poll."""
    with start_run("builder-retry", request) as run:
        if bool(request.packages) == request.everything:
            raise UsageError("Say which packages to retry.", "Give their names in failures, or --all.")
        # Finishing an interrupted move may touch any of them.
        site, by = open_site(run, request, ROLES, create=False), _signature(run, request)
        library = site.library
        with run.folders.lock(library.resources, *(folder.processing for folder in library.folders)):
            mover = Mover(library.resources, run.locate)
            mover.recover()
            chosen = _as_shown(_in_failures(library, request.packages), request.shown)
            for folder, name in chosen:
                # Which of the inbound folders that share one for failures it came through is not known.
                if sum(other.failures == folder.failures for other in library.folders) > 1:
                    raise UsageError(
                        f"Several inbound folders share {folder.failures}.",
                        f"Move {name} to the right one yourself.",
                    )
            for folder, name in chosen:
                key = intake.read_refusal(folder.failures / name).key
                staff.note_retry(site.catalogue, name, key, by)
                if key and site.catalogue.is_held(key):
                    run.summary.findings.append(ON_HOLD.about(site.catalogue.item_id(key)))
                intake.retry(folder, name, mover)
                run.summary.rows.append({"package": name, "now in": str(folder.processing)})
        run.summary.count(packages=len(chosen))
        if len(run.summary.findings) < len(chosen) or not chosen:
            others = "the others" if run.summary.findings else "them"
            run.summary.notes.append(f"The next poll takes {others}.")
    return run.summary
