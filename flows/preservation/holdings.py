"""Gathers what the pipelines say of their Items' folders."""

from flows.pipelines import parts
from flows.runtime.run import Run
from tasks.items.preservation.working.holdings import Collections, Places


def read_collections(run: Run) -> Collections:
    """Return every pipeline's holdings, with the folders that the ledger knows now."""
    with run.ledger.database.reading() as transaction:
        places = Places.read(transaction, run.settings, run.locate.s3_access)
    return Collections([holdings() for holdings in parts("holdings")], places)
