"""What keeps an item from the public, and how staff decide about it.

`checks` has the list that every load passes, and `rescreening` brings older items under it. `closing` follows
a refused package that asks for less access, and `notices` tells staff. `review`, `item_summary` and
`item_view` are what they read, and `staff` makes their changes.
"""
