"""What the checks know about each record, none of it from the target."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scanner import Array, FloatArray, NotApplicableError, Records
from scanner.toolkit.tabular import MOST_CATEGORIES, design_matrix

COMMON = 20


@dataclass(frozen=True)
class Features:
    traits: dict[str, Array]
    """Plain measurements, by a name that a message can use."""
    vectors: FloatArray
    """For models to learn from."""
    raw: bool = True
    """False where the vectors are a network's outputs."""
    caveat: str = ""
    words: sparse.csr_array | None = None
    """For texts: how often each has each word."""


@functools.lru_cache(maxsize=2)  # The audited records and the population, shared by the checks of one scan.
def features_of(records: Records) -> Features:
    if records.modality == "outputs":
        raise NotApplicableError("Saved predictions come without their inputs, so those cannot be compared.")
    if records.modality == "images":
        from .image_features import image_features  # Only images need torch.

        measured, vectors, caveat = image_features(records.inputs)
        return Features(measured, vectors, raw=bool(caveat), caveat=caveat)
    if records.modality == "text":
        from .text_features import text_features

        measured, vectors, words = text_features(records.inputs.tolist())
        return Features(measured, vectors, words=words)
    if records.modality == "values":
        arrays = [array.reshape(len(records), -1) for array in (records.keys, records.inputs) if array is not None]
        return Features(_traits_of_values(records), np.hstack(arrays).astype(np.float64))
    return Features(_traits_of_features(records), design_matrix(records))


def _traits_of_features(records: Records) -> dict[str, Array]:
    values = np.asarray(records.inputs, dtype=np.float64).reshape(len(records), -1)
    missing = ~np.isfinite(values)
    traits: dict[str, Array] = {}
    for index, name in enumerate(_column_names(records, values.shape[1])):
        categories, column = records.schema[index].categories if records.schema else None, values[:, index]
        if not categories:
            traits[name] = np.where(missing[:, index], 0, column)
            continue
        codes = np.where(missing[:, index], len(categories), column).astype(int)
        counts = np.bincount(codes)[: len(categories)]
        for rank, code in enumerate(np.argsort(-counts, kind="stable")[:MOST_CATEGORIES], start=1):
            if counts[code] >= COMMON:  # Not by the value itself, which might be a name and would go into the report.
                traits[f"the share of a value in {name} (number {rank} by frequency)"] = codes == code
        if len(categories) > MOST_CATEGORIES:  # Such as dates, which sort by time, or free text.
            traits[name] = codes.astype(float)
            traits[f"the length of {name}"] = np.array([*(len(str(word)) for word in categories), 0.0])[codes]
    if missing.any():
        traits["missing values"] = missing.sum(axis=1).astype(float)
    return traits


def _traits_of_values(records: Records) -> dict[str, FloatArray]:
    steps = records.inputs.reshape(len(records), -1, records.inputs.shape[-1])
    measures = {"the level": steps.mean(axis=1)}
    if steps.shape[1] > 1:
        measures |= {"the spread": steps.std(axis=1), "the roughness": np.abs(np.diff(steps, axis=1)).mean(axis=1)}
    names = _column_names(records, steps.shape[2])
    return {f"{what} of {name}": values[:, n] for what, values in measures.items() for n, name in enumerate(names)}


def _column_names(records: Records, count: int) -> list[str]:
    return [f'column "{name}"' for name in records.columns[-count:]] or [f"input {n}" for n in range(count)]


def standardised(values: FloatArray) -> FloatArray:
    spread = values.std(axis=0)
    scaled: FloatArray = ((values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)).clip(-8, 8)
    return scaled.astype(np.float32)
