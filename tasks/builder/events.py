"""The names of the events that the builder records about an Item."""

DISMISSED = "dismissed"
ARCHIVED, LOADED, BULK_LOADED = "archived", "loaded", "bulk_loaded"
PUBLISHED, WITHDRAWN = "published", "withdrawn"
SSN_CHECK, EDITED, RETRIED = "ssn_check", "edited", "retried"
