"""The whole ranking: its AUC, its ROC curve and its histograms."""

import numpy as np

from scanner import Evidence, FloatArray, Scores, Truth
from scanner.toolkit.intervals import auc

ROC_POINTS = 120
BINS = 30


def score(evidence: Evidence, truth: Truth) -> Scores:
    positives, negatives = np.sort(evidence.scores[truth.positive]), np.sort(evidence.scores[~truth.positive])
    plots = {"roc": roc(positives, negatives), "histogram": histogram(positives, negatives)}
    return Scores({"auc": auc(evidence.scores, truth)}, plots)


def roc(positives: FloatArray, negatives: FloatArray) -> dict[str, list[float]]:
    """True points of the curve, from sorted scores, thinned evenly on a log axis."""
    places = np.unique(np.geomspace(1, len(negatives), ROC_POINTS).round().astype(int))
    cuts = np.unique(negatives[-places])[::-1]

    def rates(scores: FloatArray) -> list[float]:
        above, from_cut = (1 - np.searchsorted(scores, cuts, side=side) / len(scores) for side in ("right", "left"))
        return [0.0, *np.column_stack([above, from_cut]).ravel().round(7).tolist(), 1.0]

    return {"fpr": rates(negatives), "tpr": rates(positives)}


def histogram(positives: FloatArray, negatives: FloatArray) -> dict[str, list[float]]:
    """Shares of each group. The outer bins also hold the outliers beyond them."""
    low, lower, upper, high = np.quantile(np.concatenate([positives, negatives]), [0.005, 0.05, 0.95, 0.995])
    if reach := (upper - lower) / 2:
        low, high = max(low, lower - reach), min(high, upper + reach)
    margin = 0 if high - low > 1e-9 * max(1, abs(high)) else max(0.5, abs(high) / 100)
    edges = np.linspace(low - margin, high + margin, BINS + 1)
    shares = {
        name: (np.histogram(scores.clip(edges[0], edges[-1]), edges)[0] / len(scores)).round(7).tolist()
        for name, scores in (("tested", positives), ("non_members", negatives))
    }
    return {"edges": edges.tolist(), **shares}
