"""The names of the events that the builder records about an Item."""

DISMISSED = "dismissed"
ARCHIVED, LOADED, BULK_LOADED = "archived", "loaded", "bulk_loaded"
PUBLISHED, WITHDRAWN = "published", "withdrawn"
SSN_CHECK, RELEASE_CHECK = "ssn_check", "release_check"
EDITED, RETRIED, EMBARGO_LIFTED = "edited", "retried", "embargo_lifted"
