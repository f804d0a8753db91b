"""What goes into the fix list.

`rules` has the checks of one record, and `record_checker` runs them. `product_review` has those that compare
records with one another. `sound_values` applies the same rules to a finished file.
"""
