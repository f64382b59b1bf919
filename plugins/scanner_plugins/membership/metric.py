"""The metric attacks, with thresholds learnt on a shadow model."""

from collections.abc import Callable, Iterator

import numpy as np

from scanner import Evidence, FloatArray, InputError, IntArray, ProbeContext
from scanner.toolkit.thresholds import best_threshold

from . import Metric, MetricOptions, signals

SCORES: dict[Metric, Callable[[FloatArray, IntArray], FloatArray]] = {
    "correctness": signals.correctness,
    "confidence": signals.confidence,
    "entropy": lambda log_p, labels: signals.smallness(signals.entropy(log_p)),
    "modified_entropy": lambda log_p, labels: signals.smallness(signals.modified_entropy(log_p, labels)),
}


def probe(context: ProbeContext, options: MetricOptions) -> Iterator[Evidence]:
    (shadow,) = context.siblings(1)
    same_classes = shadow.model.classes == context.target.classes
    if options.thresholds == "per-class" and not same_classes:
        raise InputError('probes.membership.metric: the shadow has other classes, so use thresholds = "global".')
    answers = context.target.predict(context.records)
    inside, outside = shadow.model.predict(shadow.members), shadow.model.predict(shadow.non_members)
    for metric in dict.fromkeys(options.metrics):
        scores = SCORES[metric](answers, context.records.y)
        members, non_members = SCORES[metric](inside, shadow.members.y), SCORES[metric](outside, shadow.non_members.y)
        thresholds: FloatArray | float
        if metric == "correctness":
            thresholds = 0.5
        elif options.thresholds == "global" or not same_classes:
            thresholds = best_threshold(members, non_members)
        else:
            per_class = class_thresholds(members, shadow.members.y, non_members, shadow.non_members.y, answers.shape[1])
            thresholds = per_class[context.records.y]
        yield Evidence(scores, variant=metric, guesses=scores > thresholds)


def class_thresholds(
    members: FloatArray, member_labels: IntArray, non_members: FloatArray, non_member_labels: IntArray, classes: int
) -> FloatArray:
    """One threshold per class. A class that either side of the shadow lacks gets the global one."""
    thresholds = np.full(classes, best_threshold(members, non_members))
    for label in np.intersect1d(member_labels, non_member_labels):
        thresholds[label] = best_threshold(members[member_labels == label], non_members[non_member_labels == label])
    return thresholds
