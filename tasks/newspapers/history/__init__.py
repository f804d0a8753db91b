"""What is remembered of each issue: the packaging record, its Item in the ledger, and rebuilding either."""
