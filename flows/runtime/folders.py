"""A run's way to its known folders, and to those of every pipeline that is set up."""

from collections.abc import Iterator

from flows.runtime.run import Run
from tasks.common.errors import BlockedError, Fault, StackroomError, UsageError
from tasks.common.settings import Settings
from tasks.common.summary import Summary
from tasks.items.folders import decision_log, rows
from tasks.items.folders.checking import Locate
from tasks.items.folders.decision_log import LedgerBehindError
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner
from tasks.items.ledger import Ledger


def examined(run: Run, owner: Owner) -> KnownFolders:
    """The owner's roots, whether or not they may be used."""

    def examine() -> KnownFolders:
        try:
            return KnownFolders(owner, run.locate)
        except BlockedError as error:
            # A missing bucket or refused credentials are a wrong setting; an outage is not.
            raise UsageError(error.message, error.remedy) from None

    return run.task("check the folders", examine)


def save_holds(ledger: Ledger, locate: Locate, settings: Settings, summary: Summary) -> None:
    """Keeps what people have done to Items beside their collections too."""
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
    if held:
        from flows.runtime.owners import owners_of  # loads every pipeline

        for owner in owners_of(ledger, locate, settings, held):
            try:
                KnownFolders(owner, locate).claim()
            except (StackroomError, OSError) as error:
                yield error
