"""The export flows. Each takes one request and returns a Summary.

`publishing` is the export itself: `preparing`, then `reading` and `building`, then the decision. `allowing`
and `rolling_back` act on its result, and `job` runs it for DiSSCo. `checking` stops short of publishing, and
`public_folder` writes the pages after it. The rules are in `tasks.exports`.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that --help imports no flow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
