"""Items, their histories, and the components that fire on them. These names are what a component needs."""

from tasks.common.findings import Finding
from tasks.items.components.context import Context
from tasks.items.components.definition import Later, Result, Trigger, component
from tasks.items.model import Item

__all__ = ["Context", "Finding", "Item", "Later", "Result", "Trigger", "component"]
