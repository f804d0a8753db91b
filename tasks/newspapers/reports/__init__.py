"""Reports and occasional jobs: audits, reconciliation, late titles, thumbnail pages and test folders."""
