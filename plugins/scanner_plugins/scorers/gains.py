"""The CAP paper's measures of a ranking. Records that tie share their places evenly."""

import numpy as np

from scanner import Array, BoolArray, Estimate, Evidence, FloatArray, Scores, Truth
from scanner.toolkit.intervals import auc, effective_count, wilson

KS = (5, 10, 50, 100)
POINTS = 60


def precision(evidence: Evidence, truth: Truth) -> Scores:
    metrics = {}
    top = np.flatnonzero(evidence.scores >= np.sort(evidence.scores)[-KS[-1] :][0])
    order = top[np.argsort(-evidence.scores[top], kind="stable")]
    ks = np.array([k for k in KS if k <= len(order)])
    for k, found in zip(ks, found_among_first(ks, evidence.scores[top], truth.positive[top]), strict=True):
        count = effective_count(truth.positive[order[:k]].astype(float), truth.units[order[:k]])
        metrics[f"precision_at_{k}"] = wilson(found / k, count)
    return Scores(metrics)


def gain(evidence: Evidence, truth: Truth) -> Scores:
    """The area is s / 2 + (1 - s) AUC, where s is the positives' share, so it takes its interval from the AUC's."""
    share, area = float(truth.positive.mean()), auc(evidence.scores, truth)
    value, low, high = (share / 2 + (1 - share) * np.array([area.value, area.low, area.high])) / (1 - share / 2)
    examined = np.linspace(0, 1, POINTS + 1)
    found = found_among_first(examined * len(truth.positive), evidence.scores, truth.positive) / truth.positive.sum()
    curve = {"examined": examined.round(4).tolist(), "found": found.round(4).tolist()}
    return Scores({"auc_gain": Estimate(value=value, low=low, high=high)}, {"gains": curve})


def found_among_first(counts: Array, scores: FloatArray, positive: BoolArray) -> FloatArray:
    _, ties, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    ends, found = (np.append(0, np.cumsum(each)) for each in (sizes, np.bincount(ties, positive)))
    return np.asarray(np.interp(counts, ends, found))
