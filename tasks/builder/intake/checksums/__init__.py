"""The checksums that come with a package: BagIt manifests, sidecars and lists.

`bags` and `lists` (with `lines`, `records` and `fciv`) read them, and `batches` finds those that cover
several packages. `computing` takes the files' own, and `verifying` compares.
"""
