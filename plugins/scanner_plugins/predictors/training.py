"""Predictors that the scan trains: copies of an estimator, built-in models, or what the user's function makes."""

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from scanner import Array, Arrays, InputError, Placement, Records, TargetContext, TrainingJob

from .identity import library_digest
from .model import Ask, Predictor
from .saving import save
from .tasks import Classes, Numbers

START_SECONDS = 1.5


@dataclass(frozen=True)
class Method:
    name: str
    fit: Callable[[Records, int], Ask]
    """Gets a job's records and its seed."""
    seconds: Callable[[int], float]
    in_workers: bool
    """Whether a fit may run in another process. A user's function may hold a GPU, or anything else."""
    settings: Callable[[], object] | None = None
    """All that decides a fit, other than its records and seed."""
    stands_in: bool = False
    suffix: str | None = None
    """Where what it fits takes the same inputs as the target, and so can be saved in its place."""


Blank = Callable[[TargetContext, Mapping[str, Any]], "Learner"]


class Learner(Predictor):
    def __init__(self, method: Method, task: Classes | Numbers, blank: Blank | None, fitted: Ask | None = None) -> None:
        super().__init__(fitted or _untrained, task, {"model": method.name})
        self._method, self.blank, self.training_seconds = method, blank, method.seconds
        self.trained, self.stands_in = fitted is not None, method.stands_in
        if method.suffix:
            self.suffix, self.save = method.suffix, lambda path: save(getattr(fitted, "estimator", None), Path(path))
        if method.in_workers:
            self.placement = Placement(start_seconds=START_SECONDS)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker only trains. `blank` and the estimates hold the target's source, which may not pickle."""
        method = replace(self._method, seconds=float, settings=None)
        return type(self), (method, self.task, None, self._ask if self.trained else None)

    @functools.cached_property
    def identity(self) -> str | None:
        """Its fitted estimators are never cached, as only a pickle could hold them. Their answers are."""
        return self._method.settings and library_digest((self._method.settings(), vars(self.task)))

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        for job in jobs:
            yield {
                "model": np.fromiter([_fit(self._method.fit, self._method.name, records[job.rows], job.seed)], object)
            }

    def with_parameters(self, parameters: Arrays) -> Self:
        return type(self)(self._method, self.task, self.blank, parameters["model"][0])


def _untrained(records: Records) -> Array:
    raise InputError("this model is not trained yet.")


def _fit(fit: Callable[[Records, int], Ask], name: str, records: Records, seed: int) -> Ask:
    try:
        with warnings.catch_warnings(action="ignore"):  # Whoever trained the target has seen these already.
            return fit(records, seed)
    except InputError, MemoryError:
        raise
    except Exception as error:  # The user's estimator or function may raise anything.
        raise InputError(
            f"training {name} on {len(records):,} records failed. {type(error).__name__}: {error!s:.300} "
            "Set target.train to a function that does it, or name a built-in model in shadow.architecture."
        ) from error
