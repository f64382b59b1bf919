"""DP-SGD with Adam, for any model that gives its records' gradients."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import scanner
from scanner import Arrays, FloatArray, IntArray, Records, TargetContext, TrainingJob
from scanner.toolkit.progress import progress

from . import DpOptions
from .mechanism import RandomBytes, clipped_sum, gaussian, poisson_sample

SECONDS_BETWEEN_SAVES = 10
DECAYS = np.array([[0.9], [0.999]])
"""Of Adam's two moments."""
TRIAL_RECORDS = 64


@dataclass(frozen=True)
class Trainer:
    model: Any
    options: DpOptions
    noise_multiplier: float
    trained = False

    @property
    def identity(self) -> str | None:
        own = self.model.identity
        return own and scanner.digest(own, self.options.model_dump(), self.noise_multiplier)

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Self:
        return replace(self, model=self.model.blank(context, changes))

    def training_seconds(self, size: int) -> float:
        """A model says only what its own training costs."""
        return float(self.model.training_seconds(size))

    def trial_seconds(self, records: Records, size: int) -> float:
        model, some, seconds = self.model.initial(0), records[:TRIAL_RECORDS], []
        for _ in range(2):  # The first warms up.
            started = time.perf_counter()
            clipped_sum(model.gradients(some), np.arange(len(some)), self.options.clip)
            seconds.append((time.perf_counter() - started) / len(some))
        return min(seconds) * size * self.options.sample_rate * self.options.steps

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        with progress("Training privately", len(jobs) * self.options.steps, "steps") as bar:
            for job in jobs:
                yield self._train_one(records[job.rows], job, bar.update)

    def with_parameters(self, parameters: Arrays) -> Any:
        return self.model.initial(0).with_released(parameters)

    def noisy_gradient(self, model: Any, records: Records, units: IntArray, source: RandomBytes) -> FloatArray:
        clip, rate = self.options.clip, self.options.sample_rate
        rows = poisson_sample(units, rate, source)
        total = clipped_sum(model.gradients(records[rows]) if len(rows) else (), units[rows], clip)
        noise = self.noise_multiplier * clip * gaussian(source, sum(value.size for value in model.released.values()))
        return (total + noise) / (rate * (int(units.max()) + 1))  # Not by the batch's own size, which is secret.

    def _train_one(self, records: Records, job: TrainingJob, advance: Callable[[int], object]) -> Arrays:
        options, units, start = self.options, records.unit_ids, self.model.initial(job.seed)
        if options.delta * (count := int(units.max()) + 1) >= 1:
            raise scanner.InputError(
                f"defense.delta: at {options.delta:g}, the guarantee would allow publishing one of these {count:,} "
                f"records outright. Set it to {0.1 / count:.0e} or less."
            )
        shapes = start.released
        values = _flat(shapes)
        rates = options.learning_rate * _flat({k: np.full(v.shape, _typical_size(v)) for k, v in shapes.items()})
        done, moments = 0, np.zeros((2, len(values)))
        if job.progress and job.progress["secret"] >= job.secret:  # Noise from a seed must not reach a release.
            done, values, moments = int(job.progress["done"]), job.progress["values"], job.progress["moments"]
        advance(done)
        saved_at = time.monotonic()
        for step in range(done + 1, options.steps + 1):
            source = os.urandom if job.secret else np.random.default_rng([job.seed, step, 3]).bytes
            gradient = self.noisy_gradient(start.with_released(_shaped(values, shapes)), records, units, source)
            moments = DECAYS * moments + (1 - DECAYS) * np.stack([gradient, gradient**2])
            mean, square = moments / (1 - DECAYS**step)
            decay = (1 + math.cos(math.pi * (step - 1) / options.steps)) / 2
            values = values - rates * decay * mean / np.sqrt(square)  # The noise keeps `square` above zero.
            advance(1)
            if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                marks = {"done": np.array(step), "secret": np.array(job.secret)}
                job.save_progress({"values": values, "moments": moments, **marks})
                saved_at = time.monotonic()
        return _shaped(values, shapes)


class PortableTrainer(Trainer):
    @property
    def placement(self) -> scanner.Placement:
        placement: scanner.Placement = self.model.placement
        return replace(placement, jobs_at_once=1)


def _typical_size(values: FloatArray) -> float:
    """So that one learning rate suits a frame of pixels and a table of embeddings. Zeros count as ones."""
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64)))) or 1.0


def _flat(arrays: Arrays) -> FloatArray:
    return np.concatenate([array.ravel() for array in arrays.values()], dtype=np.float64)


def _shaped(values: FloatArray, like: Arrays) -> Arrays:
    parts = np.split(values, np.cumsum([array.size for array in like.values()])[:-1])
    return {
        name: part.reshape(array.shape).astype(array.dtype)
        for (name, array), part in zip(like.items(), parts, strict=True)
    }
