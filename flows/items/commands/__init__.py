"""The `stackroom items` and `stackroom components` commands."""
