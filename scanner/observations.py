"""All that a run saw: enough to score and judge it again without the model."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from .contract.arrays import Arrays, FloatArray, IntArray
from .contract.contexts import Answers, Evidence, Losses, Replicas
from .contract.errors import InputError, refuse_newer
from .contract.files import DAMAGED, load_arrays, save_arrays
from .contract.report import FORMAT, Check, Input, Skipped, Tradeoff
from .inputs.groups import Membership
from .inputs.slices import Slicing

UNDEFENDED = "_undefended"


class Attempt(BaseModel):
    probe: str
    variant: str
    calibrated: bool
    seconds: float
    facts: dict[str, float] = {}
    attacker: str = "naive"


class Trial(BaseModel):
    """An attack on one property, and the truth about the held-out siblings."""

    probe: str
    variant: str
    attacker: str
    seconds: float
    property: str
    values: list[int | float]
    guesses: list[int]
    truth: list[int]
    design_effect: float
    target: list[float] | None
    remarks: list[str]


class Log(BaseModel):
    """The observations that are not arrays."""

    recipe: dict[str, Any]
    target: dict[str, str]
    stated_utility: float | None
    inputs: dict[str, Input]
    versions: dict[str, str]
    created: str
    has_units: bool
    notes: list[str]
    skipped: list[Skipped]
    settings: dict[str, Any] = {}
    """What this point of a sweep changed."""
    results: int = 1
    """How many the run has, each with observations of its own."""
    cuts: int = 1
    """How many ways to cut a series were tried."""
    reversed_at_an_offset: bool = False
    """Whether the non-members look like training data at one of them."""
    is_released: bool = False
    """Whether the target has parameters that a defence could add noise to."""
    slices: dict[str, list[str]] = {}
    """On disk: the values of each attribute by which the records are sliced."""
    checks: list[Check] = []
    attempts: list[Attempt] = []
    trials: list[Trial] = []
    asks_membership: bool = True
    """False where the scan is only about properties. Its records are then those that no sibling saw."""
    siblings_utility: list[float] = []
    """Of each held-out sibling."""
    loss_measure: str = "explained variance"
    """What 1 - loss / constant loss is called."""
    defense: dict[str, Any] | None = None
    tradeoff: Tradeoff | None = None
    doubts: list[str] = []
    """Reasons why finding nothing would mean nothing."""
    errors: list[str] = []


@dataclass(frozen=True)
class Observations:
    log: Log
    membership: Membership
    evidence: list[Evidence]
    """One per attempt in the log."""
    answers: Answers | Losses | None
    undefended: Answers | Losses | None = None

    def __getitem__(self, rows: IntArray) -> Self:
        answers = (own and own[rows] for own in (self.answers, self.undefended))
        return type(self)(self.log, self.membership[rows], [item[rows] for item in self.evidence], *answers)

    @property
    def fixed_in_advance(self) -> tuple[Attempt, Evidence]:
        """The one score for single records and slices: the first that is calibrated, or else the first."""
        index = next((n for n, attempt in enumerate(self.log.attempts) if attempt.calibrated), 0)
        return self.log.attempts[index], self.evidence[index]

    def save(self, path: Path) -> None:
        slices = self.membership.slices
        log = self.log.model_copy(update={"slices": {name: slicing.names for name, slicing in slices.items()}})
        arrays = {"format": np.array(FORMAT), "log": np.array(log.model_dump_json().encode())}
        arrays |= {name: getattr(self.membership, name) for name in ("groups", "rows", "units")}
        arrays |= {f"slices_{number}": slicing.codes for number, slicing in enumerate(slices.values())}
        for suffix, answers in (("", self.answers), (UNDEFENDED, self.undefended)):
            arrays |= {
                name + suffix: own for name, own in (vars(answers) if answers else {}).items() if own is not None
            }
        for number, evidence in enumerate(self.evidence):
            arrays[f"scores_{number}"] = evidence.scores
            if evidence.guesses is not None:
                arrays[f"guesses_{number}"] = evidence.guesses
            replicas = vars(evidence.replicas) if evidence.replicas else {}
            arrays |= {f"{name}_{number}": np.asarray(value) for name, value in replicas.items() if value is not None}
        save_arrays(path, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            arrays = load_arrays(path)
            refuse_newer(path, arrays["format"].item(), FORMAT)
            log = Log.model_validate_json(arrays["log"].item())
            evidence = [
                Evidence(
                    arrays[f"scores_{number}"],
                    attempt.variant,
                    arrays.get(f"guesses_{number}"),
                    attempt.calibrated,
                    _stored(Replicas, arrays, f"_{number}"),
                    attempt.facts,
                )
                for number, attempt in enumerate(log.attempts)
            ]
            answers = (_stored(Answers, arrays, end) or _stored(Losses, arrays, end) for end in ("", UNDEFENDED))
            slices = {name: Slicing(arrays[f"slices_{n}"], log.slices[name]) for n, name in enumerate(log.slices)}
            return cls(log, Membership(arrays["groups"], arrays["rows"], arrays["units"], slices), evidence, *answers)
        except DAMAGED as error:
            raise InputError(f"{path} cannot be read as a run's evidence: {error}") from None


def classified(log_probabilities: FloatArray, labels: IntArray) -> Answers:
    errors = np.exp(log_probabilities)
    predictions = errors.argmax(axis=1)
    errors[np.arange(len(labels)), labels] -= 1
    return Answers(predictions, labels, np.einsum("ij,ij->i", errors, errors))


def _stored[T: (Answers, Losses, Replicas)](kind: type[T], arrays: Arrays, suffix: str = "") -> T | None:
    values: list[Any] = [arrays.get(field.name + suffix) for field in fields(kind)]
    return None if values[0] is None else kind(*(v if v is None or v.ndim else v.item() for v in values))
