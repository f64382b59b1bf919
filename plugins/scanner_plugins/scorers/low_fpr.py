"""How many members an attacker finds while accusing almost nobody else."""

import numpy as np
from scipy import optimize, special, stats

from scanner import Array, Estimate, Evidence, FloatArray, IntArray, Scores, Truth
from scanner.toolkit.intervals import effective_count

ONE_IN = {"tpr_at_1pct_fpr": 100, "tpr_at_0.1pct_fpr": 1000}


def score(evidence: Evidence, truth: Truth) -> Scores:
    return Scores({name: tpr_at_fpr(evidence.scores, truth, one_in) for name, one_in in ONE_IN.items()})


def tpr_at_fpr(scores: FloatArray, truth: Truth, one_in: int) -> Estimate:
    """The TPR where one non-member in `one_in` is accused. A tie counts only if all of it fits.

    The threshold is uncertain as well as the rate. The number of non-members above the true threshold
    is binomial, and for each such number the rate has a Clopper-Pearson distribution. The interval is
    read off their mixture.
    """
    positives, negatives = np.sort(scores[truth.positive]), np.sort(scores[~truth.positive])
    if len(negatives) < one_in:
        return Estimate(note=f"needs at least {one_in:,} non-members")
    cuts = np.concatenate([[np.inf], negatives[::-1], [-np.inf]])

    def found_above(place: Array) -> FloatArray:
        """The share of members strictly above the non-member in that place from the top."""
        cut = cuts[place.astype(int).clip(0, len(cuts) - 1)]
        found: FloatArray = (len(positives) - np.searchsorted(positives, cut, side="right")) / len(positives)
        return found

    allowed = len(negatives) // one_in
    value = float(found_above(np.array([allowed + 1]))[0])
    m, n = (
        _independent(scores[side], truth.units[side], cuts[allowed + 1]) for side in (truth.positive, ~truth.positive)
    )
    above = np.arange(*np.add(stats.binom.interval(1 - 1e-9, n, 1 / one_in), (0, 1)))
    weights, stride = stats.binom.pmf(above, n, 1 / one_in), len(negatives) / n
    fewest, most = m * found_above(np.floor(above * stride)), m * found_above(np.ceil((above + 1) * stride))
    low = _mixture_quantile(0.025, weights, fewest, m - fewest + 1)
    high = _mixture_quantile(0.975, weights, most + 1, m - most)
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def _independent(scores: FloatArray, units: IntArray, cut: float) -> int:
    """Few records pass the cut, too few to show how units hang together. So the ranks get a say too."""
    if np.bincount(units).max() == 1:
        return len(units)
    return round(
        min(effective_count(values, units) for values in (stats.rankdata(scores), (scores > cut).astype(float)))
    )


def _mixture_quantile(level: float, weights: FloatArray, a: FloatArray, b: FloatArray) -> float:
    def excess(rate: float) -> float:
        return float(weights @ special.betainc(a.clip(min=1e-12), b.clip(min=1e-12), rate) - level)

    low, high = 1e-12, 1 - 1e-12
    return 0.0 if excess(low) >= 0 else 1.0 if excess(high) <= 0 else float(optimize.brentq(excess, low, high))
