"""The metadata inside image files.

`blocks`, `exif` and `jpeg_segments` find it. `gps` and `previews` detect and remove what may not be served.
"""
