"""Reads, checks and rewrites METS.

`document` is the tree, and `rules` checks it. `description` (with `foreign`), `structure` and `contents`
(with `dfg`) say what the item is.
`access` says who may see it, from `restrictions`, `wording`, `other_languages` and `openings`.
`alignment` and `rewriting` make the METS that is stored.
"""
