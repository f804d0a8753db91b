"""From a finished file to a published one.

A `candidate` is compared with the last `release`, by `contents`, `losses` and `version_history`. `holds` has
the reasons to hold it back, `decision` decides for all the products of a run, and `publisher` carries that
out on the `published_file` and its `private_folder`. `rollback` goes back to an earlier release. `takeover`
compares a first release with the archive that another publisher made.
"""
