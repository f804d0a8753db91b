"""The desk: pages over the ledger and storage, for the people who work through review."""
