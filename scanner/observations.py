"""All that a run saw: enough to score and judge it again without the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from .contexts import Answers, Evidence
from .errors import InputError
from .files import DAMAGED, load_arrays, save_arrays
from .groups import Membership
from .report import FORMAT, Check, Input, Skipped


class Attempt(BaseModel):
    probe: str
    variant: str
    calibrated: bool
    seconds: float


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
    checks: list[Check] = []
    attempts: list[Attempt] = []
    doubts: list[str] = []
    """Reasons why finding nothing would mean nothing."""
    errors: list[str] = []


@dataclass(frozen=True)
class Observations:
    log: Log
    membership: Membership
    evidence: list[Evidence]
    """One per attempt in the log."""
    answers: Answers | None

    def save(self, path: Path) -> None:
        arrays = {"format": np.array(FORMAT), "log": np.array(self.log.model_dump_json().encode())}
        arrays |= vars(self.membership) | (vars(self.answers) if self.answers else {})
        for number, evidence in enumerate(self.evidence):
            arrays[f"scores_{number}"] = evidence.scores
            if evidence.guesses is not None:
                arrays[f"guesses_{number}"] = evidence.guesses
        save_arrays(path, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            arrays = load_arrays(path)
            if arrays["format"] > FORMAT:
                raise InputError(f"{path} has format {arrays['format']}, from a newer scanner. Upgrade to read it.")
            log = Log.model_validate_json(arrays["log"].item())
            evidence = [
                Evidence(arrays[f"scores_{number}"], attempt.variant, arrays.get(f"guesses_{number}"))
                for number, attempt in enumerate(log.attempts)
            ]
            answers = Answers(arrays["predictions"], arrays["labels"]) if "predictions" in arrays else None
            return cls(log, Membership(arrays["groups"], arrays["rows"], arrays["units"]), evidence, answers)
        except DAMAGED as error:
            raise InputError(f"{path} cannot be read as a run's evidence: {error}") from None
