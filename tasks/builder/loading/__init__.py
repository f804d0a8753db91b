"""Loads one package, or works on one item that needs it.

After `reading`, `handling` takes a package through `validating` to its `results`, or to `deleting`.
`refreshing` does the same for an item that has no package. Both call `load`, which has the steps in order:
read the `inputs`, make the `load_plan`, make the derivatives, archive (`depositing`, `archive`), put the
`new_version` together (`describing`), install it (`installing`), and enter its `outcome` in the catalogue.
`discarding` then removes the package. The `journal` lets a rerun go on from any step.
"""
