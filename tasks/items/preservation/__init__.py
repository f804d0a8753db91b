"""Preservation: verified copies of every Item, their audit and repair, and recovery from them.

`working` says which files an Item has in the pipelines' folders, and what they are. `records` describes an
Item for a replica, and keeps the ledger's account of its copies. `replicas` is the OCFL storage. The modules
beside them do the work: `copying`, `auditing` and the `fixity` component, `restoring`, `bagging`, `purging`.
"""
