"""What the kernel hands to each kind of plugin, and what it takes back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .arrays import Arrays, BoolArray, FloatArray, IntArray
    from .records import Records
    from .report import Estimate


@dataclass(frozen=True)
class TargetContext:
    records: Records
    """The records that the model will be asked about, without their groups."""
    folder: Path = Path()
    """What the recipe's paths are relative to."""
    trust_code: bool = False
    """Whether the user allowed files that can run code. Only the command line or the caller can."""


@dataclass(frozen=True)
class TrainingJob:
    rows: IntArray
    seed: int
    progress: Arrays | None = None
    """What an interrupted attempt last passed to `save_progress`."""
    save_progress: Callable[[Arrays], None] = lambda progress: None


@dataclass(frozen=True)
class Sibling:
    """A model like the target, trained from scratch on records that the attacker knows."""

    model: Any
    members: Records
    non_members: Records


@dataclass(frozen=True)
class ProbeContext:
    target: Any
    """Has every capability that the probe `needs`."""
    records: Records
    """Every audited record, in an order that says nothing of its group."""
    siblings: Callable[[int], list[Sibling]]
    """The first n siblings, shared with other probes and cached."""
    seed: int


@dataclass(frozen=True)
class Evidence:
    scores: FloatArray
    """One finite score per record. Higher always means "member"."""
    variant: str = "default"
    guesses: BoolArray | None = None
    """The attacker's own yes or no for each record, where the attack sets a threshold."""


@dataclass(frozen=True)
class Truth:
    positive: BoolArray
    """True for the group under test (members, or suspects), False for non-members."""
    units: IntArray
    """Numbered from 0. No unit spans both groups."""


@dataclass(frozen=True)
class CheckContext:
    records: Records
    truth: Truth
    population: Records | None
    seed: int


@dataclass(frozen=True)
class Difference:
    """What a check found."""

    p_value: float
    """For "the groups are drawn alike", corrected for all that the check tried."""
    detail: str
    """The largest difference in a sentence, true whether or not it is significant. No record's content."""
    metrics: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True)
class Answers:
    """How the target did at its own task."""

    predictions: IntArray
    labels: IntArray


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Estimate] = field(default_factory=dict)
    plots: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """Named series for each picture. They go into report.json, so keep them short."""
