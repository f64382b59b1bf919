"""Members and non-members of a given size, as in the visual-prompt paper."""

import numpy as np

from scanner import InputError, IntArray, Records

from . import SampleOptions

PARTS = 4
"""A shadow needs as many members and non-members again."""


def draw(records: Records, options: SampleOptions, seed: int) -> dict[str, IntArray]:
    """Each group takes whole units until it has `size` records."""
    if len(records) < PARTS * options.size:
        raise InputError(
            f"a size of {options.size:,} takes {PARTS * options.size:,} records with the shadow's, "
            f"and there are {len(records):,}. Lower it, or give more records."
        )
    units = records.unit_ids
    sizes = np.bincount(units)
    left, groups = np.random.default_rng(seed).permutation(len(sizes)), {}
    for name in ("members", "non_members"):
        taken, left = np.split(left, [np.searchsorted(np.cumsum(sizes[left]), options.size) + 1])
        groups[name] = np.flatnonzero(np.isin(units, taken))
    if not len(left):
        raise InputError(f"the records' {len(sizes):,} units leave none for the population. Give more of them.")
    return groups | {"population": np.flatnonzero(np.isin(units, left))}
