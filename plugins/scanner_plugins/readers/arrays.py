"""Arrays: a .npz file, or arrays in memory."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scanner import Array, Arrays, InputError, Records, suggest
from scanner.toolkit.archives import check_zip
from scanner.toolkit.images import as_images
from scanner.toolkit.tables import find_column
from scanner.toolkit.tabular import from_frame

from . import ArrayOptions
from .labelling import labelled


def read(source: Any, options: ArrayOptions) -> Records:
    label = (options.label or "labels").casefold()
    is_table = isinstance(source, tuple) and isinstance(source[0], pd.DataFrame | pd.Series)
    if is_table and not _is_values(labels := np.asarray(source[1]), options):
        frame = pd.DataFrame(source[0]).rename(columns=str)
        columns = [find_column(frame.columns, name) for name in options.columns or frame.columns]
        attributes = {name: frame[name].to_numpy() for name in frame.columns}
        records = from_frame(frame[columns]).but(modality=options.modality or "features", attributes=attributes)
        return labelled(records, labels, options)
    arrays = _load(source) if isinstance(source, Path) else _named(source, label, options)
    if "values" in arrays:
        values, keys = (_numbers(arrays.pop(name), name) if name in arrays else None for name in ("values", "keys"))
        assert values is not None
        return Records(values, modality="values", keys=keys, attributes=_attributes(arrays, len(values)))
    records = _inputs(arrays, options)
    if label not in arrays:
        raise InputError(f'it has no array "{label}". Name the labels\' array in data.label. {suggest(label, arrays)}')
    names = arrays.pop("class_names", np.empty(0)) if label == "labels" else np.empty(0)
    records = labelled(records, arrays.pop(label), options, names.ravel().tolist())
    return records.but(attributes=_attributes(arrays, len(records)))


def _inputs(arrays: Arrays, options: ArrayOptions) -> Records:
    if "images" in arrays:
        return Records(as_images(arrays.pop("images")), modality="images")
    name = next((name for name in ("inputs", "outputs") if name in arrays), None)
    if name is None:
        known = ", ".join(arrays) or "none"
        raise InputError(f'it has no array named "images", "inputs", "outputs" or "values". Its arrays: {known}.')
    inputs = arrays.pop(name)
    if inputs.ndim in (1, 2) and inputs.dtype.kind in "OU":
        return from_frame(pd.DataFrame(inputs).infer_objects()).but(modality=options.modality or "features")
    if inputs.ndim == 0 or inputs.dtype.kind not in "buif":
        raise InputError(f"the inputs must be an array of numbers with a row per record, not {inputs.dtype}.")
    if not options.modality and (inputs.ndim == 4 or (inputs.ndim == 3 and inputs.dtype == np.uint8)):
        with suppress(InputError):
            return Records(as_images(inputs), modality="images")
    return Records(inputs[:, None] if inputs.ndim == 1 else inputs, modality=options.modality or "features")


def _named(source: Any, label: str, options: ArrayOptions) -> Arrays:
    if not isinstance(source, tuple):
        return {"values": np.asarray(source)}
    first, second = (part.toarray() if hasattr(part, "toarray") else np.asarray(part) for part in source)
    return {"keys": first, "values": second} if _is_values(second, options) else {"inputs": first, label: second}


def _is_values(second: Array, options: ArrayOptions) -> bool:
    """Whether the second of a pair is what a generator gives, and not labels."""
    if second.ndim < 2 or (second.size == len(second) and options.label_type):
        return False
    is_one_hot = second.ndim == 2 and np.isin(second, (0, 1)).all() and (second.sum(axis=1) == 1).all()
    is_whole = second.dtype.kind != "f" or (np.nan_to_num(second) % 1 == 0).all()
    return not (is_one_hot or (is_whole and second.size == len(second)))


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
        check_zip(path)
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            for name in archive.files:
                arrays[name.casefold()] = np.asarray(archive[name])
    except MemoryError as error:
        raise InputError(f"its arrays do not fit in memory, or it is damaged: {error}.") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f'its array "{name}" holds Python objects, and reading those could run code. '
                "Save it with .astype(str) or as numbers."
            ) from None
        raise InputError(f"it cannot be read as a .npz file: {error}.") from None
    return arrays
