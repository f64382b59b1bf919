"""Each split makes three parts. The members are then drawn from the training part."""

import numpy as np
from scipy.cluster import hierarchy

from scanner import InputError, IntArray, Records, suggest
from scanner.toolkit.tables import find_column

from . import ClusteredOptions, ColumnOptions, SplitOptions

PARTS = ("training", "population", "non_members")
SMALLEST_THIRD, LARGEST_THIRD = 0.30, 0.35
MOST_CLUSTERED = 20_000
"""Clustering holds every pair's distance: 1.6 GB at this size."""


def at_random(records: Records, options: SplitOptions, seed: int) -> dict[str, IntArray]:
    units = records.unit_ids
    parts = np.random.default_rng([seed, 0]).permutation(units.max() + 1)[units] % 3
    return _groups(records, parts, options, seed)


def by_clusters(records: Records, options: ClusteredOptions, seed: int) -> dict[str, IntArray]:
    """Runs of whole clusters along the dendrogram. Each cut is the deepest that leaves 30% to 35% in its part."""
    if records.modality in ("images", "text") or records.units is not None or not 20 <= len(records) <= MOST_CLUSTERED:
        raise InputError(f"clustering takes 20 to {MOST_CLUSTERED:,} records of numbers, with no data.unit.")
    arrays = [array for array in (records.keys, records.inputs) if array is not None]
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError('clustering needs a number in every cell. Fill the empty ones, or set kind = "random".')
    points = np.hstack([_min_max(array).reshape(len(records), -1) for array in arrays])
    tree = hierarchy.linkage(points, options.linkage)
    leaves = hierarchy.leaves_list(tree)
    # The height at which each leaf is first joined to the one before it.
    first = np.append(np.argsort(leaves), np.zeros(len(tree), dtype=int))
    depth = np.zeros(len(records))
    for merge, (left, right, height, _) in enumerate(tree):
        first[len(records) + merge], depth[first[int(right)]] = first[int(left)], height
    parts, start = np.zeros(len(records), dtype=int), 0
    for _ in range(2):
        low, high = (start + round(share * len(records)) for share in (SMALLEST_THIRD, LARGEST_THIRD))
        start = low + int(depth[low : high + 1].argmax())
        parts[leaves[start:]] += 1
    return _groups(records, parts, options, seed)


def by_column(records: Records, options: ColumnOptions, seed: int) -> dict[str, IntArray]:
    cells = records.attributes[find_column(records.attributes, options.column)]
    names = np.strings.lower(np.strings.strip(cells.astype(str)))
    if others := set(names.tolist()) - set(PARTS):
        raise InputError(f'column "{options.column}" holds "{min(others)}". {suggest(min(others), PARTS)}')
    return _groups(records, (names[:, None] == PARTS).argmax(axis=1), options, seed)


def _min_max(array: np.ndarray) -> np.ndarray:
    others = tuple(range(array.ndim - 1))
    span = np.ptp(array, axis=others)
    return np.asarray((array - array.min(axis=others)) / np.where(span > 0, span, 1))


def _groups(records: Records, parts: IntArray, options: SplitOptions, seed: int) -> dict[str, IntArray]:
    groups: dict[str, IntArray] = {name: np.flatnonzero(parts == number) for number, name in enumerate(PARTS)}
    units = records.unit_ids[groups["training"]]
    candidates = np.random.default_rng([seed, 1]).permutation(np.unique(units))
    audited = np.isin(units, candidates[: round(options.audited * len(candidates))])
    groups["members"] = groups["training"][audited]
    if options.innocent:
        groups["training"] = groups["training"][~audited]
    if empty := [name for name, rows in groups.items() if not len(rows)]:
        raise InputError(f"it leaves no records for {empty[0]}. Give more records, or change `audited`.")
    return groups
