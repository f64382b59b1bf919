"""Writing a copy of the target's estimator, in the format that the target came in."""

import pickle
from pathlib import Path

import joblib

from scanner import InputError
from scanner.toolkit.sources import PICKLES


def suffix_for(path: Path | None) -> str:
    return path.suffix if path and path.suffix.lower() in PICKLES else ".skops"


def save(estimator: object, path: Path) -> None:
    if estimator is None:
        raise InputError("this model cannot be saved in the target's place: its training set lacks a class.")
    if path.suffix.lower() == ".joblib":
        joblib.dump(estimator, path)
    elif path.suffix.lower() in PICKLES:
        path.write_bytes(pickle.dumps(estimator))
    else:
        import skops.io  # An extra.

        skops.io.dump(estimator, path)
