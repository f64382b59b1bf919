"""Generators: models that give a value for a key, such as a forecast for the readings before it."""

from typing import Any

from pydantic import Field, PositiveInt

import scanner
from scanner.toolkit.network_options import NetworkOptions
from scanner.toolkit.sources import SUFFIXES, SourceOptions


class GeneratorOptions(NetworkOptions, SourceOptions):
    key_shape: tuple[PositiveInt, ...] | None = Field(
        None, min_length=1, description="The shape in which the model takes one key. Default: its own, or the data's."
    )
    draws: int = Field(8, ge=1, le=1000, description="How often a model that samples is asked about each key.")


def _accepts(source: Any) -> bool:
    if isinstance(source, str):
        return source.endswith(SUFFIXES) or source.startswith(("http://", "https://"))
    if hasattr(source, "predict_proba") or hasattr(source, "classes_"):
        return False
    return callable(source) or hasattr(source, "predict")


@scanner.hookimpl
def scanner_targets() -> list[scanner.TargetSpec]:
    return [
        scanner.TargetSpec(
            name="generator",
            summary="A model from keys to values: a file, an object, an endpoint, or a built-in network to train.",
            accepts=_accepts,
            suits=lambda records: records.modality == "values",
            options=GeneratorOptions,
            implementation="scanner_plugins.generator.loading:load",
        )
    ]
