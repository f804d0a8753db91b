"""Reads all that a served file would show, so that the gate can judge it.

`extracting` gets the words of any file, with `text`, `pdf_text`, `tables` and `pasted`. `ssn` finds Social
Security numbers in them, and `words` compares them. `image_metadata` deals with what an image carries.
"""
