"""The test behind every verdict: could a random regrouping of the units look this much like membership?"""

import numpy as np
from scipy import stats

from .arrays import BoolArray, FloatArray
from .contexts import Truth

FEWEST_AT_TOP = 16
LARGEST_TOP = 0.2
UNEQUAL_NOISE = 1.15
ENOUGH_FOR_MOMENTS = 30
MOST_DRAWS = 200_000
ENOUGH_HITS = 30


def ranking_p_value(scores: FloatArray, truth: Truth) -> float:
    """One-sided, for "the positives score no higher". Corrected for the statistics that it tries.

    Half of the level goes to the whole ranking (Mann-Whitney). The other half goes to its top,
    where a model that memorised only a few records shows.
    """
    levels, ties, sizes = np.unique(scores, return_inverse=True, return_counts=True)  # Faster than `rankdata`.
    whole = permutation_p_value((sizes.cumsum() - (sizes - 1) / 2)[ties], truth)
    descending = levels.repeat(sizes)[::-1]
    counts = FEWEST_AT_TOP * 2 ** np.arange(32)
    # The cuts depend on the scores alone, and a tie is never split.
    cuts = set(descending[counts[counts <= LARGEST_TOP * len(scores)] - 1])
    tops = [permutation_p_value((scores >= cut).astype(float), truth) for cut in sorted(cuts)]
    return min(1.0, 2 * whole, *(2 * len(tops) * p for p in tops)) if tops else whole


def permutation_p_value(values: FloatArray, truth: Truth) -> float:
    """How often a random regrouping of whole units gives the positives a mean of `values` this high."""
    means, chosen = _unit_means(values, truth)
    if chosen.sum() > len(chosen) / 2:  # The same question, asked of the smaller group.
        means, chosen = -means, ~chosen
    high = means == means.max()
    if high.all() or not chosen.any():
        return 1.0
    if (high | (means == means.min())).all():
        return float(stats.hypergeom.sf((high & chosen).sum() - 1, len(high), high.sum(), chosen.sum()))
    centred = means - means.mean()
    centred /= np.abs(centred).max()
    # How many units really carry the sum. With heavy ties or a small group it is far from bell-shaped.
    if chosen.sum() * centred.var() >= ENOUGH_FOR_MOMENTS:
        return _from_moments(centred, chosen)
    return _from_draws(centred, chosen)


def _unit_means(values: FloatArray, truth: Truth) -> tuple[FloatArray, BoolArray]:
    """One value for each unit, and whether the unit is positive.

    Small units have noisier means. Where one group's units are the smaller, regrouping them would not be
    like for like, so each unit then gives only as many records as the smallest has.
    """
    if truth.units.max() + 1 == len(values):
        return values, truth.positive
    sizes = np.bincount(truth.units)
    chosen = np.bincount(truth.units, truth.positive) > 0
    noise = [np.mean(1 / sizes[side]) for side in (chosen, ~chosen) if side.any()]
    if max(noise) <= UNEQUAL_NOISE * min(noise):
        return np.bincount(truth.units, values) / sizes, chosen
    by_unit = values[np.argsort(truth.units, kind="stable")]
    return by_unit[(np.cumsum(sizes) - sizes)[:, None] + np.arange(sizes.min())].mean(axis=1), chosen


def _from_moments(centred: FloatArray, chosen: BoolArray) -> float:
    """A gamma curve with the exact variance and skew of a sample drawn without replacement."""
    n, m = len(centred), int(chosen.sum())
    variance = m * (n - m) / (n - 1) * np.mean(centred**2)
    third = m * (n - m) * (n - 2 * m) / ((n - 1) * (n - 2)) * np.mean(centred**3)
    step = np.diff(np.unique(centred)).max()  # Ties make the sum move in steps: allow half of the largest.
    z = (centred[chosen].sum() - step / 2) / np.sqrt(variance)
    # A negative skew would end the curve's upper tail too soon, and the normal curve errs on the safe side.
    return float(stats.pearson3.sf(z, max(0.0, float(third / variance**1.5))))


def _from_draws(centred: FloatArray, chosen: BoolArray) -> float:
    """Random regroupings, stopped early where the answer is clear (Besag and Clifford, 1991)."""
    m, observed = int(chosen.sum()), float(centred[chosen].sum())
    if (bound := _chernoff_bound(centred, m, observed)) < 1 / MOST_DRAWS:
        return bound
    levels, counts = np.unique(centred, return_counts=True)
    generator = np.random.default_rng(0)
    drawn = hits = 0
    while drawn < MOST_DRAWS:
        batch = max(1, min(max(200, drawn), 2_000_000 // len(levels)))
        few_levels = 10 * len(levels) < m
        taken = generator.multivariate_hypergeometric(counts, m, batch, method="marginals" if few_levels else "count")
        reached = hits + np.cumsum(taken @ levels >= observed - 1e-9)
        if reached[-1] >= ENOUGH_HITS:
            return float(ENOUGH_HITS / (drawn + 1 + np.searchsorted(reached, ENOUGH_HITS)))
        drawn, hits = drawn + batch, int(reached[-1])
    return (hits + 1) / (drawn + 1)


def _chernoff_bound(centred: FloatArray, m: int, observed: float) -> float:
    """Never below the true p-value, and able to reach far smaller ones than drawing can.

    A regrouping is a coin toss for each unit, given that exactly m come up heads. So its tail is at
    most the tosses' own tail divided by the chance of m heads.
    """
    share = m / len(centred)
    levels, counts = np.unique(centred, return_counts=True)
    tilts = np.geomspace(0.05, 50, 40)
    exponents = [counts @ np.log1p(share * np.expm1(tilt * levels)) - tilt * observed for tilt in tilts]
    return float(np.exp(min(0.0, float(min(exponents) - stats.binom.logpmf(m, len(centred), share)))))
