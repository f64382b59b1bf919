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
    values = np.asarray(records.inputs, dtype=np.float64).reshape(len(records), -1)
    missing = ~np.isfinite(values)
    values = np.where(missing, 0, values)
    traits: dict[str, FloatArray] = {f"input {index}": column for index, column in enumerate(values.T)}
    if missing.any():
        traits["missing values"] = missing.sum(axis=1).astype(float)
    return Features(traits, values)


def standardised(values: FloatArray) -> FloatArray:
    spread = values.std(axis=0)
    scaled: FloatArray = ((values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)).clip(-8, 8)
    return scaled.astype(np.float32)
