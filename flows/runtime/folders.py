"""A run's way to its known folders, and to those of every pipeline that is set up."""

from collections.abc import Callable

from flows.runtime.run import Run
from tasks.common.errors import BlockedError, Fault, UsageError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.items.folders import decision_log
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


def save_holds(ledger: Ledger, locate: Callable[[str], Location], summary: Summary) -> None:
    """Keeps what a person has just done to Items beside their collections too."""
    for error in decision_log.save_all(ledger.database, locate):
        fault = Fault.of(error)
        message = f"The change is in force, but only the ledger has it. {fault.message}"
        summary.fail("the decision log", Fault(message, fault.remedy))
