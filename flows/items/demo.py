"""The fixity audit, as the pipelines' demos run it."""

from flows.items.components import ComponentRequest, run_component


def audit_stored_files() -> int:
    """Audit the Items that are due, and return how many passed."""
    return run_component(ComponentRequest(component="fixity")).counts["succeeded"]
