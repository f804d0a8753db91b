"""Reads the exports of Kitodo and Goobi, whose METS is in the DFG-Viewer's profile.

`finding` picks the METS out of a folder. `describing` says which work it is, and `locating` which delivered
file each of its addresses means. `pages` gives each page one image and its text, `relisting` names them, and
`reading` makes the package. `assigning` gives it an item, by `matching` the works' `records`.
`anchors` reads the limits of a work as a whole, and `closed_works` remembers them for its other volumes.

The loader then has a METS like any other, and the delivered one is kept as it came.
"""
