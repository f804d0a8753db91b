"""Reading, checking and rewriting METS."""
