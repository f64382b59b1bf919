"""How a conformance check compares things, and how it fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..contract.arrays import Arrays, BoolArray, FloatArray
from ..contract.contexts import Truth
from ..contract.significance import ranking_p_value

LEVEL = 1e-4
"""Low enough that a sound plugin does not fail by chance."""


class ConformanceError(AssertionError):
    """A plugin breaks a rule that the scanner relies on."""


def require(condition: object, fault: str) -> None:
    __tracebackhide__ = True
    if not condition:
        raise ConformanceError(fault)


@contextmanager
def checking(subject: str) -> Iterator[None]:
    """Names the subject of a broken rule."""
    try:
        yield
    except ConformanceError as error:
        error.args = (f"{subject}: {error}",)
        raise


def ranks_first(scores: FloatArray, chosen: BoolArray) -> bool:
    """Whether the chosen records score higher than the others, beyond chance."""
    return ranking_p_value(scores, Truth(chosen, np.arange(len(chosen)))) <= LEVEL


def same(first: Arrays, second: Arrays) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def close(first: FloatArray, second: FloatArray) -> bool:
    """Equal, but for the rounding that another batch size brings."""
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-3, atol=1e-4)
