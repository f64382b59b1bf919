"""Conformance checks for plugin authors, and small targets to try a plugin on.

Each `check_` function returns nothing, or raises a `ConformanceError` that says which rule was broken.
The names are listed in `__init__.pyi`, and load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
