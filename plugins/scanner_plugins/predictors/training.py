"""Predictors that the scan trains: copies of an estimator, built-in models, or what the user's function makes."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np

from scanner import Array, Arrays, InputError, Records, TargetContext, TrainingJob
from scanner.toolkit.progress import progress

from .model import Ask, Predictor
from .tasks import Classes, Numbers

WORTH_A_PROCESS = 0.1
"""Seconds for one fit. Threads are no help, as most estimators hold Python's lock for much of theirs."""


@dataclass(frozen=True)
class Method:
    name: str
    fit: Callable[[Records, int], Ask]
    """Gets a job's records and its seed."""
    seconds: Callable[[int], float]
    in_workers: bool
    """Whether a fit may run in another process. A user's function may hold a GPU, or anything else."""


Blank = Callable[[TargetContext, Mapping[str, Any]], "Learner"]


class Learner(Predictor):
    identity = None
    """An estimator may hold any code, so nothing identifies it, and it is not cached."""

    def __init__(self, method: Method, task: Classes | Numbers, blank: Blank, fitted: Ask | None = None) -> None:
        super().__init__(fitted or _untrained, task, {"model": method.name})
        self._method, self.blank, self.training_seconds = method, blank, method.seconds
        self.trained = fitted is not None

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        method = self._method
        in_workers = method.in_workers and len(jobs) > 1 and method.seconds(len(jobs[0].rows)) > WORTH_A_PROCESS
        tasks = (joblib.delayed(_fit)(method.fit, method.name, records[job.rows], job.seed) for job in jobs)
        with progress("Training", len(jobs), "models") as bar:
            for fitted in joblib.Parallel(-1 if in_workers else 1, return_as="generator")(tasks):
                bar.update()
                yield {"model": np.fromiter([fitted], object)}

    def with_parameters(self, parameters: Arrays) -> Self:
        return type(self)(self._method, self.task, self.blank, parameters["model"][0])


def _untrained(records: Records) -> Array:
    raise InputError("this model is not trained yet.")


def _fit(fit: Callable[[Records, int], Ask], name: str, records: Records, seed: int) -> Ask:
    try:
        with warnings.catch_warnings(action="ignore"):  # Whoever trained the target has seen these already.
            return fit(records, seed)
    except InputError:
        raise
    except Exception as error:  # The user's estimator or function may raise anything.
        raise InputError(
            f"training {name} on {len(records):,} records failed. {type(error).__name__}: {error!s:.300} "
            "Set target.train to a function that does it, or name a built-in model in shadow.architecture."
        ) from error
