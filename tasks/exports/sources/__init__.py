"""Where records come from.

`source.Source` is the interface. `files` and `search` implement it for openDS, with the help of `replies` and
`queries`. `table` implements it for a collection's own tables, by the package `tabular`.
"""
