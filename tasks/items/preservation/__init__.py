"""Preservation of stored files: the fixity audit, and histories as PREMIS."""
