"""After Rosetta has ingested a SIP: verify it, take it to storage, and empty the FTP folder."""
