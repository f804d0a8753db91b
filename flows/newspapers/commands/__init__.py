"""The `stackroom newspapers` and `stackroom fairfax` commands."""
