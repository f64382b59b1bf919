"""Find out what a model or visual prompt gives away about its training data.

The public API, for users and for plugins, is listed in `__init__.pyi`. Names load on first use,
so that a plugin's entry module can import this one and `scanner list` stays quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
