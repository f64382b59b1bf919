"""From a few dozen shadows' features to the probability of each value of a property."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from scanner import BoolArray, FloatArray, IntArray

PENALTIES = (0.1, 3, 30)
FAR_OUTSIDE = 0.5
"""As a share of the shadows' range."""


def probabilities(shadows: FloatArray, levels: IntArray, others: FloatArray, views: Sequence[IntArray]) -> FloatArray:
    """`levels` are the ranks of the shadows' values. Returns a row for each of `others`.

    A ridge regression on each view gives a score. They are averaged by how well each predicts a shadow that it was not
    fitted on, and those same predictions say how sure a score is.
    """
    mean, spread = shadows.mean(axis=0), shadows.std(axis=0)
    shadows, others = ((array - mean) / np.where(spread > 1e-12, spread, np.inf) for array in (shadows, others))
    fits = [ridge(shadows[:, view], levels, others[:, view], penalty) for view in views for penalty in PENALTIES]
    left_out, scores = (np.array(side) for side in zip(*fits, strict=True))
    errors = np.square(left_out - levels).mean(axis=1).clip(min=1e-12)
    weights = softmax(-len(levels) / 4 * np.log(errors))  # Half their likelihood's weight, as that is noisy too.
    left_out, scores = weights @ left_out, weights @ scores
    # Where there is nothing to learn, left-out predictions lean away from the truth. That must not pass for knowledge.
    slope = max(np.cov(left_out, levels)[0, 1] / levels.var(ddof=1), 1e-6)
    centres = levels.mean() + slope * (np.arange(levels.max() + 1) - levels.mean())
    variance = np.square(left_out - centres[levels]).mean() + 1e-4
    return np.asarray(softmax(-np.square(scores[:, None] - centres) / (2 * variance), axis=1))


def ridge(known: FloatArray, goals: IntArray, others: FloatArray, penalty: float) -> tuple[FloatArray, FloatArray]:
    """The prediction for each known row by a fit without it, and for the others. The columns must be centred."""
    solved = np.linalg.solve(known.T @ known + penalty * np.eye(known.shape[1]), known.T)
    weights, leverage = solved @ (goals - goals.mean()), np.einsum("ij,ji->i", known, solved) + 1 / len(goals)
    return goals - (goals - goals.mean() - known @ weights) / (1 - leverage), goals.mean() + others @ weights


def far_outside(shadows: FloatArray, others: FloatArray) -> BoolArray:
    low, high = shadows.min(axis=0), shadows.max(axis=0)
    reach = FAR_OUTSIDE * (high - low) * max(1, 32 / len(shadows)) + 1e-6
    return np.asarray(((others < low - reach) | (others > high + reach)).any(axis=1))
