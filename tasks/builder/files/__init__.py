"""An item's files: what is known of each, and which of them its next version has.

`resource_folder` and `inventory` say what it has, and `groups` which files belong together. `gathering` has
`examining` and `downloads` look at each file. `merging` joins a delivery to the item by the rules of
`replacing`. `doubts` and `quoting` find what may still show a replaced page, and `withdrawing` is what
staff have hidden.
"""
