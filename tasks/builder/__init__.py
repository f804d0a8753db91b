"""The builder: it loads delivered packages into an archive, a catalogue and a public site.

In the order in which a package passes through them:

    intake/       finds packages, claims them, reads them with a package reader, and validates or refuses them
    files/        examines each file, and works out which files an item's next version has
    screening/    reads the words and tags of a file, for Social Security numbers and GPS positions
    loading/      plans one load and carries it out: the archive, the resource folder, the catalogue
    derivatives/  makes thumbnails, JPEGs, JPEG 2000s, OCR and PDFs
    mets/         reads, checks and rewrites METS
    marc/         writes an item's MARC 21 record
    gate/         the checks that hold an item back, and what staff see and decide
    catalogue/    the tables, an item's entry, the named queries, and the rebuild
    web/          the public site with its search, OAI-PMH, and Solr

`idle` tells a poll that none of that is needed. The other modules are what all of those share, such as
`settings`, `findings` and `names`.
"""
