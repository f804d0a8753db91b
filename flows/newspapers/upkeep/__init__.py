"""Occasional flows: reports, the spreadsheet's check, cleaning the FTP folder, and rebuilding the ledger."""
