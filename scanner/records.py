"""Records: the one form in which data reaches targets, probes and checks."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, Arrays, BoolArray, IntArray
from .errors import InputError
from .labels import align, encode_labels


@dataclass(frozen=True, eq=False, repr=False)
class LazyRow:
    """An input that `np.asarray` produces on demand. It hides how it is stored, which might tell its group."""

    _load: Callable[[], Array]
    _fingerprint: bytes

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._load(), dtype=dtype)

    @classmethod
    def array(cls, rows: Iterable["Array | LazyRow"]) -> Array:
        """Inputs that do not stack, all in the one form."""
        return np.fromiter(
            (row if isinstance(row, LazyRow) else cls(row.copy, fingerprint(row)) for row in rows), object
        )


def fingerprint(row: Array | LazyRow) -> bytes:
    """16 bytes that are equal for equal inputs."""
    if isinstance(row, LazyRow):
        return row._fingerprint
    content = hashlib.sha256(f"{row.dtype}{row.shape}".encode())
    content.update(row.tobytes())
    return content.digest()[:16]


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    inputs: Array
    """One row per record. Images are uint8 [n, height, width, 3], or `LazyRow`s if large or of many sizes."""
    labels: IntArray | None = None
    """Indices into `classes`. Without `classes`, labels of any kind, which are then encoded."""
    classes: tuple[str, ...] = ()
    modality: str = "features"
    """ "images", or "features" for any other numbers."""
    attributes: Arrays = field(default_factory=dict)
    """The source's other columns. Probes get none, as one might give the group away."""
    units: Array | None = None
    """Equal for records that belong together, such as one person's photos."""
    notes: tuple[str, ...] = ()
    """What the reader left out or changed, for the report."""

    def __post_init__(self) -> None:
        if self.labels is not None and len(self.labels) != len(self):
            raise InputError(f"there are {len(self):,} inputs but {len(self.labels):,} labels.")
        if self.labels is not None and not self.classes:
            for name, value in zip(("labels", "classes"), encode_labels(np.asarray(self.labels)), strict=True):
                object.__setattr__(self, name, value)
        # Plugins share these arrays: one that wrote to them would change what the next one sees.
        for name in ("inputs", "labels", "units"):
            if (array := getattr(self, name)) is not None:
                view = array.view()
                view.flags.writeable = False
                object.__setattr__(self, name, view)

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        return f"<{len(self):,} records of {self.modality}, {len(self.classes)} classes>"

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> Self:
        chosen = replace(
            self,
            inputs=self.inputs[rows],
            labels=None if self.labels is None else self.labels[rows],
            attributes={name: column[rows] for name, column in self.attributes.items()},
            units=None if self.units is None else self.units[rows],
        )
        if "fingerprints" in vars(self):
            vars(chosen)["fingerprints"] = self.fingerprints[rows]
        return chosen

    def but(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, without hashing the same inputs again."""
        changed = replace(self, **changes)
        if "fingerprints" in vars(self) and "inputs" not in changes:
            vars(changed)["fingerprints"] = self.fingerprints
        return changed

    @functools.cached_property
    def fingerprints(self) -> Array:
        return np.array([fingerprint(row) for row in self.inputs], "S16")

    @property
    def y(self) -> IntArray:
        """The labels, for code that cannot do without them."""
        if self.labels is None:
            raise InputError("the records have no labels. Name their column with data.label.")
        return self.labels

    @property
    def unit_ids(self) -> IntArray:
        """A number from 0 for each record's unit. Without units, each record is its own."""
        return np.arange(len(self)) if self.units is None else np.unique(self.units, return_inverse=True)[1]

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the inputs and labels, in this order."""
        labels = b"" if self.labels is None else self.labels.astype(np.int64).tobytes()
        return hashlib.sha256(self.fingerprints.tobytes() + labels).hexdigest()

    def with_classes(self, classes: Sequence[str]) -> Self:
        """The same records, their labels indexing into `classes`."""
        if self.labels is None or tuple(classes) == self.classes:
            return self
        return self.but(labels=align(self.classes, classes)[self.labels], classes=tuple(classes))

    def content_order(self) -> IntArray:
        """An order that depends on content alone, so neither on the file's order nor on a record's group."""
        return np.lexsort([key for key in (self.labels, self.fingerprints) if key is not None])


def concatenate(parts: Sequence[Records]) -> Records:
    """Records of one modality and one list of classes, end to end, without attributes or notes."""
    first = parts[0]
    if len({(part.inputs.shape[1:], part.inputs.dtype == object) for part in parts}) == 1:
        inputs = np.concatenate([part.inputs for part in parts])
    else:
        inputs = LazyRow.array(row for part in parts for row in part.inputs)
    joined = Records(
        inputs=inputs,
        labels=None if first.labels is None else np.concatenate([part.y for part in parts]),
        classes=first.classes,
        modality=first.modality,
        units=None if first.units is None else np.concatenate([p.units for p in parts if p.units is not None]),
    )
    vars(joined)["fingerprints"] = np.concatenate([part.fingerprints for part in parts])
    return joined
