"""Arrays: a .npz file, or an (X, y) pair."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from scanner import Arrays, InputError, Records, encode_labels, suggest
from scanner.toolkit.images import as_images

from . import ArrayOptions


def read(source: Path | tuple[Any, Any], options: ArrayOptions) -> Records:
    label = (options.label or "labels").casefold()
    arrays = (
        _load(source) if isinstance(source, Path) else {"inputs": np.asarray(source[0]), label: np.asarray(source[1])}
    )
    known = ", ".join(arrays) or "none"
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
        raise InputError(f'it has no array named "images" or "inputs". Its arrays: {known}.')
    if label not in arrays:
        raise InputError(f'it has no array "{label}". Name the labels\' array in data.label. {suggest(label, arrays)}')
    names = arrays.pop("class_names", np.empty(0)) if label == "labels" else np.empty(0)
    labels, classes = encode_labels(arrays[label], names.ravel().tolist())
    attributes = {name: array for name, array in arrays.items() if array.shape == (len(inputs),)}
    return Records(inputs, labels, classes, modality, attributes)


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
