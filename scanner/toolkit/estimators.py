"""Looking inside a scikit-learn estimator."""

from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType

import numpy as np


def parts(model: object) -> Iterator[object]:
    """The model, and each object that its attributes and containers lead to, once."""
    seen: dict[int, object] = {}  # The values keep each id in use.
    waiting = [model]
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, str | int | float | type | FunctionType | ModuleType):
            continue
        seen[id(part)] = part
        yield part
        if isinstance(part, Mapping):
            waiting += part.values()
        elif isinstance(part, list | tuple | set):
            waiting += part
        elif isinstance(part, np.ndarray) and part.dtype == object:
            waiting += part.ravel().tolist()
        waiting += getattr(part, "__dict__", {}).values()
