"""What the two learned attacks share: the shadow's examples, and the search for a learning rate on them alone."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from scanner import BoolArray, Evidence, FloatArray, ProbeContext, Records

from . import LearnedOptions

TOP = 5
MOST_FROM_A_SIDE = 2000
HELD_OUT = 0.2

Describe = Callable[[object, Records], FloatArray]
"""A model's features for each record."""
Fit = Callable[[FloatArray, BoolArray, float], Callable[[FloatArray], FloatArray]]
"""From features, membership and a learning rate, to a function that gives the log odds of membership."""


def top_posteriors(log_p: FloatArray) -> FloatArray:
    """The five highest probabilities, falling. Also their logarithms, as near 1 they all look alike."""
    top = np.pad(
        -np.sort(-log_p, axis=1)[:, :TOP], [(0, 0), (0, max(0, TOP - log_p.shape[1]))], constant_values=-np.inf
    )
    return np.hstack([np.exp(top), top.clip(min=-30)])


def learn(context: ProbeContext, options: LearnedOptions, describe: Describe, fit: Fit) -> Evidence:
    """The attack learns from a shadow's own split, which says nothing of the audited groups."""
    (shadow,) = context.siblings(1)
    count = min(len(shadow.members), len(shadow.non_members), MOST_FROM_A_SIDE)
    features = np.concatenate([describe(shadow.model, side[:count]) for side in (shadow.members, shadow.non_members)])
    shift, scale = features.mean(axis=0), np.where(np.ptp(features, axis=0) > 1e-9, features.std(axis=0), np.inf)
    features, is_member = (features - shift) / scale, np.arange(2 * count) < count
    held = np.tile(np.random.default_rng(context.seed).permutation(count) < int(HELD_OUT * count), 2)
    attacks = {rate: fit(features[~held], is_member[~held], rate) for rate in options.learning_rates}

    def merit(rate: float) -> float:
        return float(stats.rankdata(attacks[rate](features[held]))[is_member[held]].sum()) if held.any() else 0

    best = max(attacks, key=merit)
    scores = attacks[best]((describe(context.target, context.records) - shift) / scale)
    return Evidence(scores, guesses=scores > 0, facts={"learning_rate": best})
