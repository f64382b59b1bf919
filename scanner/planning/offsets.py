"""Finds where a series was cut for training. A model that knows one cut by heart may not know the next row's.

Every offset covers the same rows of a unit, so the unit's mean loss over all of them says how hard it is. Training
leaves a dip below that mean at one offset.
"""

import logging
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..contract.arrays import Array, BoolArray, FloatArray, IntArray
from ..contract.capabilities import Loss
from ..contract.contexts import Truth
from ..contract.records import Records, concatenate
from ..contract.significance import permutation_p_value
from ..inputs.groups import Audit, Group

log = logging.getLogger("scanner")


@dataclass(frozen=True)
class Cut:
    groups: dict[Group, Records]
    tried: int
    """The choice looks at the groups, so p-values must allow for this many."""
    note: str
    reversed_p_value: float
    """For "the non-members dip no more than the tested group", at any offset."""


@dataclass(frozen=True)
class Windows:
    """One group's windows at every offset, end to end."""

    offsets: IntArray
    units: IntArray
    places: IntArray
    """Each window's place among those of its unit and offset."""
    log_losses: FloatArray
    shape: tuple[int, int]

    def table(self, weights: Array) -> FloatArray:
        """Sums, by unit and offset."""
        cells = self.units * self.shape[1] + self.offsets
        return np.bincount(cells, weights, self.shape[0] * self.shape[1]).reshape(self.shape).astype(float)

    @property
    def unit_sizes(self) -> FloatArray:
        """The windows that each unit has at every offset."""
        return np.asarray(self.table(np.ones(len(self.units))).min(axis=1))

    def dips(self, used: BoolArray) -> np.ma.MaskedArray:
        dips: np.ma.MaskedArray = (np.ma.array(self.table(self.log_losses * used)) / self.table(used)).anom(axis=1)
        return dips


def windows_to_try(audit: Audit) -> int:
    return sum(len(_cut(group, offset)) for group in audit.sources.values() for offset in range(max(_offsets(audit))))


def find_cut(audit: Audit, target: Loss) -> Cut:
    """The cut at which the tested group dips furthest below the non-members."""
    count, tested = max(_offsets(audit)), audit.membership.tested
    log.info("Trying the series at %d offsets.", count)
    windows = _ask(audit, target, count)
    dips = {group: own.dips(own.places >= 0) for group, own in windows.items()}
    cuts = [{group: own.offsets == offset for group, own in windows.items()} for offset in range(count)]
    depths = {group: list(dip.mean(axis=0).filled(np.nan)) for group, dip in dips.items()}
    # One more cut, for whoever started afresh after each gap, or dropped rows: each unit's own best offset.
    # A short unit would find a deeper dip by luck, so every unit chooses from the same number of windows.
    size = int(min(np.median(own.unit_sizes) for own in windows.values()))
    if size and Group.NON_MEMBERS in windows and len(_offsets(audit)) == 1:
        cuts.append({})
        for group, own in windows.items():
            used = (own.places < size) & (own.unit_sizes[own.units] >= size)
            dip = own.dips(used)
            cuts[-1][group] = used & (own.offsets == dip.filled(np.inf).argmin(axis=1)[own.units])
            depths[group].append(dip.min(axis=1).mean())
    gaps = np.subtract(depths.get(Group.NON_MEMBERS, 0), depths[tested])
    lacking = np.isnan(list(depths.values())).any(axis=0)  # Some group has no window there.
    best = int(np.where(lacking, -np.inf, gaps).argmax())

    groups = {}
    for group, records in audit.sources.items():
        chosen, offsets = cuts[best][group], windows[group].offsets
        parts = [_cut(records, int(offset))[chosen[offsets == offset]] for offset in np.unique(offsets[chosen])]
        groups[group] = concatenate(parts)
    where = "each unit's own best offset" if best == count else f"offset {best}"
    note = f"The series was tried at all {count} offsets. The figures are for {where}, and the p-values allow for all."
    reversed_p = _reversed(dips[tested], dips[Group.NON_MEMBERS]) if Group.NON_MEMBERS in dips else 1.0
    return Cut(groups, len(cuts), note, reversed_p)


def _reversed(tested: np.ma.MaskedArray, non_members: np.ma.MaskedArray) -> float:
    ranks = stats.rankdata(-np.concatenate([tested.filled(0), non_members.filled(0)]), axis=0)
    truth = Truth(np.arange(len(ranks)) >= len(tested), np.arange(len(ranks)))
    return int(ranks.shape[1]) * permutation_p_value(ranks[:, ranks[truth.positive].sum(axis=0).argmax()], truth)


def _offsets(audit: Audit) -> set[int]:
    return {records.series.offsets if records.series else 1 for records in audit.sources.values()}


def _cut(records: Records, offset: int) -> Records:
    return records.series.cut(offset % records.series.offsets) if records.series else records


def _ask(audit: Audit, target: Loss, count: int) -> dict[Group, Windows]:
    found: dict[Group, list[tuple[Array, ...]]] = {group: [] for group in audit.sources}
    for offset in range(count):
        cuts = [_cut(records, offset) for records in audit.sources.values()]
        pooled = concatenate(cuts).but(units=None, rows=None)
        order, losses = pooled.content_order(), np.empty(len(pooled))  # The order must not tell the target the groups.
        if len(pooled):
            losses[order] = np.log(target.loss(pooled[order]).clip(min=1e-30))
        ends = np.cumsum([len(cut) for cut in cuts])
        for group, cut, own in zip(audit.sources, cuts, np.split(losses, ends[:-1]), strict=True):
            places = stats.rankdata(cut.unit_ids, "ordinal") - stats.rankdata(cut.unit_ids, "min")
            found[group].append(
                (np.full(len(cut), offset), cut.unit_ids if cut.units is None else cut.units, places, own)
            )
    windows = {}
    for group, parts in found.items():
        offsets, names, places, log_losses = map(np.concatenate, zip(*parts, strict=True))
        distinct, units = np.unique(names, return_inverse=True)
        windows[group] = Windows(offsets, units, places.astype(int), log_losses, (len(distinct), count))
    return windows
