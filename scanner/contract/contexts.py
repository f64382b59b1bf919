"""What the kernel hands to each kind of plugin, and what it takes back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from .arrays import Array, Arrays, BoolArray, FloatArray, IntArray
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
    population: Records | None = None
    shadow: Mapping[str, Any] = field(default_factory=dict)
    """The keys of `[shadow]` that `blank` will get, for a target whose capabilities depend on them."""


@dataclass(frozen=True)
class TrainingJob:
    rows: IntArray
    seed: int
    progress: Arrays | None = None
    """What an interrupted attempt last passed to `save_progress`."""
    save_progress: Callable[[Arrays], None] = lambda progress: None
    validation: IntArray | None = None
    """Other rows, on which the model may decide when to stop."""
    secret: bool = False
    """The model is for release, so any noise that protects it must come from the system's entropy, not the seed."""


@dataclass(frozen=True)
class Sibling:
    """A model like the target, trained from scratch on records that the attacker knows."""

    model: Any
    members: Records
    non_members: Records


@dataclass(frozen=True)
class References:
    """What many siblings make of each record: a row for each model, and a column for each record.

    The audited records come first. Any more are from the models' own pool, for tuning an attack.
    """

    losses: FloatArray
    seen: BoolArray
    """Whether that model trained on that record."""


@dataclass(frozen=True)
class ProbeContext:
    target: Any
    """Has every capability that the probe `needs`."""
    records: Records
    """Every audited record, in an order that says nothing of its group."""
    siblings: Callable[[int], list[Sibling]]
    """The first n siblings, shared with other probes and cached."""
    references: Callable[[], References]
    """Of the `Fleet` that the probe's spec asks for. Likewise shared."""
    seed: int
    population: Records | None
    doubt: Callable[[str], None]
    """Gives a reason why finding nothing would mean nothing. The scan then cannot end in `no_leak_found`."""
    note: Callable[[str], None]
    """Adds a sentence to the report's notes."""


@dataclass(frozen=True)
class Replicas:
    """For each record, the closest that the target came to giving it back."""

    originals: Array
    prompts: Array
    outputs: Array
    """Numbers, or texts."""
    distances: FloatArray
    tolerance: float | None
    """Closer than this is a violation. If None, a scorer sets it from the non-members, for `false_alarms`."""
    false_alarms: float

    def __getitem__(self, rows: IntArray) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in ("originals", "prompts", "outputs", "distances")}
        return replace(self, **arrays)


@dataclass(frozen=True)
class Evidence:
    scores: FloatArray
    """One finite score per record. Higher always means "member"."""
    variant: str = "default"
    guesses: BoolArray | None = None
    """The attacker's own yes or no for each record, where the attack sets a threshold."""
    calibrated: bool = False
    """Whether the scores allow for how hard each record is. A probe yields its strongest such variant first."""
    replicas: Replicas | None = None
    facts: dict[str, float] = field(default_factory=dict)
    """Figures about the attack itself, such as its training time."""

    def __getitem__(self, rows: IntArray) -> Self:
        guesses = None if self.guesses is None else self.guesses[rows]
        return replace(self, scores=self.scores[rows], guesses=guesses, replicas=self.replicas and self.replicas[rows])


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
    plots: dict[str, dict[str, list[float]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Answers:
    """How the target did at its own task."""

    predictions: IntArray
    labels: IntArray
    brier_scores: FloatArray | None = None
    """The squared distance of each record's probabilities from its label."""

    def __getitem__(self, rows: IntArray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values() if array is not None))


@dataclass(frozen=True)
class Losses:
    """How the target did at its own task, where that has no classes."""

    losses: FloatArray
    constant_losses: FloatArray

    def __getitem__(self, rows: IntArray) -> Self:
        return type(self)(self.losses[rows], self.constant_losses[rows])


@dataclass(frozen=True, eq=False)
class RecordScores:
    """Each audited record's part in a result, by the one score that was fixed in advance. It reveals membership."""

    GROUPS = ("members", "non_members", "suspects")

    finding: str
    groups: IntArray
    """Indices into `GROUPS`."""
    rows: IntArray
    scores: FloatArray
    p_values: FloatArray
    """NaN, but for suspects in a fair comparison."""
    flagged: BoolArray
    replicas: Replicas | None


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Estimate] = field(default_factory=dict)
    plots: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """Named series for each picture. They go into report.json, so keep them short."""
    facts: dict[str, float] = field(default_factory=dict)
    """Figures that are not rates."""
    remarks: list[str] = field(default_factory=list)
    """Sentences for the reader."""
