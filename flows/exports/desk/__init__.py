"""The exports' pages at the desk."""
