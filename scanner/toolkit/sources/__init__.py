"""Where someone else's model comes from: a file, a Python object or an endpoint. This module is light."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import Field

import scanner

from ..network_options import Device

if TYPE_CHECKING:
    import torch

PICKLES = (".pkl", ".pickle", ".joblib")
SUFFIXES = (".onnx", ".pt2", ".skops", *PICKLES)


class HttpOptions(scanner.Options):
    request: dict[str, Any] | list[Any] | str = Field(
        {"inputs": "$inputs"},
        description='The JSON to POST. "$inputs" stands for a batch. "$input" stands for one, sent on its own.',
    )
    response: str | None = Field(
        None, description='Where the reply has its outputs, as in "predictions" or "data.*.y". Default: its only list.'
    )
    headers: dict[str, str] = Field({}, description="${NAME} here, and in the URL, is read from the environment.")
    batch_size: int = Field(128, ge=1, description="Inputs per request.")
    rate: float = Field(20, gt=0, description="The most requests per second.")
    budget: int = Field(200_000, ge=1, description="The most inputs that one scan may send, retries included.")
    timeout: float = Field(60, gt=0, description="Seconds to wait for a reply.")
    retries: int = Field(5, ge=0, description="After a time-out, a lost connection, or status 408, 429 or 5xx.")


class SourceOptions(scanner.Options):
    path: scanner.ExistingFile | None = Field(
        None,
        description="A .onnx or .skops file; or, with --trust-code, a .pt2 file, a pickle or a whole torch module.",
    )
    url: str | None = Field(None, pattern=r"(?i)^https?://", description="An endpoint that takes and gives JSON.")
    python: str | None = Field(
        None, description='"module:attr", looked for beside the recipe too. It needs --trust-code.'
    )
    model: Any = Field(None, description="From Python: a torch module, a function of arrays, or an estimator.")
    http: HttpOptions = Field(default_factory=HttpOptions)
    device: Device = Field(
        "auto",
        description='"cpu", "cuda" or "cuda:1". "auto" leaves a torch module where it is, and otherwise prefers a GPU.',
    )

    @property
    def sources(self) -> list[str]:
        return [key for key in ("path", "url", "python", "model") if getattr(self, key) is not None]


@dataclass(frozen=True)
class Source:
    call: Callable[[Any], scanner.Array]
    """A batch of any length to its outputs. It is an array, or a data frame for a model that has `columns`."""
    facts: dict[str, str]
    input_shape: tuple[int | None, ...] | None = None
    """Of one input, where the model declares it. None is an axis of any length."""
    with_gradients: Callable[[torch.Tensor], torch.Tensor] | None = None
    endpoint: scanner.Endpoint | None = None
    classes: tuple[Any, ...] = ()
    """The class of each output, where a classifier declares them."""
    columns: tuple[str, ...] = ()
    """The inputs' names, where the model goes by them."""
    takes_text: bool = False
    model: Any = None
    """The Python object behind it, if there is one."""
    operators: frozenset[str] = frozenset()
    """Of an ONNX file."""
