"""The public files."""
