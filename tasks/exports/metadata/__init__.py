"""What describes a dataset: its EML, and the descriptors of its tables.

`product_metadata` is the whole, and `gathering` makes it from the settings and a supplied EML.
"""
