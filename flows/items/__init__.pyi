from .components import ComponentRequest, IndexRequest, run_component, update_index

__all__ = ["ComponentRequest", "IndexRequest", "run_component", "update_index"]
