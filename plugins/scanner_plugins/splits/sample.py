"""Four equal parts, as in the visual-prompt paper: members, non-members, and the same again for a shadow."""

import numpy as np

from scanner import InputError, IntArray, Records

from . import SampleOptions

PARTS = {"members": 1, "non_members": 1, "population": 2}


def draw(records: Records, options: SampleOptions, seed: int) -> dict[str, IntArray]:
    """Each group takes whole units until it has enough records."""
    units = records.unit_ids
    sizes = np.bincount(units)
    left = np.random.default_rng(seed).permutation(len(sizes))
    groups: dict[str, IntArray] = {}
    for name, parts in PARTS.items():
        if sizes[left].sum() < parts * options.size:
            raise InputError(
                f"a size of {options.size:,} takes at least {sum(PARTS.values()) * options.size:,} records with the "
                f"shadow's, in whole units, and there are {len(records):,}. Lower it, or give more records."
            )
        taken, left = np.split(left, [np.searchsorted(np.cumsum(sizes[left]), parts * options.size) + 1])
        groups[name] = np.flatnonzero(np.isin(units, taken))
    return groups
