"""The checksums that come with a package: BagIt manifests, sidecars and lists.

`bags` and `lists` read them, `batches` finds those that cover several packages, and `verifying` compares.
"""
