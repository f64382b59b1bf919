"""The worker's side of training a fleet. It uses no file: what is worth keeping goes back to the scan."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..contract.arrays import Arrays
from ..contract.capabilities import Trainable
from ..contract.contexts import TrainingJob
from ..contract.records import Records
from ..contract.studies import Signal
from .cache import is_plain
from .defending import Defense


@dataclass(frozen=True)
class Question:
    records: Records
    signal: Signal
    defense: Defense | None

    def put_to(self, model: Any, seed: int) -> Arrays:
        model = self.defense.release(model, seed) if self.defense else model
        return {"signal": np.asarray(getattr(model, self.signal)(self.records), dtype=np.float64)}


@dataclass(frozen=True)
class Task:
    records: Records
    jobs: dict[str, TrainingJob]
    """By each model's key."""
    trained: dict[str, Arrays]
    """The parameters of those that need only be asked."""


@dataclass(frozen=True)
class Progress:
    key: str
    arrays: Arrays
    finished: bool


@dataclass(frozen=True)
class Performer:
    trainer: Trainable
    question: Question | None
    cached: bool

    def __call__(self, task: Task, send: Callable[[Progress], None]) -> dict[str, Arrays]:
        """Each model's answer to the question, or without one its parameters."""

        def save(key: str, arrays: Arrays) -> None:
            if self.cached:
                send(Progress(key, arrays, finished=False))

        todo = {key: job for key, job in task.jobs.items() if key not in task.trained}
        jobs = [replace(job, save_progress=functools.partial(save, key)) for key, job in todo.items()]
        results = {key: self._result(parameters, task.jobs[key]) for key, parameters in task.trained.items()}
        for key, parameters in zip(todo, self.trainer.train(task.records, jobs) if jobs else (), strict=True):
            if self.cached and is_plain(parameters):
                send(Progress(key, parameters, finished=True))
            results[key] = self._result(parameters, todo[key])
        return results

    def _result(self, parameters: Arrays, job: TrainingJob) -> Arrays:
        return self.question.put_to(self.trainer.with_parameters(parameters), job.seed) if self.question else parameters
