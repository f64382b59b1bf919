"""How well the target does its own task."""

import numpy as np

from scanner import Answers, BoolArray, Estimate, FloatArray, Losses, Scores, Truth
from scanner.toolkit.intervals import Z, share, variance_of_mean


def score(answers: Answers | Losses, truth: Truth) -> Scores:
    sides = {"utility": ~truth.positive} | ({"utility_on_tested": truth.positive} if truth.positive.any() else {})
    if isinstance(answers, Losses):
        # By the share of records on which it wins, as one wild error can outweigh all the others in a mean.
        wins = np.sign(answers.constant_losses - answers.losses)
        metrics = {name: variance_explained(answers, truth, side) for name, side in sides.items()}
        return Scores(
            metrics | {"gain_over_constant": _mean(wins, truth)} | overfitting_gap(metrics),
            facts={"utility_of_constant": 0},
        )
    correct = answers.predictions == answers.labels
    metrics = {name: share(correct[side], truth.units[side]) for name, side in sides.items()}
    metrics["gain_over_constant"] = gain_over_constant(answers, truth)
    constant = np.bincount(answers.labels[~truth.positive]).max() / (~truth.positive).sum()
    return Scores(metrics | overfitting_gap(metrics), facts={"utility_of_constant": float(constant)})


def overfitting_gap(metrics: dict[str, Estimate]) -> dict[str, Estimate]:
    """The utility on the tested group less that on the non-members, with Newcombe's (1998) interval."""
    pair = [metrics.get(name, Estimate()) for name in ("utility_on_tested", "utility")]
    seen, unseen = np.array([(one.value, one.low, one.high) for one in pair], dtype=float)
    if np.isnan([seen, unseen]).any():
        return {}
    value = seen[0] - unseen[0]
    below, above = (np.hypot(seen[0] - seen[side], unseen[0] - unseen[-side]) for side in (1, 2))
    return {"overfitting_gap": Estimate(value=value, low=value - below, high=value + above)}


def gain_over_constant(answers: Answers, truth: Truth) -> Estimate:
    """The surest gain, on both groups, over the best constant answer: in accuracy, balanced accuracy or Brier score.

    Where one class is rare, a sound model may be no more accurate than always answering with the other.
    """
    labels, correct = answers.labels, (answers.predictions == answers.labels).astype(float)
    shares = np.bincount(labels) / len(labels)
    classes = np.count_nonzero(shares)
    gains = [correct - (labels == shares.argmax()), (correct - 1 / classes) / (classes * shares[labels])]
    if answers.brier_scores is not None:
        gains.append((1 - 2 * shares[labels] + shares @ shares - answers.brier_scores) / 2)
    return max((_mean(each, truth) for each in gains), key=lambda gain: gain.low or 0)


def variance_explained(answers: Losses, truth: Truth, side: BoolArray) -> Estimate:
    """R squared, with the interval of a ratio by the delta method."""
    losses, constant = answers.losses[side], answers.constant_losses[side]
    if not constant.any() or len(np.unique(truth.units[side])) < 2:
        return Estimate(note="needs at least 2 units that vary")
    ratio = losses.mean() / constant.mean()
    margin = Z * np.sqrt(variance_of_mean(losses - ratio * constant, truth.units[side])) / constant.mean()
    return Estimate(value=1 - ratio, low=1 - ratio - margin, high=min(1, 1 - ratio + margin))


def _mean(gains: FloatArray, truth: Truth) -> Estimate:
    value, margin = gains.mean(), Z * np.sqrt(variance_of_mean(gains, truth.units))
    return Estimate(value=value, low=max(-1, value - margin), high=min(1, value + margin))
