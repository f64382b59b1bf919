"""One trait at a time. It uses every record, and it can name the shift."""

import numpy as np
from scipy import stats

from scanner import CheckContext, Difference, FloatArray, permutation_p_value

from .features import features_of
from .group_map import FEWEST_MAPPED, group_map

TESTED_EXACTLY = 3


def check(context: CheckContext) -> Difference:
    records, truth = context.records, context.truth
    traits = {} if records.modality == "outputs" else dict(features_of(records).traits)
    if records.responses is not None:
        traits["the label"] = records.responses
    if records.labels is not None:
        traits |= {f'the share of class "{records.classes[c]}"': records.labels == c for c in np.unique(records.labels)}
    traits = {name: values for name, values in traits.items() if values.min() < values.max()}
    if not traits:
        return Difference(1.0, "Every record has the same traits.")

    def gap(values: FloatArray) -> float:
        ranks = _ranks(values)
        return float((ranks[truth.positive].mean() - ranks[~truth.positive].mean()) / ranks.std())

    gaps = {name: gap(values) for name, values in traits.items()}
    widest = sorted(gaps, key=lambda name: -abs(gaps[name]))[:TESTED_EXACTLY]
    p_value, name = min((permutation_p_value(np.sign(gaps[n]) * _ranks(traits[n]), truth), n) for n in widest)
    detail = f"The widest gap is in {name}, which is {'lower' if gaps[name] > 0 else 'higher'} among the non-members."
    plots = {"map": group_map(context)} if records.modality == "values" and len(records) >= FEWEST_MAPPED else {}
    return Difference(min(1.0, 2 * len(traits) * p_value), detail, plots=plots)


def _ranks(values: FloatArray) -> FloatArray:
    """Yes and no are their own ranks."""
    return values.astype(float) if values.dtype == bool else stats.rankdata(values)
