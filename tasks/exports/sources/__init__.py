"""Where records come from.

`source.Source` is the interface. `files` and `search` implement it, with the help of `replies` and `queries`.
"""
