"""Opens Items for review, each in its own collection's folders."""

from collections.abc import Callable, Collection, Iterable
from datetime import date
from typing import Any, TypeVar

from flows.newspapers.daily.configuring import packaging_config
from flows.newspapers.daily.packaging import Packaging
from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import DecideRequest, PackageRequest, UndoRequest
from flows.runtime.run import Run
from tasks.common.errors import StackroomError
from tasks.items.ledger.history import Agent
from tasks.items.model import Item
from tasks.newspapers.history import issue_items
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.overview import Overview
from tasks.newspapers.review.cases import PackagingSetup, ReviewCase, read_case
from tasks.newspapers.review.decision_events import DecisionSignature
from tasks.newspapers.review.decisions import DecisionHistory, read_decisions
from tasks.newspapers.settings import NewspaperSettings

Result = TypeVar("Result")


def settings_of(run: Run, collection: str) -> NewspaperSettings:
    """Return the settings that a collection's issues are packaged by."""
    return PackagingSetup(collection).settings(run.ledger, NewspaperSettings.of(run.settings), run.locate)


def packaging_for(
    run: Run,
    setup: PackagingSetup,
    issues: Collection[IssueKey] = (),
    dry_run: bool = True,
    rosetta_is_paused: bool = False,
) -> Packaging:
    """Prepare to package these issues as they were packaged before.

    A dry run shows them as their decisions leave them, whether or not Rosetta is paused.
    """
    settings = settings_of(run, setup.collection)
    days = sorted(issue.day for issue in issues) or [date.today()]
    flags: dict[str, Any] = {"types": setup.types, "rules": setup.rules, "options": setup.options}
    flags["rosetta_is_paused"] = rosetta_is_paused or dry_run
    request = PackageRequest(first_day=days[0], last_day=days[-1], dry_run=dry_run, create=False, **flags)
    inputs = Inputs(run, request, settings)
    titles = inputs.checked_titles()
    config = packaging_config(inputs, request, titles, settle=0, sorts=False)
    return Packaging(inputs, request, config, titles)


def signature_of(run: Run, request: DecideRequest | UndoRequest) -> DecisionSignature:
    """Return who signs a request, why, and what they were shown."""
    return DecisionSignature(Agent(request.by, run=run.summary.flow_run_id), request.reason, request.shown)


def overview_for(run: Run, setup: PackagingSetup, issues: Collection[IssueKey]) -> Overview:
    """Return what the folders hold for the days of these issues."""
    return packaging_for(run, setup, issues).look_at_folders()


class CaseOpener:
    """Opens the cases of some Items. The folders are listed once for all that were packaged alike."""

    def __init__(self, run: Run, items: Iterable[Item]) -> None:
        self._run, self._issues = run, [issue for item in items if (issue := issue_items.issue_of(item))]
        self._overviews: dict[PackagingSetup, Overview] = {}

    def open(self, item: Item) -> ReviewCase:
        """Read one Item's case."""
        setup = PackagingSetup.of(self._run.ledger, item)
        if setup not in self._overviews:
            self._overviews[setup] = overview_for(self._run, setup, self._issues)
        return read_case(item, setup, self._overviews[setup])

    def act_on(
        self,
        item: str,
        act: Callable[[ReviewCase], Result],
        may_be_a_repeat: Callable[[DecisionHistory], bool],
    ) -> Result:
        """Open an Item's case and act on it. A repeat that fails is tried again under the folders' lock.

        A case is read with no lock, so that a decision need not wait for a long run. But a second click
        then reads it while the first is rebuilding it, and finds files gone, or new folders with old
        decisions. The lock waits for that rebuild.
        """
        run = self._run
        try:
            return act(self.open(*run.ledger.existing([item])))
        except (StackroomError, OSError):
            if not may_be_a_repeat(read_decisions(run.ledger.history(item))):
                raise
        config = packaging_for(run, PackagingSetup.of(run.ledger, *run.ledger.existing([item]))).config
        with run.folders.lock(config.ready.root, config.review.root):
            return act(open_case(run, *run.ledger.existing([item])))


def open_case(run: Run, item: Item) -> ReviewCase:
    """Read one Item's case."""
    return CaseOpener(run, [item]).open(item)
