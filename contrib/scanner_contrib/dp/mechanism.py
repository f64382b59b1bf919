"""The one place where training reads the records: a sum of clipped gradients over a Poisson sample, with noise."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.special import ndtri

from scanner import FloatArray, IntArray

RandomBytes = Callable[[int], bytes]


def uniform(source: RandomBytes, count: int) -> FloatArray:
    """Strictly between 0 and 1."""
    bits = np.frombuffer(source(8 * count), np.uint64) >> 12
    return (bits.astype(np.float64) + 0.5) * 2.0**-52


def gaussian(source: RandomBytes, count: int) -> FloatArray:
    return ndtri(uniform(source, count))


def poisson_sample(units: IntArray, rate: float, source: RandomBytes) -> IntArray:
    """The rows of the units that are drawn, each by its own coin, with a unit's rows together. It may be empty."""
    rows = np.flatnonzero((uniform(source, int(units.max()) + 1) < rate)[units])
    return rows[np.argsort(units[rows], kind="stable")]


def clipped_sum(batches: Iterable[FloatArray], units: IntArray, clip: float) -> FloatArray | float:
    """Of each unit's gradient, shortened to at most `clip`. A unit's rows are together, and may span batches."""
    total: FloatArray | float = 0.0
    unfinished: FloatArray | float = 0.0
    stop = 0
    for batch in batches:
        own, stop = units[stop : stop + len(batch)], stop + len(batch)
        sums = batch.astype(np.float64)
        if len(starts := np.flatnonzero(np.diff(own, prepend=-1))) < len(own):
            sums = np.add.reduceat(sums, starts)
        sums[0] += unfinished
        unfinished, sums = (sums[-1], sums[:-1]) if stop < len(units) and units[stop] == own[-1] else (0.0, sums)
        lengths = np.linalg.norm(sums, axis=1)
        finite = np.isfinite(lengths)  # A NaN in the result would give its record away.
        total = total + (clip / np.maximum(lengths[finite], clip)) @ sums[finite]
    return total
