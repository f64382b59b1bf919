"""Membership scores that allow for how hard a text is, with no model to train."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from scanner import Evidence, FloatArray, Options, ProbeContext

LOWEST_SHARE = 0.2
"""Min-K%++'s K, as in its paper."""


def reference(context: ProbeContext, options: Options) -> Evidence:
    own, public = (np.asarray(model.loss(context.records)) for model in (context.target, context.target.reference))
    if np.allclose(own, public, rtol=1e-5):  # Every score would be zero, whatever the target had learnt.
        context.note("The reference is the target itself, so membership.reference went by the target's loss alone.")
        return Evidence(-own, "loss alone")
    return Evidence(public - own, calibrated=True)


def text(context: ProbeContext, options: Options) -> Iterator[Evidence]:
    scored, texts = context.target.tokens(context.records), context.records.inputs
    yield Evidence(np.array([min_k(own.standard_scores) for own in scored]), "min-k++")
    ratios = [zlib_ratio(own.log_probabilities, passage) for own, passage in zip(scored, texts, strict=True)]
    yield Evidence(-np.array(ratios), "zlib")


def min_k(standard_scores: FloatArray) -> float:
    """The mean over a text's most surprising tokens. One that was trained on has few outliers."""
    return float(np.sort(standard_scores)[: math.ceil(LOWEST_SHARE * len(standard_scores))].mean())


def zlib_ratio(log_probabilities: FloatArray, passage: str) -> float:
    """The bits that the model needs for a text, over those that zlib needs.

    Both are totals. The usual mean loss over zlib's total mostly ranks texts by their length.
    """
    return float(-log_probabilities.sum() / math.log(2) / (8 * len(zlib.compress(passage.encode()))))
