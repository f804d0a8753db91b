"""What a pipeline says of its known folders, and a run's way to check them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pkgutil import resolve_name

from flows.pipelines import pipelines
from flows.runtime.orchestration import task
from flows.runtime.run import Run
from tasks.common.errors import BlockedError, Fault, StackroomError, UsageError
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.items.folders import decision_log, rows
from tasks.items.folders.checking import Locate
from tasks.items.folders.decision_log import DecisionLog, LedgerBehindError
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner
from tasks.items.ledger import Ledger


class PipelineFolders(ABC):
    """How a pipeline finds its sets of folders, and rebuilds the ledger from them."""

    locked_roles: tuple[str, ...] = ()
    """Whoever changes the pipeline's Items holds the lock of one of these."""
    not_rebuilt = ""
    """What of the pipeline only the ledger has, as a phrase."""
    last_event = ""
    """Items that have succeeded at this event are not held when a decision log is damaged."""
    last_event_without_a_log: str | None = None
    """The same for folders from before there were logs. With None, no Item of theirs is held."""

    @abstractmethod
    def in_flags(self, run: Run, flags: Mapping[str, str]) -> Iterator[Owner]:
        """Yield the set that the pipeline's `folder_flags` name. At least one of them is given."""

    @abstractmethod
    def in_settings(self, run: Run) -> Iterator[Owner]:
        """Yield the sets that the settings name."""

    @abstractmethod
    def in_ledger(self, run: Run, name: str, places: Mapping[str, Location]) -> Iterator[Owner]:
        """Yield the set that the ledger knows by this name, with these folders by role."""

    @abstractmethod
    def of_items(
        self, ledger: Ledger, locate: Locate, settings: Settings, ids: Collection[str]
    ) -> Iterator[Owner]:
        """Yield the sets that were last used for any of these Items."""

    @abstractmethod
    def restore(self, run: Run, folders: KnownFolders, log: DecisionLog, is_behind: bool) -> None:
        """Bring back into the ledger what the folders know."""

    def before_adopting(self, run: Run, owner: Owner, older_roles: Collection[str]) -> None:
        """Correct the ledger before folders are adopted. `older_roles` are those restored from a backup."""
        return

    def republish(self, run: Run, owner: Owner) -> None:
        """Bring what is public up to date, after a rebuild or an adoption."""
        return

    def after_purge(self, run: Run, item: str) -> None:
        """Remove what was derived from a purged Item's files, once those are gone. It may be any Item."""
        return


def pipeline_folders() -> dict[str, PipelineFolders]:
    """Return the `PipelineFolders` of each pipeline that has them, by its name."""
    return {one.name: resolve_name(one.folders)() for one in pipelines() if one.folders}


@task("check the folders")
def examine_folders(run: Run, owner: Owner) -> KnownFolders:
    """Compare the owner's roots with their markers and the ledger, whether or not they may be used."""
    try:
        return KnownFolders(owner, run.locate)
    except BlockedError as error:
        # A missing bucket or refused credentials are a wrong setting; an outage is not.
        raise UsageError(error.message, error.remedy) from None


def save_holds(ledger: Ledger, locate: Locate, settings: Settings, summary: Summary) -> None:
    """Write people's holds and releases to the decision logs beside their collections."""
    errors = [
        *_claim_folders_of_holds(ledger, locate, settings),
        *decision_log.save_all(ledger.database, locate),
    ]
    try:
        # Holding what is already held queues nothing, but a rebuild might yet release it.
        decision_log.must_not_be_behind(ledger.database, locate, ())
    except LedgerBehindError as error:
        errors = errors or [error]
    for fault in map(Fault.of, errors):
        message = f"The change is in force, but only the ledger has it. {fault.message}"
        summary.fail("the decision log", Fault(message, fault.remedy))


def _claim_folders_of_holds(ledger: Ledger, locate: Locate, settings: Settings) -> Iterator[Exception]:
    """Folders that no run has marked yet have no decision log. Yields what went wrong."""
    with ledger.database.reading() as transaction:
        held = rows.held_without_a_log(transaction)
    if not held:
        return
    for pipeline in pipeline_folders().values():
        for owner in pipeline.of_items(ledger, locate, settings, held):
            try:
                KnownFolders(owner, locate).claim()
            except (StackroomError, OSError) as error:
                yield error
