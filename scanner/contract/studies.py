"""What a probe gets and returns when it asks about a training set as a whole, and not about single records."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .arrays import FloatArray, IntArray
    from .records import Records

type Signal = Literal["predict", "loss"]


@dataclass(frozen=True)
class DesignContext:
    population: Records
    """With its attributes."""
    shadow_data: Records | None
    size: int | None
    """How many records the target learnt from, if the recipe tells."""
    seed: int


@dataclass(frozen=True)
class Draw:
    """One model's training set."""

    rows: Callable[[], IntArray]
    """Drawn anew at each call, and the same each time, so that a large fleet takes no memory."""
    seed: int
    values: dict[str, int] = field(default_factory=dict)
    """For each property, a place in its values."""
    round: int = 0
    """Each round has every combination of values once."""
    validation: IntArray | None = None
    """Other rows, on which the model may decide when to stop."""


@dataclass(frozen=True)
class Design:
    properties: dict[str, tuple[float, ...]]
    """Those to infer, each with its values."""
    shadows: list[Draw]
    """Of the shadow's data if there is any, and else of the population."""
    held_out: list[Draw]
    """Of the population, and from a pool that the shadows do not touch."""
    evaluation: IntArray
    """The rows of the population that no model trains on."""


@dataclass(frozen=True)
class Models:
    """A fleet, trained at first use. It yields one model's worth at a time, and always in the same order."""

    count: int
    signals: Callable[[Signal], Iterator[FloatArray]]
    """What each model's `predict` or `loss` gives for the evaluation records. Cached."""
    each: Callable[[], Iterator[Any]]
    """The models themselves."""


@dataclass(frozen=True)
class StudyContext:
    target: Any
    """None if the scan is about a procedure, and has no file."""
    evaluation: Records
    """Records that no sibling saw, with their attributes."""
    properties: dict[str, tuple[float, ...]]
    shadows: Models
    shadow_values: dict[str, IntArray]
    """For each property, each shadow's place in its values."""
    held_out: Models
    """Their values are secret, and their order says nothing of them."""
    capabilities: Callable[[type], bool]
    """Whether the siblings have a capability."""
    seed: int
    note: Callable[[str], None]


@dataclass(frozen=True)
class Guesses:
    """An attack's answers about one property."""

    property: str
    held_out: IntArray
    """For each held-out sibling, a place in the property's values."""
    target: FloatArray | None = None
    """For the scanned file, the probability of each value. None withholds an estimate."""
    variant: str = "default"
    remarks: list[str] = field(default_factory=list)
