"""Protects the places of sensitive records, before they are checked or mapped.

`policy` says which records are sensitive, with the help of `names`. `protection` says what stays of one, and
`opends` applies that to a specimen. `tabular.protecting` applies it to a table's rows.
"""
