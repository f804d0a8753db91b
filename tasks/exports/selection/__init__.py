"""Which records are exported.

`where` applies the conditions, `withdrawn` knows what is not for the public, `versions` chooses among the
records of one DOI, and `links` follows relationships to media and to other records.
"""
