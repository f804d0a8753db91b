"""Makes the files that an item lacks.

`planning` lists the jobs, `making` hands them to the workers, and `jobs` does one there, with `images`, `ocr`
or `office`. `programs` says which outside programs are installed, and `tesseract` runs one. `comparing` lays
supplied copies over their masters, and `viewing` makes the files that only the web has.
"""
