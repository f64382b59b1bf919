"""Arrays: a .npz file, or arrays in memory."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from scanner import Array, Arrays, InputError, Records, encode_labels, suggest
from scanner.toolkit.images import as_images

from . import ArrayOptions


def read(source: Any, options: ArrayOptions) -> Records:
    label = (options.label or "labels").casefold()
    arrays = _load(source) if isinstance(source, Path) else _named(source, label)
    known = ", ".join(arrays) or "none"
    if "values" in arrays:
        values, keys = (_numbers(arrays.pop(name), name) if name in arrays else None for name in ("values", "keys"))
        assert values is not None
        return Records(values, modality="values", keys=keys, attributes=_attributes(arrays, len(values)))
    if "images" in arrays:
        inputs, modality = as_images(arrays.pop("images")), "images"
    elif "inputs" in arrays:
        inputs, modality = arrays.pop("inputs"), "features"
        if inputs.ndim == 0 or inputs.dtype.kind not in "buif":
            raise InputError(f"the inputs must be an array of numbers with a row per record, not {inputs.dtype}.")
        if inputs.ndim == 4 or (inputs.ndim == 3 and inputs.dtype == np.uint8):
            with suppress(InputError):
                inputs, modality = as_images(inputs), "images"
    else:
        raise InputError(f'it has no array named "images", "inputs" or "values". Its arrays: {known}.')
    if label not in arrays:
        raise InputError(f'it has no array "{label}". Name the labels\' array in data.label. {suggest(label, arrays)}')
    names = arrays.pop("class_names", np.empty(0)) if label == "labels" else np.empty(0)
    labels, classes = encode_labels(arrays[label], names.ravel().tolist())
    return Records(inputs, labels, classes, modality, _attributes(arrays, len(inputs)))


def _named(source: Any, label: str) -> Arrays:
    if not isinstance(source, tuple):
        return {"values": np.asarray(source)}
    first, second = map(np.asarray, source)
    is_one_hot = second.ndim == 2 and np.isin(second, (0, 1)).all() and (second.sum(axis=1) == 1).all()
    is_whole = second.dtype.kind != "f" or (np.nan_to_num(second) % 1 == 0).all()
    is_label = is_one_hot or (is_whole and second.size == len(second))
    return {"inputs": first, label: second} if is_label else {"keys": first, "values": second}


def _numbers(array: Array, name: str) -> Array:
    if array.ndim == 0 or array.dtype.kind not in "buif" or 0 in array.shape[1:]:
        raise InputError(
            f"the {name} must be an array of numbers with a row per record, not {array.dtype} {array.shape}."
        )
    if not np.isfinite(array).all():
        first = np.argwhere(~np.isfinite(array))[0, 0]
        raise InputError(f"the {name} hold NaN or infinity, first in record {first + 1}. Leave those records out.")
    array = array if array.dtype.kind == "f" and array.itemsize >= 4 else array.astype(np.float64)
    return array[:, None] if array.ndim == 1 else array


def _attributes(arrays: Arrays, count: int) -> Arrays:
    return {name: array for name, array in arrays.items() if array.shape == (count,)}


def _load(path: Path) -> Arrays:
    arrays = {}
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            for name in archive.files:
                arrays[name.casefold()] = np.asarray(archive[name])
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f'its array "{name}" holds Python objects, and reading those could run code. '
                "Save it with .astype(str) or as numbers."
            ) from None
        raise InputError(f"it cannot be read as a .npz file: {error}.") from None
    return arrays
