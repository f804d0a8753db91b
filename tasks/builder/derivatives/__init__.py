"""Makes the files that an item lacks.

`planning` lists the jobs, `making` hands them to the workers, and `jobs` does one there, with `images`, `ocr`
or `office`. `programs` says which outside programs are installed, and `tesseract` runs one. `viewing` makes
the files that only the web has.
"""
