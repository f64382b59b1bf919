"""A Python object as a source: a torch module, an estimator or a function."""

import copy
import sys
from itertools import chain
from typing import Any

import numpy as np

from scanner import InputError

from ..estimators import parts
from . import Source


def from_object(model: Any, facts: dict[str, str], device: str, *, scores: bool = False) -> Source:
    """With `scores`, an estimator is asked for its class scores, if it has any."""
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):  # Else torch need not load.
        from ..hardware import Hardware
        from .modules import from_module

        # "auto" leaves it where it is: tensors that are neither parameters nor buffers would not move with it.
        here = next((str(tensor.device) for tensor in chain(model.parameters(), model.buffers())), "cpu")
        return from_module(model, facts, Hardware.find(here if device == "auto" else device).device)
    if scores and any(map(_scores_pairs, parts(model))):
        model = copy.deepcopy(model)
        for part in filter(_scores_pairs, parts(model)):
            vars(part)["decision_function_shape"] = "ovr"
    methods = ("predict_proba", "decision_function", "predict") if scores else ("predict",)
    function = next((getattr(model, name) for name in methods if hasattr(model, name)), model)
    if not callable(function):
        raise InputError(f"an object of type {type(model).__name__} can neither be called nor predict.")
    width, columns = getattr(model, "n_features_in_", None), list(getattr(model, "feature_names_in_", ()))
    if columns == [f"Column_{number}" for number in range(len(columns))]:  # LightGBM makes these up for an array.
        columns = []
    return Source(
        lambda inputs: np.asarray(function(inputs.copy())),
        facts,
        (width,) if width else None,
        classes=tuple(np.asarray(getattr(model, "classes_", ()), dtype=object)),
        columns=tuple(map(str, columns)),
        takes_text=True,
        model=model,
    )


def _scores_pairs(part: object) -> bool:
    """An SVM may give a score for each pair of classes, which would pass for one for each class."""
    return getattr(part, "__dict__", {}).get("decision_function_shape") == "ovo"
