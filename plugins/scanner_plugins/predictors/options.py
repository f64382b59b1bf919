"""The keys of the targets `classifier`, `regressor` and `outputs`."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field, PositiveFloat

import scanner
from scanner.toolkit.sources import SourceOptions

Architecture = Literal["forest", "boosting", "network", "linear"]
Form = Literal["auto", "probabilities", "logits", "labels"]


class TrainingOptions(scanner.Options):
    """The keys that `[shadow]` can change."""

    architecture: Architecture | None = Field(
        None,
        description='A built-in model to train: "forest", "boosting", "network" or "linear". '
        "Beside a source, it stands in for that in the shadow models.",
    )
    train: Callable[..., Any] | str | None = Field(
        None,
        description="A function from (inputs, labels) to a new model, trained from scratch as the target was. "
        'As "module:attr" it needs --trust-code.',
    )
    parameters: dict[str, Any] = Field(
        {}, description="For scikit-learn's set_params, on each estimator that the scan trains."
    )


class PredictorOptions(TrainingOptions, SourceOptions):
    keep_spaces: bool | None = Field(
        None,
        description="For a file with a space after each separator: whether the model learnt its words with that space. "
        "Default: whichever fits the records better.",
    )
    image_size: int | None = Field(
        None, ge=1, le=2048, description="For images: the side that the model takes. Default: its own, or theirs."
    )
    resize: int | None = Field(None, ge=1, le=4096, description="The short side before the centre crop to image_size.")
    mean: tuple[float, ...] | None = Field(
        None, description="For images, scaled to 0..1: what the model has subtracted from each of its 1 or 3 channels."
    )
    std: tuple[PositiveFloat, ...] | None = Field(None, description="And what it has each divided by.")


class OutputsOptions(scanner.Options):
    classes: tuple[str | int, ...] | None = Field(
        None, min_length=2, description="The class of each output. Default: the model's names, or the labels in order."
    )
    output: Form = Field("auto", description='"probabilities", "logits", "labels", or "auto": as the numbers show.')


class ClassifierOptions(OutputsOptions, PredictorOptions):
    pass
