"""A package's way from an inbound folder to the loader, or to failures.

`inbound` finds deliveries, and `claiming` has `moving` take the ready ones to `processing`. One of the
`readers` makes a `package` of each, which `validation` and `checksums` check; `precheck` does that before
delivery. `refusals` puts a faulty one in failures, and `dismissing` is what staff do with it there.
"""
