"""The `stackroom builder` commands."""
