"""A hash of an unfitted estimator, for the cache."""

import io
import pickle
import sys
import types
from typing import Any

import joblib

import scanner

LIBRARIES = {"builtins", "datetime", "lightgbm", "numpy", "pandas", "pyarrow", "scipy", "sklearn", "xgboost"}


def library_digest(settings: object) -> str | None:
    """None if they name any code but the libraries', as a pickle would not change when that code does."""
    packages = set()

    class Recorder(pickle.Pickler):
        def persistent_id(self, part: Any) -> None:
            if isinstance(part, type | types.FunctionType):
                packages.add(str(part.__module__).partition(".")[0])

    try:
        Recorder(io.BytesIO()).dump(settings)
    except pickle.PicklingError, AttributeError, TypeError:
        return None
    if not packages <= LIBRARIES:
        return None
    versions = {name: getattr(sys.modules[name], "__version__", "") for name in packages}
    return scanner.digest(joblib.hash(settings, "sha1"), versions)
