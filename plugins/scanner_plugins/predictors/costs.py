"""How long an estimator takes to fit, from its settings. A clock would make two runs choose different probes."""

import math
from typing import Any

import numpy as np

from scanner import Records
from scanner.toolkit.estimators import parts

IMAGE_WIDTH = 768


def fitting_seconds(model: object, size: int, records: Records) -> float:
    """On one core, for `size` records like these, and good to a factor of a few."""
    width = IMAGE_WIDTH if records.modality == "images" else records.inputs[0].size
    outputs = len(records.classes) if len(records.classes) > 2 else 1
    costs = [_seconds(part, size, getattr(part, "n_features_in_", width), outputs) for part in parts(model)]
    return 0.01 + 1e-7 * size * width + max(costs, default=0)


def _seconds(part: Any, size: int, width: int, outputs: int) -> float:
    name = type(part).__name__
    if name.startswith(("XGB", "LGBM", "HistGradient")):
        rounds = getattr(part, "n_estimators", None) or getattr(part, "max_iter", 100)
        return float(rounds * outputs * (5e-4 + 3e-9 * size * width))
    if trees := getattr(part, "n_estimators", None):
        tried = width if getattr(part, "max_features", None) in (None, 1.0) else math.sqrt(width)
        return float(
            trees * (outputs if "Gradient" in name else 1) * (7e-4 + 1e-8 * size * math.log2(size + 1) * tried)
        )
    if name.startswith("MLP"):
        layers = [width, *np.atleast_1d(part.hidden_layer_sizes), outputs]
        each_epoch = size * (1e-6 + 3e-10 * np.dot(layers[:-1], layers[1:]))
        return float(getattr(part, "n_iter_", part.max_iter) * each_epoch)
    if hasattr(part, "kernel") and hasattr(part, "fit"):
        return 2e-9 * size**2 * width
    return 0.0
