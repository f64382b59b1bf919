"""Slices of the audited records, by class or by an attribute, for saying who is most exposed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..contract.arrays import Array, IntArray
from ..contract.errors import InputError, suggest
from ..contract.records import Records, shared_columns

FEWEST = 20
"""Records of each group in a slice. Fewer measure nothing, and a rare value would name a person in the report."""
MOST_VALUES = 200
MOST_BY_DEFAULT = 12
FEW_NUMBERS, FEW_WORDS = 5, 25
CLASS = "class"


@dataclass(frozen=True)
class Slicing:
    codes: IntArray
    """Each record's place in `names`, or -1."""
    names: list[str]

    def __getitem__(self, rows: IntArray) -> Slicing:
        return Slicing(self.codes[rows], self.names)


def slicings(groups: Sequence[Records], wanted: Sequence[str] | None) -> dict[str, Slicing]:
    """For the groups end to end. By default, by class and by the first attributes that hold words or a few numbers."""
    in_all = shared_columns(groups)
    shared = {name.casefold(): name for name in in_all}
    if unknown := [name for name in wanted or () if name.casefold() not in shared]:
        raise InputError(f'data.attributes: not every group has "{unknown[0]}". {suggest(unknown[0], shared.values())}')
    found = {}
    if groups[0].labels is not None:
        found[CLASS] = _common(np.concatenate([group.y for group in groups]), groups[0].classes)
    for key in [name.casefold() for name in wanted] if wanted is not None else list(shared):
        columns = in_all[shared[key]]
        if wanted is None and (len(found) > MOST_BY_DEFAULT or not _is_categorical(columns[0])):
            continue
        if len((slicing := _by_value(columns)).names) > 1:
            found[f"{shared[key]} (column)" if shared[key] == CLASS else shared[key]] = slicing
    return found


def _is_categorical(column: Array) -> bool:
    """A column of many words may hold people's names."""
    return len(set(map(str, column[:2000].tolist()))) <= (FEW_WORDS if column.dtype.kind in "OUS" else FEW_NUMBERS)


def _by_value(columns: Sequence[Array]) -> Slicing:
    if all(column.dtype.kind in "iuf" for column in columns):
        values = np.concatenate(columns).astype(float)
        known = ~np.isnan(values)
        levels = np.unique(values[known])
        names = [f"{level:g}" for level in levels[:FEW_NUMBERS]]
        if len(levels) > FEW_NUMBERS:  # Quarters, at rounded cuts so that no cut is one record's value.
            levels = np.unique([float(f"{cut:.3g}") for cut in np.quantile(values[known], [0.25, 0.5, 0.75])])
            between = [f"over {low:g}, up to {high:g}" for low, high in pairwise(levels)]
            names = [f"up to {levels[0]:g}", *between, f"over {levels[-1]:g}"]
        return _common(np.where(known, np.searchsorted(levels, values), -1), names)
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(str(cell).strip(), len(places)) for column in columns for cell in column])
    names = sorted(places)
    return _common(np.argsort([places[name] for name in names])[codes], [name or "(empty)" for name in names])


def _common(codes: IntArray, names: Sequence[str]) -> Slicing:
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    largest = np.argsort(-counts, kind="stable")[:MOST_VALUES]
    kept = np.sort(largest[counts[largest] >= 2 * FEWEST])
    places = np.full(len(names) + 1, -1, np.int16)
    places[kept] = np.arange(len(kept))
    return Slicing(places[codes], [names[index] for index in kept.tolist()])
