"""Classifiers and regressors from anywhere, and the saved predictions of one that cannot be shared."""

from contextlib import suppress
from typing import Any

import scanner
from scanner.toolkit.sources import SUFFIXES

from .options import ClassifierOptions, OutputsOptions, PredictorOptions


def _accepts(source: Any, kind: str) -> bool:
    if isinstance(source, str):
        return source.endswith(SUFFIXES) or source.startswith(("http://", "https://"))
    with suppress(AttributeError):
        if declared := source.__sklearn_tags__().estimator_type:
            return bool(declared == kind)
    return callable(source) or hasattr(source, "predict") or hasattr(source, "predict_proba")


@scanner.hookimpl
def scanner_targets() -> list[scanner.TargetSpec]:
    return [
        scanner.TargetSpec(
            name="classifier",
            summary="A scikit-learn estimator, a PyTorch module, a file or an endpoint that predicts a class.",
            accepts=lambda source: _accepts(source, "classifier"),
            suits=lambda records: records.labels is not None,
            reads={"modality": "features", "label_type": "class"},
            options=ClassifierOptions,
            implementation="scanner_plugins.predictors.loading:load",
        ),
        scanner.TargetSpec(
            name="regressor",
            summary="The same, for a model that predicts a number.",
            accepts=lambda source: _accepts(source, "regressor"),
            suits=lambda records: records.responses is not None,
            reads={"modality": "features", "label_type": "number"},
            options=PredictorOptions,
            implementation="scanner_plugins.predictors.loading:load",
        ),
        scanner.TargetSpec(
            name="outputs",
            summary="No model: each group is a table of its saved predictions and the true labels.",
            reads={"modality": "outputs"},
            options=OutputsOptions,
            implementation="scanner_plugins.predictors.saved:load",
        ),
    ]
