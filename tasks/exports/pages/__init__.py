"""Pages for people and feeds for harvesters. They load nothing from any host.

`public_folder` lists each published file in `listings`, offers the `earlier_versions` that are safe, and
writes the pages and `feeds`. `check_report` is the report of `export check`, with its `charts`.
"""
