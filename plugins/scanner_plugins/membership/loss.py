"""The loss attack."""

import numpy as np

from scanner import Evidence, Options, ProbeContext

from .signals import smallness


def probe(context: ProbeContext, options: Options) -> Evidence:
    losses = np.asarray(context.target.loss(context.records), dtype=np.float64)
    return Evidence(-losses if (losses < 0).any() else smallness(losses))  # A density's loss can be negative.
