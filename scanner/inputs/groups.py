"""The audited groups, pooled so that nothing about a record tells which group it came from."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..contract.arrays import Array, Arrays, IntArray
from ..contract.columns import NUMBERS, common_column, recoded
from ..contract.contexts import Truth
from ..contract.errors import InputError, Problems
from ..contract.hashing import derive_seed
from ..contract.labels import common_classes, numbers
from ..contract.records import Records, concatenate, shared_attributes
from ..contract.report import Input
from .reading import read_sources
from .recipe import Recipe
from .slices import Slicing, slicings


class Group(enum.IntEnum):
    MEMBERS = 0
    NON_MEMBERS = 1
    SUSPECTS = 2

    @property
    def key(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Membership:
    """The secret that probes never get."""

    groups: IntArray
    """Each record's `Group`."""
    rows: IntArray
    """Each record's place in its group's source: its row in a table of numbers, else counted from 0."""
    units: IntArray
    slices: dict[str, Slicing] = field(default_factory=dict)
    unit_names: Array | None = None
    """Not stored with a run."""

    def count(self, group: Group) -> int:
        return int((self.groups == group).sum())

    @property
    def tested(self) -> Group:
        """The group that the verdict is about."""
        return next(iter(self.compared), Group.MEMBERS)

    @property
    def compared(self) -> list[Group]:
        """The groups that are set against the non-members, the tested one first."""
        return [group for group in (Group.SUSPECTS, Group.MEMBERS) if self.count(group)]

    @classmethod
    def of_outsiders(cls, records: Records) -> Self:
        count = len(records)
        return cls(np.full(count, Group.NON_MEMBERS, np.int8), np.arange(count), records.unit_ids)

    def __getitem__(self, rows: IntArray) -> Self:
        slices = {name: slicing[rows] for name, slicing in self.slices.items()}
        return type(self)(self.groups[rows], self.rows[rows], renumbered(self.units[rows]), slices)

    def half(self, which: int, seed: int, *, by_name: bool) -> IntArray:
        """The rows of half 1 or 2. Each has whole units, and half of each group.

        `by_name` keeps each unit of a series in its half however that is cut, though the halves are then less even.
        """
        if by_name and self.unit_names is not None:
            return np.flatnonzero([derive_seed(seed, "half", str(name)) % 2 == which - 1 for name in self.unit_names])
        _, firsts = np.unique(self.units, return_index=True)
        order = np.random.default_rng(derive_seed(seed, "half")).permutation(len(firsts))
        order = order[np.argsort(self.groups[firsts][order], kind="stable")]
        return np.flatnonzero(np.isin(self.units, order[which - 1 :: 2]))

    def against_non_members(self, group: Group) -> tuple[IntArray, Truth]:
        """Which records to compare, and the truth about them."""
        rows = np.flatnonzero((self.groups == group) | (self.groups == Group.NON_MEMBERS))
        positive = self.groups[rows] == group
        # A unit with records on both sides counts once on each. Its halves resemble each other, which
        # only narrows the gap between the groups, so tests stay on the safe side.
        return rows, Truth(positive, renumbered(2 * self.units[rows] + positive))


@dataclass(frozen=True)
class Audit:
    records: Records
    """The groups, pooled. Where there are none, the population stands for them."""
    membership: Membership
    population: Records | None
    shadow_data: Records | None
    training: Records | None
    """In a study, all that the target learns from. Otherwise that is the members."""
    sources: dict[Group, Records]
    """The groups as they were read, for cutting a series anew."""
    inputs: dict[str, Input]
    notes: list[str]
    attributes: Callable[[], Arrays]
    """Of `records`, for defences. Probes get none."""

    def with_groups(self, groups: dict[Group, Records], seed: int) -> Self:
        records, membership, attributes = _pool(_harmonise_groups(groups), seed, None)
        return replace(self, records=records, membership=membership, attributes=attributes)

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        population = self.population and self.population.with_classes(classes)
        shadow_data = self.shadow_data
        if shadow_data and set(shadow_data.classes) <= set(self.records.classes):
            shadow_data = shadow_data.with_classes(self.records.classes).with_classes(classes)
        records, training = self.records.with_classes(classes), self.training and self.training.with_classes(classes)
        return replace(self, records=records, population=population, shadow_data=shadow_data, training=training)


def renumbered(units: IntArray) -> IntArray:
    """From 0, in the same order, with no number unused."""
    places: IntArray = np.cumsum(np.bincount(units) > 0) - 1
    return places[units]


def read_audit(recipe: Recipe, folder: Path, hints: Mapping[str, Any]) -> Audit:
    read = read_sources(recipe, folder, hints)
    inputs = {place: Input(records=len(records), sha256=records.digest) for place, records in read.items()}
    notes = [f"{place}: {note}" for place, records in read.items() for note in records.notes]
    read |= _harmonise({place: records for place, records in read.items() if place != "shadow.data"})
    groups = {group: read[f"data.{group.key}"] for group in Group if f"data.{group.key}" in read}
    if len({records.keys is None for records in groups.values()}) > 1:
        notes.append("Only some of the audited groups have keys, so none of those keys were used.")
    others = {
        place: _disjoint(read[place], list(groups.values()), place, notes)
        for place in ("data.population", "shadow.data")
        if place in read
    }
    population, shadow_data = others.get("data.population"), others.get("shadow.data")
    if not groups and population:
        outsiders = Membership.of_outsiders(population)
        return Audit(population, outsiders, population, shadow_data, None, groups, inputs, notes, dict)
    records, membership, attributes = _pool(groups, recipe.seed, recipe.data.attributes)
    if records.keys is not None and (keyless := [place for place, other in others.items() if other.keys is None]):
        raise InputError(f"{keyless[0]}: it has no keys, and the audited groups do. Add them, or leave it out.")
    training = read.get("data.training")
    return Audit(records, membership, population, shadow_data, training, groups, inputs, notes, attributes)


def _harmonise_groups(groups: dict[Group, Records]) -> dict[Group, Records]:
    return dict(zip(groups, _harmonise({f"data.{g.key}": part for g, part in groups.items()}).values(), strict=True))


def _harmonise(parts: dict[str, Records]) -> dict[str, Records]:
    """The same records on one list of classes, once they are known to be of one kind."""
    kinds = {place: _kind(records) for place, records in parts.items()}
    if len(set(kinds.values())) > 1:
        listed = "; ".join(f"{place} holds {kind}" for place, kind in kinds.items())
        raise InputError(f"the groups must hold the same kind of record: {listed}.")
    shapes = {place: records.keys.shape[1:] for place, records in parts.items() if records.keys is not None}
    if len(set(shapes.values())) > 1:
        raise InputError(f"the groups' keys differ in shape: {'; '.join(f'{p} has {s}' for p, s in shapes.items())}.")
    classes = common_classes([records.classes for records in parts.values()])
    # Together, numbered groups show whether they count from 0 or from 1, where one alone may not.
    numbered = common_classes([records.classes for records in parts.values() if numbers(records.classes)])
    dtypes = [records.inputs.dtype for records in parts.values()]
    floats = [dtype for dtype in dtypes if dtype.kind == "f"]
    # The coarsest precision, or a record would not match its own copy, and its last digits would tell its group.
    dtype = min(floats, key=lambda dtype: dtype.itemsize) if floats else np.result_type(*dtypes)
    table = next((records for records in parts.values() if records.schema), None)
    plain = (NUMBERS,) * len(table.schema) if table else ()  # For an array beside a table.
    columns = zip(*(records.schema or plain for records in parts.values()), strict=True)
    schema = tuple(map(common_column, table.columns if table else (), columns, strict=False))
    problems, aligned = Problems(), {}
    for place, records in parts.items():
        if records.schema not in ((), schema):
            records = records.but(inputs=recoded(records.inputs, records.schema, schema))
        records = records.but(schema=schema, columns=table.columns) if table else records
        if records.modality != "images" and records.inputs.dtype != dtype:
            records = records.but(inputs=records.inputs.astype(dtype))
        with problems.at(place):
            aligned[place] = records.with_classes(
                numbered if numbers(records.classes) else records.classes
            ).with_classes(classes)
    problems.raise_any()
    return aligned


def _kind(records: Records) -> str:
    shape = "" if records.modality == "images" else f" of shape {records.inputs.shape[1:]}"
    labelled = "labelled" if records.labels is not None else "unlabelled" if records.responses is None else "scored"
    return f"{labelled} {records.modality}{shape}{'' if records.units is None else ' in units'}"


def _disjoint(records: Records, audited: list[Records], place: str, notes: list[str]) -> Records:
    """A reference model that saw some non-members would make the rest look like members."""
    shared = np.zeros(len(records), dtype=bool)
    for group in audited:
        for cut in map(group.series.cut, range(group.series.offsets)) if group.series else [group]:
            shared |= np.isin(records.fingerprints, cut.fingerprints)
        if records.units is not None and group.units is not None:
            shared |= np.isin(records.units, group.units)
    if records.series:  # One unit may be the whole series. A window's neighbours are all that can share its rows.
        shared, records = np.convolve(shared, [True] * 3)[1:-1], records.but(units=None)
    shared = np.isin(records.unit_ids, records.unit_ids[shared])
    if shared.all():
        raise InputError(f"{place}: all of its records are in the audited groups. Give others, or leave it out.")
    if shared.any():
        notes.append(f"{place}: left out {shared.sum():,} records that are in an audited group, or whose unit is.")
    order = records.content_order()
    kept = records[order[~shared[order]]]
    return _anonymous(kept).but(attributes=kept.attributes)


def _pool(
    groups: dict[Group, Records], seed: int, attributes: Sequence[str] | None
) -> tuple[Records, Membership, Callable[[], Arrays]]:
    pooled = concatenate(list(groups.values()))
    codes = np.concatenate([np.full(len(records), group, dtype=np.int8) for group, records in groups.items()])
    rows = np.concatenate([np.arange(len(part)) if part.rows is None else part.rows for part in groups.values()])
    order = pooled.content_order()
    # Content leaves copies of one record in their groups' order. Shuffle those, with a seed that
    # follows from the groups themselves, so that only someone who knew them already could redraw it.
    secret = np.random.default_rng(derive_seed(seed, codes[order].tobytes().hex()))
    order = pooled.content_order(order[secret.permutation(len(order))])
    records = _anonymous(pooled[order])
    slices = {name: slicing[order] for name, slicing in slicings(list(groups.values()), attributes).items()}
    names = None if pooled.units is None else pooled.units[order]

    def described() -> Arrays:
        return {name: column[order] for name, column in shared_attributes(list(groups.values())).items()}

    return records, Membership(codes[order], rows[order], records.unit_ids, slices, names), described


def _anonymous(records: Records) -> Records:
    """No attributes, and units numbered as they appear: a name such as "train_07" would tell."""
    units = None
    if records.units is not None:
        _, first, codes = np.unique(records.units, return_index=True, return_inverse=True)
        units = first.argsort().argsort()[codes]
    return records.but(attributes={}, units=units, notes=(), rows=None, series=None)
