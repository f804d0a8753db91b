"""The newspapers' pages at the desk."""
