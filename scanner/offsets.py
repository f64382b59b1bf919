"""Finds where a series was cut for training. A model that knows one cut by heart may not know the next row's."""

import logging

import numpy as np

from .arrays import Array, FloatArray
from .capabilities import Loss
from .groups import Audit, Group
from .records import Records, concatenate

log = logging.getLogger("scanner")


def windows_to_try(audit: Audit) -> int:
    return sum(len(_cut(group, offset)) for group in audit.sources.values() for offset in range(_offsets(audit)))


def find_cut(audit: Audit, target: Loss) -> tuple[dict[Group, Records], int, str]:
    """The groups at the most telling cut, how many cuts were tried, and a note for the report.

    Every offset covers the same rows of a unit, so the unit's mean loss over all of them says how hard it is.
    Training leaves a dip below that mean at one offset. This looks at the groups, so p-values must allow for each cut.
    """
    offsets, tested = _offsets(audit), audit.membership.tested
    log.info("Trying the series at %d offsets.", offsets)
    names, dips = _dips(audit, target, offsets)
    # One more cut, for whoever started afresh after each gap, or dropped rows: each unit's own best offset.
    own = {group: dip.filled(np.inf).argmin(axis=1) for group, dip in dips.items()}
    means = {group: np.append(dip.mean(axis=0).filled(np.nan), dip.min(axis=1).mean()) for group, dip in dips.items()}
    gaps = means[Group.NON_MEMBERS] - means[tested] if Group.NON_MEMBERS in means else -means[tested][:-1]
    lacking = np.isnan(list(means.values())).any(axis=0)[: len(gaps)]  # Some group has no window at that offset.
    best = int(np.where(lacking, -np.inf, gaps).argmax())

    groups = {}
    for group, records in audit.sources.items():
        chosen = own[group] if best == offsets else np.full(len(names[group]), best)
        cuts = {int(offset): _cut(records, int(offset)) for offset in np.unique(chosen)}
        groups[group] = concatenate([cut[np.isin(_units(cut), names[group][chosen == o])] for o, cut in cuts.items()])
    where = "each unit's own best offset" if best == offsets else f"offset {best}"
    note = (
        f"The series was tried at all {offsets} offsets. The figures are for {where}, and the p-values allow for all."
    )
    return groups, offsets + 1, note


def _offsets(audit: Audit) -> int:
    return max(records.series.offsets if records.series else 1 for records in audit.sources.values())


def _cut(records: Records, offset: int) -> Records:
    return records.series.cut(offset % records.series.offsets) if records.series else records


def _units(records: Records) -> Array:
    return np.zeros(len(records), dtype=str) if records.units is None else records.units


def _dips(audit: Audit, target: Loss, offsets: int) -> tuple[dict[Group, Array], dict[Group, np.ma.MaskedArray]]:
    """For each group, its units' names, and their centred mean log loss at each offset."""
    units: dict[Group, list[Array]] = {group: [] for group in audit.sources}
    losses: dict[Group, list[FloatArray]] = {group: [] for group in audit.sources}
    for offset in range(offsets):
        cuts = [_cut(records, offset) for records in audit.sources.values()]
        pooled = concatenate(cuts).but(units=None, rows=None)
        order, loss = pooled.content_order(), np.empty(len(pooled))  # The order must not tell the target the groups.
        if len(pooled):
            loss[order] = np.log(target.loss(pooled[order]).clip(min=1e-30))
        ends = np.cumsum([len(cut) for cut in cuts])
        for group, cut, part in zip(audit.sources, cuts, np.split(loss, ends[:-1]), strict=True):
            units[group].append(_units(cut))
            losses[group].append(part)
    names, dips = {}, {}
    for group in audit.sources:
        names[group], codes = np.unique(np.concatenate(units[group]), return_inverse=True)
        cells = codes * offsets + np.repeat(np.arange(offsets), [len(part) for part in losses[group]])
        totals, counts = (
            np.bincount(cells, weights, len(names[group]) * offsets).reshape(-1, offsets)
            for weights in (np.concatenate(losses[group]), None)
        )
        dips[group] = (np.ma.array(totals) / counts).anom(axis=1)
    return names, dips
