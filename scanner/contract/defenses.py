"""What a defence can do. It has any of these, and inherits from nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.random import Generator

    from .arrays import Arrays, IntArray
    from .capabilities import Trainable
    from .records import Records


@runtime_checkable
class ChangesRecords(Protocol):
    def choose(self, records: Records, generator: Generator) -> IntArray:
        """Which of a training set's records to train on. They come with their attributes, and a row may repeat."""


@runtime_checkable
class ChangesTraining(Protocol):
    def trainer(self, blank: Any) -> Trainable:
        """Trains in place of `blank`. Its `identity` must cover the defence's options."""


@runtime_checkable
class ChangesRelease(Protocol):
    def release(self, values: Arrays, generator: Generator) -> Arrays:
        """From a model's `released` values to those that users get. Draw all randomness from `generator`."""


@runtime_checkable
class Tunable(Protocol):
    def strengths(self, target: Any) -> Sequence[float]:
        """The values of its strength option that `scanner defend` searches, weakest first, for this trained target."""
