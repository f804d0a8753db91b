"""The newspaper flows that programs may call. Each takes one request and returns a Summary.

daily/ sorts, packages and files; review/ carries out decisions; upkeep/ has the occasional flows. commands/
and desk/ are the ways in, and `inputs.py` turns a request and the settings into folders and tables. The rules
are in tasks/newspapers.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that --help imports no flow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
