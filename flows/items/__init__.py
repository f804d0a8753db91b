"""The flows that work on Items. Each takes one request and returns a Summary."""

from flows.items.components import ComponentRequest, IndexRequest, run_component, update_index

__all__ = ["ComponentRequest", "IndexRequest", "run_component", "update_index"]
