"""Preservation's part in other pipelines' runs. Without replicas the rest of it is not even imported."""

from collections.abc import Collection

from flows.runtime.run import Run
from tasks.items.ledger import Ledger
from tasks.items.preservation.replicated import Replicated
from tasks.items.preservation.settings import PreservationSettings


def has_replicas(run: Run) -> bool:
    """Return whether the settings name any replica."""
    return bool(PreservationSettings.of(run.settings).replicas)


def must_be_their_ledger(run: Run, ledger: Ledger) -> None:
    """Refuse a new ledger if the replicas know another. It would begin afresh what they could restore."""
    if has_replicas(run):
        from flows.preservation.replicas import must_not_be_new

        must_not_be_new(run, ledger)


def replicate(run: Run, ids: Collection[str]) -> Replicated:
    """Copy these Items to the replicas as they are now, and return what all of those have of them."""
    if not has_replicas(run) or run.summary.dry_run:
        return Replicated()
    from flows.preservation.copying import copy_now

    return copy_now(run, ids)


def copy_changes(run: Run) -> None:
    """Copy what a run has changed, so that a restore would not undo a withdrawal or a decision."""
    if has_replicas(run):
        from flows.preservation.copying import copy_changed

        copy_changed(run)
