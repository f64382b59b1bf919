"""The likelihood ratio attack (Carlini et al., 2022)."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from scanner import BoolArray, Evidence, FloatArray, IntArray, ProbeContext, References

from . import ReferenceOptions
from .rehearsal import tuned_scores

LEAST_VARIANCE = 1e-12
MOST_BINS, FEWEST_IN_A_BIN = 12, 50


class Settings(NamedTuple):
    floor: float
    """Added to both odds. A forest's probabilities are often exactly 0 or 1, and would swamp all the others."""
    pooling: float
    """How many references the variance of similar records is worth, beside a record's own."""


CHOICES = [Settings(*pair) for pair in product((1e-3, 1e-9, 0.03, 0.3), (8, 1e6))]


class Side(NamedTuple):
    """For each record, over the references that saw it, or over those that did not."""

    counts: IntArray
    means: FloatArray
    variances: FloatArray

    @classmethod
    def of(cls, values: FloatArray, chosen: BoolArray) -> Side:
        chosen = chosen | ~chosen.any(axis=0)  # With none, all stand in, and the record shows no gap.
        counts = chosen.sum(axis=0)
        means = (values * chosen).sum(axis=0) / counts
        return cls(counts, means, ((values - means) ** 2 * chosen).sum(axis=0) / (counts - 1).clip(min=1))

    def steadied(self, level: FloatArray, pooling: float) -> FloatArray:
        """The variances, drawn towards those of records at a similar level."""
        weights = (self.counts - 1) / (self.counts - 1 + pooling)
        return np.asarray(weights * self.variances + (1 - weights) * trend(level, self.variances))


def probe(context: ProbeContext, options: ReferenceOptions) -> Iterator[Evidence]:
    if options.online:
        yield Evidence(tuned_scores(context, online, CHOICES), "online", calibrated=True)
    yield Evidence(tuned_scores(context, offline, CHOICES), "offline", calibrated=True)


def online(losses: FloatArray, references: References, settings: Settings) -> FloatArray:
    """The log likelihood ratio of two Gaussians with one variance.

    Where a model remembers little, the gap between their means is mostly noise. So each record's gap is drawn
    towards that of similar records, by as much as the noise explains (empirical Bayes).
    """
    theirs = log_odds(references.losses, settings.floor)
    sides = inside, outside = Side.of(theirs, references.seen), Side.of(theirs, ~references.seen)
    middle, gap = (inside.means + outside.means) / 2, inside.means - outside.means
    lead: FloatArray = log_odds(losses, settings.floor) - middle
    if len(theirs) == 2:  # One pair shows no variance, and its gap is all noise.
        return lead
    variances = [side.steadied(middle, settings.pooling) + LEAST_VARIANCE for side in sides]
    noise = variances[0] / inside.counts + variances[1] / outside.counts
    usual = trend(middle, gap)
    real = trend(middle, (gap - usual) ** 2 - sum(side.variances / side.counts for side in sides)).clip(min=0)
    gap = (usual + (gap - usual) * real / (real + noise)).clip(min=0)
    return np.asarray(lead * gap / np.mean(variances, axis=0))


def offline(losses: FloatArray, references: References, settings: Settings) -> FloatArray:
    """How many standard deviations the target lies above the references that never saw the record."""
    outside = Side.of(log_odds(references.losses, settings.floor), ~references.seen)
    variance = outside.steadied(outside.means, settings.pooling) if outside.counts.max() > 1 else 1
    surprise: FloatArray = (log_odds(losses, settings.floor) - outside.means) / np.sqrt(variance + LEAST_VARIANCE)
    return surprise


def log_odds(losses: FloatArray, floor: float) -> FloatArray:
    """For a cross-entropy, the logit of the label's probability, which is close to Gaussian among models."""
    odds: FloatArray = np.log((np.exp(-losses) + floor) / (floor - np.expm1(-losses)))
    return odds


def trend(level: FloatArray, values: FloatArray) -> FloatArray:
    """The mean of `values` among records of about the same `level`."""
    bins = np.array_split(np.argsort(level, kind="stable"), min(MOST_BINS, max(1, len(level) // FEWEST_IN_A_BIN)))
    return np.asarray(np.interp(level, [level[rows].mean() for rows in bins], [values[rows].mean() for rows in bins]))
