"""Fit the provably optimal sparse graph to a table of vectors."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use, so the command starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.3.4"
