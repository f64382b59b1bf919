"""Trains models on given draws of a pool: each once, on any executor, resuming where it was stopped."""

import copy
import functools
import itertools
import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..contract.arrays import Arrays, FloatArray, IntArray
from ..contract.capabilities import Portable, Predicts, Trainable
from ..contract.contexts import TrainingJob
from ..contract.hashing import digest
from ..contract.records import Records
from ..contract.studies import Draw, Signal
from ..contract.work import Placement, Work
from .cache import Shelf, code_version
from .defending import Defense
from .tasks import Performer, Progress, Question, Task

type Executor = Callable[[Work], Generator[tuple[int, Any]]]

AT_ONCE = 8
"""Jobs in one call of `train`, for a model that is not portable."""

log = logging.getLogger("scanner")


class BrokenSiblingError(Exception):
    """A sibling diverged, so no probe can learn from it."""


def in_process(work: Work) -> Generator[tuple[int, Any]]:
    return ((number, work.perform(work.task(number), work.keep)) for number in range(work.count))


class Procedure:
    def __init__(self, blank: Trainable, pool: Records, executor: Executor = in_process, *, secret: bool = False):
        """The pool's attributes are for defences alone. A `secret` model is for release, and is never cached."""
        self.described = pool.with_classes(blank.classes) if isinstance(blank, Predicts) else pool
        self.pool = self.described.but(attributes={})
        self.blank = self.trainer = blank
        self.defense: Defense | None = None
        self._executor, self._secret = executor, secret
        self._met: set[str] = set()

    def on(self, pool: Records) -> Procedure:
        return Procedure(self.blank, pool, self._executor)

    def defended(self, defense: Defense) -> Self:
        """Where the defence only changes the release, the two share their trained models."""
        other = copy.copy(self)
        other.defense, other.trainer = defense, defense.trainer(self.blank)
        for name in ("_identity", "_models"):
            vars(other).pop(name, None)
            if other.trainer is self.blank:
                vars(other)[name] = getattr(self, name)
        return other

    def rows(self, draw: Draw) -> IntArray:
        """What that model trains on."""
        return self.defense.choose(self.described, draw.rows(), self._seed(draw)) if self.defense else draw.rows()

    def models(self, draws: Sequence[Draw]) -> Iterator[Any]:
        for draw, parameters in zip(draws, self._results(draws, None), strict=True):
            if not all(np.isfinite(array).all() for array in parameters.values() if array.dtype.kind == "f"):
                raise diverged()
            model = self.trainer.with_parameters(parameters)
            yield self.defense.release(model, self._seed(draw)) if self.defense else model

    def signals(self, draws: Sequence[Draw], records: Records, signal: Signal) -> Iterator[FloatArray]:
        """Each model is asked where it was trained, so the scan need never hold it."""
        for answer in self._results(draws, Question(records.but(attributes={}), signal, self.defense)):
            if np.isnan(answer["signal"]).any():
                raise diverged()
            yield answer["signal"]

    def _seed(self, draw: Draw) -> int | None:
        return None if self._secret else draw.seed

    @functools.cached_property
    def _identity(self) -> str | None:
        parts = (code_version(self.blank, self.trainer), self.trainer.identity)
        return None if self._secret or None in parts else digest(parts)

    @functools.cached_property
    def _models(self) -> Shelf:
        return Shelf(self._identity and "models")

    def _results(self, draws: Sequence[Draw], question: Question | None) -> Iterator[Arrays]:
        keys, shelf, asked = [self._key(draw) for draw in draws], self._models, ""
        if question:
            release = self.defense.identity if self.defense else ""
            shelf = Shelf("signals" if self._identity and release is not None else None)
            asked = "-" + digest(question.records.digest, question.signal, release)[:32]

        def complete(wanted: dict[str, Draw]) -> None:
            with self._models.alone(next(iter(wanted), "")):
                missing = {key: draw for key, draw in wanted.items() if shelf.get(key + asked) is None}
                if reused := wanted.keys() - missing.keys() - self._met:
                    log.info("Reusing %d trained model%s from the cache.", len(reused), "s" * (len(reused) > 1))
                self._met.update(wanted)
                self._perform(missing, question, lambda key, result: shelf.put(key + asked, result))

        complete(dict(zip(keys, draws, strict=True)))
        for key, draw in zip(keys, draws, strict=True):
            while (result := shelf.get(key + asked)) is None:  # Someone has cleared the cache meanwhile.
                complete({key: draw})
            yield result

    def _key(self, draw: Draw) -> str:
        self.pool.fingerprints  # noqa: B018  Hashed once, for all of its parts.
        parts = [self.pool[rows] for rows in (self.rows(draw), draw.validation) if rows is not None]
        units = parts[0].units is not None and parts[0].unit_ids.tolist()  # A defence may protect whole units.
        return digest(self._identity, [part.digest for part in parts], units, draw.seed)

    def _perform(self, draws: dict[str, Draw], question: Question | None, put: Callable[[str, Arrays], None]) -> None:
        performer = Performer(self.trainer, question, cached=self._identity is not None)
        for key in [key for key in draws if self._models.in_memory(key)]:  # Not worth the journey to a worker.
            put(key, performer(self._task({key: draws.pop(key)}), self._keep)[key])
        if not draws:
            return
        portable = isinstance(self.trainer, Portable) and not self._secret
        placement = self.trainer.placement if isinstance(self.trainer, Portable) else Placement(jobs_at_once=AT_ONCE)
        sizes = {key: len(self.rows(draw)) for key, draw in draws.items()}
        alike = sorted(draws, key=lambda key: -sizes[key])  # Those of one size can share batches.
        batches = list(itertools.batched(alike, placement.jobs_at_once, strict=False))
        if any(self._models.get(f"{key}.partial") for key in draws):
            log.info("Resuming where an earlier run stopped.")
        seconds = sum(map(self.trainer.training_seconds, sizes.values())) / len(batches)

        def task(number: int) -> Task:
            return self._task({key: draws[key] for key in batches[number]})

        work = Work(performer, len(batches), task, self._keep, seconds, placement)
        # Closed at once, as a notebook keeps a traceback, which would keep the workers.
        with closing((self._executor if portable else in_process)(work)) as running:
            for _, results in running:
                for key, result in results.items():
                    put(key, result)

    def _task(self, draws: dict[str, Draw]) -> Task:
        trained = {key: found for key in draws if (found := self._models.get(key)) is not None}
        jobs = {
            key: TrainingJob(
                self.rows(draw),
                draw.seed,
                self._models.get(f"{key}.partial"),
                validation=draw.validation,
                secret=self._secret,
            )
            if key not in trained
            else TrainingJob(np.arange(0), draw.seed)
            for key, draw in draws.items()
        }
        used = np.unique(
            np.concatenate([r for job in jobs.values() for r in (job.rows, job.validation) if r is not None])
        )

        def within(job: TrainingJob) -> TrainingJob:
            validation = None if job.validation is None else np.searchsorted(used, job.validation)
            return replace(job, rows=np.searchsorted(used, job.rows), validation=validation)

        return Task(self.pool[used], {key: within(job) for key, job in jobs.items()}, trained)

    def _keep(self, progress: Progress) -> None:
        self._models.put(progress.key if progress.finished else f"{progress.key}.partial", progress.arrays)
        if progress.finished:
            self._models.remove(f"{progress.key}.partial")


def diverged() -> BrokenSiblingError:
    return BrokenSiblingError(
        "a shadow model's loss is NaN: its training diverged. Lower the learning rate under [shadow]."
    )
