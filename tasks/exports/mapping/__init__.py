"""From a record to its rows.

`table_mappings` reads the CSV tables, and `compiler` turns them into Python that calls `choices`, `taxa` and
`values`. `mapper` runs that code for every record, and is the place to start reading.
"""
