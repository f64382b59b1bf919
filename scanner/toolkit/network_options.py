"""The options of the built-in networks and of their training. This module is light."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

import scanner

Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$", description='"cpu", "cuda", "cuda:1" or "auto".')]


class Training(scanner.Options):
    epochs: int | None = Field(
        None,
        ge=1,
        description="The most passes over the records. Default: the paper's for the transformer, else 100 or fewer.",
    )
    learning_rate: float | None = Field(None, gt=0, description="Adam's. Default: 1e-3, or 1e-4 for the transformer.")
    batch_size: int = Field(64, ge=1, description="Records per step.")
    patience: int | None = Field(
        None,
        ge=0,
        description="Stop after this many epochs with no gain. Default: 30 for the transformer, else 0: never.",
    )


class NetworkOptions(scanner.Options):
    architecture: Literal["quick", "transformer"] = Field(
        "quick", description='"quick", a perceptron; or "transformer", the CAP paper\'s encoder and decoder.'
    )
    width: int | None = Field(None, ge=1, le=16_384, description="Default: 256, or 512 for the transformer.")
    layers: int | None = Field(None, ge=1, le=64, description="Default: 2 hidden ones, or 6 + 6 for the transformer.")
    heads: int = Field(8, ge=1, description="Of the transformer's attention.")
    dropout: float = Field(0.1, ge=0, lt=1, description="In the transformer.")
    training: Training = Field(default_factory=Training)

    @property
    def is_transformer(self) -> bool:
        return self.architecture == "transformer"

    @property
    def size(self) -> tuple[int, int]:
        """Width and layers."""
        return (self.width or 512, self.layers or 6) if self.is_transformer else (self.width or 256, self.layers or 2)

    @property
    def learning_rate(self) -> float:
        return self.training.learning_rate or (1e-4 if self.is_transformer else 1e-3)

    @property
    def patience(self) -> int:
        return 30 * self.is_transformer if self.training.patience is None else self.training.patience

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.is_transformer and self.size[0] % self.heads:
            raise ValueError(f"a width of {self.size[0]} cannot be shared among {self.heads} heads.")
        return self
