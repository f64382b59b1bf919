"""Choosing an attack's settings on the references alone, each in turn playing the target."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

from scanner import FloatArray, ProbeContext, References

type Attack[T] = Callable[[FloatArray, References, T], FloatArray]
"""From the target's losses, the references and the settings, to a score for each record."""

FEWEST_REFERENCES = 6
MOST_PLAYED = 4
MOST_RECORDS = 2000
LARGEST_LOSS = 1e30


def tuned_scores[T](context: ProbeContext, attack: Attack[T], choices: Sequence[T]) -> FloatArray:
    """The first choice stands where the references are too few to rehearse."""
    references, count = context.references(), len(context.records)
    losses = np.asarray(context.target.loss(context.records), dtype=np.float64)
    lowest = min(0, losses.min(), references.losses.min())  # A density's loss can be negative.
    losses, theirs = ((array - lowest).clip(0, LARGEST_LOSS) for array in (losses, references.losses))
    best = choices[0]
    if len(theirs) >= FEWEST_REFERENCES:
        usable = np.flatnonzero(references.seen.any(axis=0))[:MOST_RECORDS]
        stage = References(theirs[:, usable], references.seen[:, usable])
        best = max(choices, key=lambda choice: _merit(attack, stage, choice))
    return attack(losses, References(theirs[:, :count], references.seen[:, :count]), best)


def _merit[T](attack: Attack[T], stage: References, choice: T) -> float:
    """The area under the ROC curve, plus that with the false alarms on a log axis, which is mostly about the top."""
    merit, pairs = 0.0, np.arange(len(stage.losses)) // 2
    for played in range(0, min(len(pairs), 2 * MOST_PLAYED), 2):
        others = pairs != pairs[played]  # Its twin saw just the records that it did not, and would give them away.
        scores = attack(stage.losses[played], References(stage.losses[others], stage.seen[others]), choice)
        members = stage.seen[played]
        ranks = stats.rankdata(-scores)
        false_alarms = (1 + ranks[members] - stats.rankdata(-scores[members])) / (1 + (~members).sum())
        merit -= false_alarms.mean() + np.log(false_alarms).mean() / np.log(2 + (~members).sum())
    return float(merit)
