"""Packages issues again, each in its own folders and with the flags of the run that judged it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from flows.newspapers.cases import Case, Cases, Recipe, issues_concerned
from flows.newspapers.history import History
from flows.newspapers.requests import RepackageRequest
from flows.runtime.orchestration import engine, flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault, StackroomError
from tasks.common.processes.batches import batched
from tasks.common.summary import Summary, summary_of
from tasks.common.text import plural
from tasks.items.ledger import Ledger, monitor
from tasks.items.ledger.attention import Cause
from tasks.items.model import Item
from tasks.newspapers import findings, issues, layout, unsorted
from tasks.newspapers.decisions import Decided, read_decisions
from tasks.newspapers.names import Unit

ToRebuild = dict[Recipe, set[Unit]]


def held_for_strays(run: Run, collections: set[str]) -> ToRebuild:
    """The issues that settling an unsorted file may let go."""
    cause, found = Cause(issues.PACKAGED, findings.STRAY_PAGE.code), ToRebuild()
    for name in collections:
        for page in monitor.select_ids(
            run.ledger.database, monitor.Selection(cause=cause, prefix=f"{name}/")
        ):
            for item in run.ledger.items(page).values():
                found.setdefault(Recipe.of(run, item), set()).update(issues_concerned(item, Decided()))
    return found


@flow(name="newspapers-repackage")
def repackage_issues(request: RepackageRequest) -> Summary:
    """Packages these issues again in the folders where they are, as after a change to the spreadsheet."""
    with start_run("newspapers-repackage", request) as run:
        by_recipe = defaultdict(list)
        for item in run.ledger.existing(request.items):
            by_recipe[Recipe.of(run, item)].append(item)
        for recipe, items in by_recipe.items():
            order = recipe.packaging(run, [], dry_run=True).order
            with run.folders.lock(order.ready.root, order.review.root):
                gone = History(run, order.neighbours).note_cleared(order, items)
                units = {unit for item in items if item.id not in gone for unit in _issues_of(run, item)}
                package_again(run, {recipe: units})
            piles = [item for item in items if unsorted.TYPE in item.types]
            cases = Cases(run, piles)
            run.summary.notes += [note for pile in piles if (note := _why_unpackaged(cases.open(pile)))]
    return run.summary


def _why_unpackaged(case: Case) -> str:
    """What still keeps a pile's files out of every issue. Packaging sorts nothing."""
    if not (case.pile and case.pile.unsettled):
        return ""
    start = f"{case.item.id}: {plural(len(case.pile.unsettled), 'file')} not packaged."
    if case.pile.issues:
        return (
            f"{start} The spreadsheet has the title now, so the next run sorts them from the FTP folder. "
            f"If --move took them from there, sort the {layout.UNKNOWN_TITLE} folder."
        )
    return f"{start} {case.questions[0].message} {case.questions[0].kind.remedy}"


def _issues_of(run: Run, item: Item) -> set[Unit]:
    return issues_concerned(item, read_decisions(run.ledger.history(item.id)))


def package_again(
    run: Run, issues_by_recipe: Mapping[Recipe, set[Unit]], rosetta_is_paused: bool = False
) -> None:
    if not run.summary.dry_run:
        run.folders.save_decisions()
        for recipe, units in issues_by_recipe.items():
            recipe.packaging(run, list(units), False, rosetta_is_paused).package(only=units)


def repackage_restarted(ledger: Ledger, ids: Sequence[str]) -> Summary:
    """Package the issues among these Items that a restart has taken off the review list."""
    summary = Summary("newspapers-repackage")
    for some in batched(ids, monitor.PAGE):
        if cases := issues.awaiting_a_verdict(ledger.items(some).values()):
            request = RepackageRequest(items=cases)
            # The restart stands whatever happens here, so its summary must still be shown.
            try:
                summary.absorb(summary_of(partial(engine().run_flow, repackage_issues, request)))
            except StackroomError as error:
                remedy = f"{error.remedy} Then run `stackroom newspapers package` for their dates."
                summary.fail(f"packaging {plural(len(cases), 'issue')} again", Fault(error.message, remedy))
    return summary
