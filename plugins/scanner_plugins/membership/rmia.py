"""The robust membership inference attack (Zarifzadeh et al., 2024)."""

import functools
from itertools import product
from typing import NamedTuple

import numpy as np

from scanner import BoolArray, Evidence, FloatArray, ProbeContext, References

from . import ReferenceOptions
from .rehearsal import tuned_scores

FLOOR = 1e-12


class Settings(NamedTuple):
    temperature: float
    """The label's probability is taken as exp(-loss / temperature)."""
    slope: float
    """The paper's a. Offline, a model that had seen the record is taken to give a * p + 1 - a."""


TEMPERATURES = (1, 0.3, 3)
SLOPES = (0.3, 0.6, 0.9)


def probe(context: ProbeContext, options: ReferenceOptions) -> Evidence:
    choices = [Settings(*pair) for pair in product(TEMPERATURES, SLOPES[:1] if options.online else SLOPES)]
    scores = tuned_scores(context, functools.partial(attack, online=options.online), choices)
    return Evidence(scores, "online" if options.online else "offline", calibrated=True)


def attack(losses: FloatArray, references: References, settings: Settings, *, online: bool) -> FloatArray:
    """The logarithm of Pr(x | target) / Pr(x).

    The paper's score is the share of population records z whose ratio this one beats. That only rises with the ratio,
    so the ranking is the same with no population, and without the ties that a finite one makes at the top.
    """
    observed, theirs = (np.exp(-array / settings.temperature) for array in (losses, references.losses))
    unseen = _mean(theirs, ~references.seen, theirs.mean(axis=0))
    supposed = settings.slope * unseen + 1 - settings.slope
    seen = _mean(theirs, references.seen, supposed) if online else supposed
    ratio: FloatArray = np.log(observed + FLOOR) - np.log((seen + unseen) / 2 + FLOOR)
    return ratio


def _mean(values: FloatArray, chosen: BoolArray, otherwise: FloatArray) -> FloatArray:
    counts = chosen.sum(axis=0)
    return np.where(counts > 0, (values * chosen).sum(axis=0) / counts.clip(min=1), otherwise)
