"""CIFAR-10 (Krizhevsky, 2009): five training batches and a test batch, as pickles or as plain bytes."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from scanner import Array, Arrays, InputError, Records

from . import TaskOptions
from .layouts import CIFAR_BATCH, root_of
from .tasks import label_name, labelled

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
BATCHES = 6
IMAGE_BYTES = 3 * 32 * 32


def read(source: Path, options: TaskOptions) -> Records:
    root, label = root_of("cifar10", source), label_name(options, "class", ())
    files = [root] if root.is_file() else sorted(path for path in root.iterdir() if CIFAR_BATCH.fullmatch(path.name))
    files = list({path.stem: path for path in files}.values())  # Both versions may have been unpacked here.
    pixels, labels = zip(*map(_batch, files), strict=True)
    images = np.concatenate([batch.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1) for batch in pixels])
    parts = np.repeat(["test" if path.stem == "test_batch" else "train" for path in files], list(map(len, labels)))
    columns: Arrays = {label: np.concatenate(labels), "part": parts}
    notes = [f"it has {len(files)} of CIFAR-10's {BATCHES} batches."] * (root.is_dir() and len(files) < BATCHES)
    return labelled(Records(np.ascontiguousarray(images), modality="images"), columns, label, CLASSES, notes)


def _batch(path: Path) -> tuple[Array, Array]:
    """Each image's red, green and blue planes in one row, and its label."""
    content = path.read_bytes()
    try:
        if path.suffix == ".bin":
            rows = np.frombuffer(content, np.uint8).reshape(-1, 1 + IMAGE_BYTES)
            pixels, labels = rows[:, 1:], rows[:, 0].astype(np.int64)
        else:
            batch = _ArraysOnly(io.BytesIO(content), encoding="latin1").load()
            batch = {key.decode() if isinstance(key, bytes) else key: value for key, value in batch.items()}
            labels = np.fromiter(batch["labels"], np.int64)
            pixels = np.frombuffer(batch["data"].content, np.uint8).reshape(len(labels), IMAGE_BYTES)
        if not 0 <= labels.min() <= labels.max() < len(CLASSES):
            raise ValueError("its labels are not 0 to 9")
    except Exception as error:  # Unpickling raises all kinds.
        raise InputError(f"{path.name} is not a batch of CIFAR-10 ({error!s:.200}). Download it again.") from None
    return pixels, labels


class _Pickled:
    """Stands in for numpy's array and dtype, whose own unpickling trusts the sizes and flags in the file."""

    def __init__(self, *arguments: Any) -> None:
        self.content = arguments[0]  # From protocol 5 on, an array's bytes come first. Before, they end its state.
        self._require_rows(is_fortran=arguments[-1] == "F")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.content = _latin1(state[-1]) if isinstance(state[-1], str) else state[-1]
        self._require_rows(is_fortran=len(state) == 5 and bool(state[3]))

    def _require_rows(self, *, is_fortran: bool) -> None:
        if is_fortran:
            raise ValueError("its array is stored by columns")


def _latin1(text: str, encoding: str = "latin1") -> bytes:
    return text.encode("latin1")


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "_frombuffer", "ndarray", "dtype"):
            return _Pickled
        if (module, name) == ("_codecs", "encode"):  # How Python 3 writes bytes under protocol 2.
            return _latin1
        raise pickle.UnpicklingError(f"it names {module}.{name}, which could run code")
