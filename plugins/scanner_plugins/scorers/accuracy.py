"""Balanced accuracy: the papers' measure, with 0.5 for guessing whatever the groups' sizes."""

import numpy as np

from scanner import BoolArray, Estimate, Evidence, Scores, Truth
from scanner.toolkit.intervals import share
from scanner.toolkit.thresholds import best_threshold


def score(evidence: Evidence, truth: Truth) -> Scores:
    if evidence.guesses is not None:
        return Scores({"accuracy": balanced_accuracy(evidence.guesses, truth)})
    # The attack set no threshold. One is chosen on half of the units, and measured on the other half.
    sides = (truth.positive, ~truth.positive)
    units = [np.random.default_rng(0).permutation(np.flatnonzero(np.bincount(truth.units[side]))) for side in sides]
    if min(map(len, units)) < 2:
        return Scores({"accuracy": Estimate(note="needs at least 2 records or units in each group")})
    fitting = np.isin(truth.units, np.concatenate([side[::2] for side in units]))
    threshold = best_threshold(*(evidence.scores[fitting & side] for side in sides))
    held_out = Truth(truth.positive[~fitting], truth.units[~fitting])
    return Scores({"accuracy": balanced_accuracy(evidence.scores[~fitting] > threshold, held_out)})


def balanced_accuracy(guesses: BoolArray, truth: Truth) -> Estimate:
    """The two groups' Wilson intervals, combined as Newcombe (1998) does for a difference."""
    rates = [share((guesses == truth.positive)[side], truth.units[side]) for side in (truth.positive, ~truth.positive)]
    values, lows, highs = np.array([(rate.value, rate.low, rate.high) for rate in rates], dtype=float).T
    value = values.mean()
    return Estimate(
        value=value, low=value - np.hypot(*(values - lows)) / 2, high=value + np.hypot(*(highs - values)) / 2
    )
