"""95% intervals for rates, allowing for records that come in units."""

import numpy as np
from scipy import stats

from scanner import BoolArray, Estimate, FloatArray, IntArray, Truth

Z = float(stats.norm.ppf(0.975))


def wilson(value: float, count: float, z: float = Z) -> Estimate:
    """Wilson's score interval for a share of `count` independent records."""
    centre = (value + z**2 / (2 * count)) / (1 + z**2 / count)
    margin = z * np.sqrt(value * (1 - value) / count + z**2 / (4 * count**2)) / (1 + z**2 / count)
    return Estimate(value=value, low=max(0, min(value, centre - margin)), high=min(1, max(value, centre + margin)))


def variance_of_mean(values: FloatArray, units: IntArray) -> float:
    """By the jackknife over units, which holds up when one is far larger than the rest. Infinite for a single unit."""
    sizes = np.bincount(units)
    count = int(np.count_nonzero(sizes))
    if count == 1:
        return np.inf
    shifts = np.bincount(units, values - values.mean()) / (len(values) - sizes)
    return float(shifts @ shifts * (count - 1) / count)


def effective_count(values: FloatArray, units: IntArray) -> float:
    """How many independent records would pin down the mean of `values` as well as these do."""
    fewest = _equal_units(units)
    if fewest == len(values) or values.var() == 0:
        return fewest
    return float(np.clip(values.var() / max(variance_of_mean(values, units), 1e-300), fewest, len(values)))


def share(hits: BoolArray, units: IntArray) -> Estimate:
    count = _equal_units(units)
    return wilson(
        float(hits.mean()), effective_count(hits.astype(float), units), Z if count == len(hits) else _t(count)
    )


def auc(scores: FloatArray, truth: Truth) -> Estimate:
    """ROC AUC, a tie counting half. DeLong's variance by units, in Wilson's form so that it holds near 1."""
    positive = truth.positive
    levels, places = np.unique(scores, return_inverse=True)
    beaten = []  # For each record, the share of the other group that it beats.
    for side in (positive, ~positive):
        others = np.bincount(places[~side], minlength=len(levels))
        beaten.append((others.cumsum() - others / 2)[places[side]] / others.sum())
    units = [truth.units[positive], truth.units[~positive]]
    value, counts = float(beaten[0].mean()), [_equal_units(side) for side in units]
    # A few records that all tie show no variance at all, so allow for two more that differ by one half.
    variance = sum(map(variance_of_mean, beaten, units, strict=True)) + sum(0.5 / count**2 for count in counts)
    # An AUC is never less certain than a share of the smaller group.
    return wilson(value, max(min(counts), value * (1 - value) / variance), _t(min(counts)))


def _equal_units(units: IntArray) -> float:
    """How many units of one size would be worth these (Kish)."""
    return float(len(units) ** 2 / np.sum(np.bincount(units).astype(float) ** 2))


def _t(count: float) -> float:
    """A variance that was estimated from a few units is itself uncertain."""
    return float(stats.t.ppf(0.975, max(1.0, count - 1)))
