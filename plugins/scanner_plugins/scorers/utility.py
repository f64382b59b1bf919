"""How well the target does its own task."""

import numpy as np

from scanner import Answers, Estimate, Scores, Truth
from scanner.toolkit.intervals import Z, share, variance_of_mean


def score(answers: Answers, truth: Truth) -> Scores:
    correct = answers.predictions == answers.labels
    metrics = {
        "utility": share(correct[~truth.positive], truth.units[~truth.positive]),
        "utility_on_tested": share(correct[truth.positive], truth.units[truth.positive]),
        "gain_over_constant": gain_over_constant(answers, truth),
    }
    return Scores(metrics)


def gain_over_constant(answers: Answers, truth: Truth) -> Estimate:
    """Accuracy on both groups, less that of always answering with the most common class."""
    constant = np.bincount(answers.labels).argmax()
    gains = (answers.predictions == answers.labels).astype(float) - (answers.labels == constant)
    value, margin = gains.mean(), Z * np.sqrt(variance_of_mean(gains, truth.units))
    return Estimate(value=value, low=max(-1, value - margin), high=min(1, value + margin))
