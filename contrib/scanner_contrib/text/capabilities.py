"""What a model of text can do, beyond the kernel's capabilities."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    from collections.abc import Sequence

    from scanner import FloatArray, Records

    from .decoder import Decoder


class Tokens(NamedTuple):
    """One value for each token of a passage."""

    log_probabilities: FloatArray
    standard_scores: FloatArray
    """The same, less its mean and over its standard deviation among the tokens that the model expected there."""


@runtime_checkable
class ScoresTokens(Protocol):
    """a probability for each token of a text"""

    def tokens(self, records: Records) -> Sequence[Tokens]: ...


@runtime_checkable
class Promptable(Protocol):
    """a language model's weights"""

    @property
    def decoder(self) -> Decoder: ...
