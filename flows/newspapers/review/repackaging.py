"""Packages issues again, each in its own folders and with the flags of the run that judged it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from flows.newspapers.requests import RepackageRequest
from flows.newspapers.review.opening import CaseOpener, packaging_for
from flows.runtime.orchestration import engine, flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault, StackroomError
from tasks.common.processes.batches import batched
from tasks.common.summary import Summary, summary_of
from tasks.common.text import plural
from tasks.items.ledger import Ledger, monitor
from tasks.items.ledger.attention import Cause
from tasks.items.model import Item
from tasks.newspapers import findings
from tasks.newspapers.history import issue_items
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.cases import PackagingSetup, issues_concerned, why_unpackaged
from tasks.newspapers.review.decisions import DecisionHistory, read_decisions

ToRebuild = dict[PackagingSetup, set[IssueKey]]


def held_for_strays(run: Run, collections: set[str]) -> ToRebuild:
    """Return the issues that are held for a stray page, which settling an unsorted file may let go."""
    cause, found = Cause(issue_items.PACKAGED, findings.STRAY_PAGE.code), ToRebuild()
    for name in collections:
        for page in monitor.select_ids(
            run.ledger.database, monitor.Selection(cause=cause, prefix=f"{name}/")
        ):
            for item in run.ledger.items(page).values():
                found.setdefault(PackagingSetup.of(run.ledger, item), set()).update(
                    issues_concerned(item, DecisionHistory())
                )
    return found


@flow(name="newspapers-repackage")
def repackage_issues(request: RepackageRequest) -> Summary:
    """Packages these issues again in the folders where they are, as after a change to the spreadsheet."""
    with start_run("newspapers-repackage", request) as run:
        by_setup = defaultdict(list)
        for item in run.ledger.existing(request.items):
            by_setup[PackagingSetup.of(run.ledger, item)].append(item)
        for setup, items in by_setup.items():
            config = (packaging := packaging_for(run, setup)).config
            with run.folders.lock(config.ready.root, config.review.root):
                gone = packaging.history.note_cleared(config, items)
                issues = {issue for item in items if item.id not in gone for issue in _issues_of(run, item)}
                package_again(run, {setup: issues})
            groups = [item for item in items if unsorted.TYPE in item.types]
            cases = CaseOpener(run, groups)
            run.summary.notes += [note for group in groups if (note := why_unpackaged(cases.open(group)))]
    return run.summary


def _issues_of(run: Run, item: Item) -> set[IssueKey]:
    return issues_concerned(item, read_decisions(run.ledger.history(item.id)))


def package_again(
    run: Run, issues_by_setup: Mapping[PackagingSetup, set[IssueKey]], rosetta_is_paused: bool = False
) -> None:
    """Package these issues as they were packaged before, unless this is a dry run."""
    if not run.summary.dry_run:
        run.folders.save_decisions()
        for setup, issues in issues_by_setup.items():
            packaging_for(run, setup, issues, False, rosetta_is_paused).package(only=issues)


def repackage_restarted(ledger: Ledger, ids: Sequence[str]) -> Summary:
    """Package the issues among these Items that a restart has taken off the review list."""
    summary = Summary("newspapers-repackage")
    for some in batched(ids, monitor.PAGE):
        if cases := issue_items.awaiting_a_verdict(ledger.items(some).values()):
            request = RepackageRequest(items=cases)
            # The restart stands whatever happens here, so its summary must still be shown.
            try:
                summary.absorb(summary_of(partial(engine().run_flow, repackage_issues, request)))
            except StackroomError as error:
                remedy = f"{error.remedy} Then run `stackroom newspapers package` for their dates."
                summary.fail(f"packaging {plural(len(cases), 'issue')} again", Fault(error.message, remedy))
    return summary
