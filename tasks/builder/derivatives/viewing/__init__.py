"""Makes what a reader sees of a page: its tiles, the boxes of its words, and its part of a searchable PDF.

These files are kept only in `web/`. `views` names those of one page, and `scans` and `pdf_pages` make them in
the sandbox. They wait in an item's `work_area` until it is published, left there by a load's page job or by
one of the `jobs` here, which `pending` lists. `word_boxes` reads ALTO and hOCR, `served_words` keeps the
boxes to the text that is public, and `searchable_pdf` joins pictures and words.
"""
