"""Newspaper page PDFs to Rosetta SIPs."""
