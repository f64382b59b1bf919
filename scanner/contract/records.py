"""Records: the one form in which data reaches targets, probes and checks."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, Arrays, BoolArray, FloatArray, IntArray
from .columns import Column
from .errors import InputError
from .labels import align, encode_labels

OPTIONAL_ARRAYS = ("labels", "responses", "units", "keys", "rows")
SMALL_ROW = 4096


@dataclass(frozen=True, eq=False, repr=False)
class LazyRow:
    """An input that `np.asarray` produces on demand. It hides how it is stored, which might tell its group."""

    _load: Callable[[], Array]
    _fingerprint: bytes

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._load(), dtype=dtype)

    @classmethod
    def array(cls, rows: Iterable[Array | LazyRow]) -> Array:
        """Inputs that do not stack, all in the one form."""
        return np.fromiter(
            (row if isinstance(row, LazyRow) else cls(row.copy, fingerprint(row)) for row in rows), object
        )


def fingerprint(row: Array | LazyRow | str) -> bytes:
    """16 bytes that are equal for equal inputs."""
    if isinstance(row, LazyRow):
        return row._fingerprint
    if isinstance(row, str):
        return hashlib.sha256(row.encode(errors="surrogatepass")).digest()[:16]
    return hashlib.sha256(f"{row.dtype}{row.shape}".encode() + row.tobytes()).digest()[:16]


def fingerprints(rows: Array) -> Array:
    """The `fingerprint` of each row, at a fraction of the cost where they are small and many."""
    if rows.dtype == object or not 0 < rows[:1].nbytes < SMALL_ROW:
        return np.array([fingerprint(row) for row in rows], "S16")
    start, sha256 = f"{rows.dtype}{rows.shape[1:]}".encode(), hashlib.sha256
    whole = np.ascontiguousarray(rows).reshape(len(rows), -1).view(f"V{rows[:1].nbytes}").ravel()
    chunks = (chunk.tolist() for chunk in np.array_split(whole, 1 + len(rows) // 10_000))
    return np.concatenate([np.array([sha256(start + row).digest() for row in chunk], "S16") for chunk in chunks])


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    inputs: Array
    """One row per record. Images are uint8 [n, height, width, 3], or `LazyRow`s if large or of many sizes.
    Texts are `str` objects."""
    labels: IntArray | None = None
    """Indices into `classes`. Without `classes`, labels of any kind, which are then encoded."""
    classes: tuple[str, ...] = ()
    modality: str = "features"
    """ "images"; "text"; "values" for what a generator gives; "outputs" for saved predictions; or else "features"."""
    attributes: Arrays = field(default_factory=dict)
    """The source's other columns. Probes get none, as one might give the group away."""
    units: Array | None = None
    """Equal for records that belong together, such as one person's photos."""
    notes: tuple[str, ...] = ()
    """What the reader left out or changed, for the report."""
    keys: Array | None = None
    """For values: the input that each followed, where the owner has it."""
    columns: tuple[str, ...] = ()
    """The table's columns that were read. The last of them name the last axis of `inputs`."""
    rows: IntArray | None = None
    """The row of its table in which each record starts, as an editor numbers them. Probes get none."""
    series: Series | None = None
    """For windows of a series: the other ways to cut it. Probes get none."""
    responses: FloatArray | None = None
    """In place of labels: the number that a regressor should predict."""
    schema: tuple[Column, ...] = ()
    """For features from a table: what each of `columns` held, as `inputs` has only numbers."""

    def __post_init__(self) -> None:
        for name in ("labels", "responses", "keys"):
            if (array := getattr(self, name)) is not None and len(array) != len(self):
                raise InputError(f"there are {len(self):,} inputs but {len(array):,} {name}.")
        if self.labels is not None and not self.classes:
            for name, value in zip(("labels", "classes"), encode_labels(np.asarray(self.labels)), strict=True):
                object.__setattr__(self, name, value)
        # Plugins share these arrays: one that wrote to them would change what the next one sees.
        for name in ("inputs", "labels", "responses", "units", "keys"):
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
            attributes={name: column[rows] for name, column in self.attributes.items()},
            series=None,
            **{name: array[rows] for name in OPTIONAL_ARRAYS if (array := getattr(self, name)) is not None},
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
        return fingerprints(self.inputs)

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
        """A hash of the inputs and of what goes with each, in this order."""
        labels = b"" if self.labels is None else self.labels.astype(np.int64).tobytes()
        others = [fingerprint(array) for array in (self.keys, self.responses) if array is not None]
        words = [repr(column.categories).encode() for column in self.schema if column.categories is not None]
        return hashlib.sha256(b"".join([self.fingerprints.tobytes(), labels, *others, *words])).hexdigest()

    def with_classes(self, classes: Sequence[str]) -> Self:
        """The same records, their labels indexing into `classes`."""
        if self.labels is None or tuple(classes) == self.classes:
            return self
        return self.but(labels=align(self.classes, classes)[self.labels], classes=tuple(classes))

    def content_order(self, before: IntArray | None = None) -> IntArray:
        """An order that depends on content alone, so not on a record's group. Copies stay as they were `before`."""
        leading = self.fingerprints.copy().view(">u8")[::2].astype(np.uint64)  # Numbers sort far faster than bytes.
        order = np.arange(len(self)) if before is None else before
        places = np.argsort(leading[order])  # Several times as fast as a stable sort. Ties are settled below.
        order = order[places]
        repeats = np.diff(leading[order]) == 0
        tied = np.append(repeats, False) | np.append(False, repeats)
        copies = self[order[tied]]
        keys = None if copies.keys is None else fingerprints(copies.keys)
        columns = (places[tied], keys, copies.responses, copies.labels, copies.fingerprints)
        order[tied] = order[tied][np.lexsort([column for column in columns if column is not None])]
        return order


@dataclass(frozen=True)
class Series:
    """Whoever trained on a series cut it into windows where they liked, so a scan has to try each way."""

    offsets: int
    cut: Callable[[int], Records]
    """The windows that start that many rows later. Each unit keeps its name."""


def shared_columns(parts: Sequence[Records]) -> dict[str, list[Array]]:
    """The attributes that every part has, in any letter case, under the first part's names."""
    tables = [{name.casefold(): column for name, column in part.attributes.items()} for part in parts]
    names = [name for name in parts[0].attributes if all(name.casefold() in table for table in tables)]
    return {name: [table[name.casefold()] for table in tables] for name in names}


def shared_attributes(parts: Sequence[Records]) -> Arrays:
    """Those columns, end to end."""
    return {name: np.concatenate(columns, dtype=object) for name, columns in shared_columns(parts).items()}


def concatenate(parts: Sequence[Records]) -> Records:
    """Records of one modality and one list of classes, end to end, without attributes or notes."""
    first = parts[0]
    if len({(part.inputs.shape[1:], part.inputs.dtype == object) for part in parts}) == 1:
        inputs = np.concatenate([part.inputs for part in parts])
    else:
        inputs = LazyRow.array(row for part in parts for row in part.inputs)
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in OPTIONAL_ARRAYS
        if all(getattr(part, name) is not None for part in parts)
    }
    shared = {name: getattr(first, name) for name in ("classes", "modality", "columns", "schema")}
    joined = Records(inputs, **shared, **arrays)
    vars(joined)["fingerprints"] = np.concatenate([part.fingerprints for part in parts])
    return joined
