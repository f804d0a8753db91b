"""Known folders: no run trusts a folder, or a ledger, that is not the one that it last worked with.

Each root that we keep things in has a marker, and the ledger has a row that matches it. A pipeline lists its
roots in an `Owner`; `checking` compares markers and rows; `known` refuses, claims and adopts; and
`decision_log` keeps people's decisions in one of the roots, for the day when the ledger is lost.
"""
