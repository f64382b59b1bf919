"""Cutting scores into yes and no."""

import numpy as np

from scanner import FloatArray


def best_threshold(members: FloatArray, non_members: FloatArray) -> float:
    """The t for which "score > t means member" has the highest balanced accuracy. It never splits a tie."""
    values = np.unique(np.concatenate([members, non_members]))
    missed = np.searchsorted(np.sort(members), values, side="right") / len(members)
    cleared = np.searchsorted(np.sort(non_members), values, side="right") / len(non_members)
    best = int(np.argmax(cleared - missed))
    return float(values[best : best + 2].mean())
