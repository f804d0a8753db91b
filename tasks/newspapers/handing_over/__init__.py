"""Hands filed issues to the builder, which is another pipeline and so is reached through its inbound folder.

`filed_sips` reads what there is to hand over, and `delivering` writes it. `access` says whether the
public may see it. `component` does whatever has changed since what is on `record`.
"""
