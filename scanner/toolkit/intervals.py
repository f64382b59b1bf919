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
    """With each unit as one draw. Infinite for a single unit, which says nothing of the others."""
    count = _count(units)
    totals = np.bincount(units, values - values.mean())
    return float(totals @ totals / len(values) ** 2 * count / (count - 1)) if count > 1 else np.inf


def effective_count(values: FloatArray, units: IntArray) -> float:
    """How many independent records would pin down the mean of `values` as well as these do."""
    count = _count(units)
    if count == len(values) or values.var() == 0:
        return float(count)
    variance = variance_of_mean(values, units)
    return float(np.clip(values.var() / variance, 1, len(values))) if variance else float(len(values))


def share(hits: BoolArray, units: IntArray) -> Estimate:
    return wilson(float(hits.mean()), effective_count(hits.astype(float), units), _quantile(units, hits.size))


def auc(scores: FloatArray, truth: Truth) -> Estimate:
    """ROC AUC, a tie counting half. DeLong's variance by units, in Wilson's form so that it holds near 1."""
    positive = truth.positive
    ranks = stats.rankdata(scores)
    # For each record, the share of the other group that it beats.
    beaten = [(ranks[side] - stats.rankdata(scores[side])) / (~side).sum() for side in (positive, ~positive)]
    units = [truth.units[positive], truth.units[~positive]]
    value = float(beaten[0].mean())
    variance = sum(map(variance_of_mean, beaten, units))
    m, n = map(_count, units)
    count = value * (1 - value) / variance if 0 < variance < np.inf else min(m, n)
    return wilson(value, count, float(stats.t.ppf(0.975, max(1, min(m, n) - 1))))


def _count(units: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(units)))


def _quantile(units: IntArray, records: int) -> float:
    """A variance that was estimated from a few units is itself uncertain."""
    count = _count(units)
    return Z if count == records else float(stats.t.ppf(0.975, max(1, count - 1)))
