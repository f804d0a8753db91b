"""Preservation at the desk."""
