"""One SIP: which pages it takes and in what order, its gaps, its mets.xml and its state files."""
