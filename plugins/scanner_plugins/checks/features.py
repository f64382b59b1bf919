"""What the checks know about each record, none of it from the target."""

import functools
from dataclasses import dataclass

import numpy as np

from scanner import FloatArray, Records


@dataclass(frozen=True)
class Features:
    traits: dict[str, FloatArray]
    """Plain measurements, by a name that a message can use."""
    vectors: FloatArray
    """For models to learn from."""
    raw: bool = True
    """False where the vectors are a network's outputs."""
    caveat: str = ""


@functools.lru_cache(maxsize=2)  # The audited records and the population, shared by the checks of one scan.
def features_of(records: Records) -> Features:
    if records.modality == "images":
        from .image_features import image_features  # Only images need torch.

        measured, vectors, caveat = image_features(records.inputs)
        return Features(measured, vectors, raw=bool(caveat), caveat=caveat)
    if records.modality == "values":
        arrays = [array.reshape(len(records), -1) for array in (records.keys, records.inputs) if array is not None]
        return Features(_traits_of_values(records), np.hstack(arrays).astype(np.float64))
    values = np.asarray(records.inputs, dtype=np.float64).reshape(len(records), -1)
    missing = ~np.isfinite(values)
    values = np.where(missing, 0, values)
    traits: dict[str, FloatArray] = dict(zip(_column_names(records, values.shape[1]), values.T, strict=True))
    if missing.any():
        traits["missing values"] = missing.sum(axis=1).astype(float)
    return Features(traits, values)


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
