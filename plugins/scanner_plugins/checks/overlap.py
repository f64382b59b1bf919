"""Records that are in both groups. Real data has duplicates, so only an excess counts."""

import numpy as np

from scanner import BoolArray, CheckContext, Difference, InputError

MOST_DRAWS = 2000
ENOUGH_HITS = 10


def check(context: CheckContext) -> Difference:
    truth, leading = context.truth, context.records.fingerprints.copy().view(">u8")[::2].astype(np.uint64)
    _, copies, counts = np.unique(leading, return_inverse=True, return_counts=True)
    repeated = counts[copies] > 1
    kinds, units = np.unique(copies[repeated], return_inverse=True)[1], truth.units[repeated]
    totals = np.bincount(kinds)

    def shared(unit_is_positive: BoolArray) -> int:
        positives = np.bincount(kinds, unit_is_positive[units])
        return int(np.minimum(positives, totals - positives).sum())

    assignment = np.bincount(truth.units, truth.positive) > 0
    observed = shared(assignment)
    if not observed:
        return Difference(1.0, "No record is in both groups.")
    generator, hits = np.random.default_rng(context.seed), 0
    drawn: list[int] = []
    while len(drawn) < MOST_DRAWS and hits < ENOUGH_HITS:  # Besag and Clifford's stopping rule.
        drawn.append(shared(generator.permutation(assignment)))
        hits += drawn[-1] >= observed
    p_value = hits / len(drawn) if hits == ENOUGH_HITS else (hits + 1) / (len(drawn) + 1)
    smaller = min(truth.positive.sum(), (~truth.positive).sum())
    mostly_the_same = observed > smaller / 2 and observed - np.mean(drawn) > smaller / 5 and not hits
    if mostly_the_same or 2 * observed == len(copies):
        raise InputError(
            f"data: the groups overlap: {observed:,} of the smaller one's {smaller:,} records are also in the other. "
            "The non-members must be records that the target was not trained on."
        )
    detail = f"{observed:,} records are in both groups, where a random regrouping gives about {np.mean(drawn):,.0f}."
    return Difference(p_value, detail)
