"""Batches that a metadata sheet describes. Each row becomes a package, which is loaded as any other is.

`batches` finds them. `reading` reads a sheet by its `columns`, with a row's `values` and `access`, and
`paths` finds the files that it names. `planning` checks the rows, and `matching` says which are about items
of the `register`. `taking` moves each row's files to processing with its entry of `records`. There
`packages` gives them the METS of `describing`. `template` starts a sheet.
"""
