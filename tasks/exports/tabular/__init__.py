"""Records from a collection's own tables. They stay in Arrow columns on their way to an archive.

In the flow's process, `opening` makes a `sheet` of each table, by `delimited`, `workbook`, `query` or
`archive`. `columns` gives them the Darwin Core `terms`, by a mapping that `starter` can begin. `keys` says
how they are joined, and `staging` writes them in parts.

On the workers, `row_mapper` takes a part through `spellings`, `protecting` and `checking`. `product_rows`
makes each product's rows of it, those of a package by way of `opends`. `arrays` has what they all do with
columns.
"""
