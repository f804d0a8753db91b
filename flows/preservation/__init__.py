"""The flows that keep replicas of every Item. Each takes one request and returns a Summary."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that --help imports no flow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
