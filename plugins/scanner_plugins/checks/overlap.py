"""Records that are in both groups. Real data has duplicates, so only an excess counts."""

import numpy as np

from scanner import BoolArray, CheckContext, Difference, InputError, IntArray

MOST_DRAWS = 2000
ENOUGH_HITS = 10


def check(context: CheckContext) -> Difference:
    truth, leading = context.truth, context.records.fingerprints.copy().view(">u8")[::2].astype(np.uint64)
    _, copies, counts = np.unique(leading, return_inverse=True, return_counts=True)
    repeated = counts[copies] > 1
    kinds, units = np.unique(copies[repeated], return_inverse=True)[1], truth.units[repeated]
    totals, assignment = np.bincount(kinds), np.bincount(truth.units, truth.positive) > 0
    if context.records.modality == "text":  # Copies of a document are one unit, but may have been drawn one by one.
        apart = np.unique([truth.units, _copy_numbers(copies, truth.units)], axis=1, return_inverse=True)[1]
        units, assignment = apart[repeated], np.bincount(apart, truth.positive) > 0

    def shared(unit_is_positive: BoolArray) -> int:
        positives = np.bincount(kinds, unit_is_positive[units])
        return int(np.minimum(positives, totals - positives).sum())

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


def _copy_numbers(copies: IntArray, units: IntArray) -> IntArray:
    """For each record, how many copies of it come earlier in its unit."""
    pairs = units.astype(np.int64) * len(copies) + copies
    order = np.argsort(pairs, kind="stable")
    numbers: IntArray = np.empty_like(order)
    numbers[order] = np.arange(len(order)) - np.searchsorted(pairs[order], pairs[order])
    return numbers
