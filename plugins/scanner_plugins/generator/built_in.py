"""Generators that the scan can train: targets for a study, and references for any generator."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
import torch

import scanner
from scanner import Arrays, InputError, Records, TargetContext, TrainingJob
from scanner.toolkit.fitting import Fitting, arrays_of, load_arrays, seeded
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.likely_keys import likely_keys
from scanner.toolkit.network_options import NetworkOptions
from scanner.toolkit.networks import Network, operations
from scanner.toolkit.progress import progress
from scanner.toolkit.sources.modules import from_module

from .model import Generator
from .task import Task

FORMAT = 1
METADATA_KEY = "model-privacy-scanner-generator"
SECONDS_BETWEEN_SAVES = 10
SECONDS_PER_STEP = 1e-3
MOST_QUICK_STEPS = 10_000
HELD_FOR_STOPPING = 0.15
STEPS_IN_A_SCALE = 32


class BuiltIn(Generator):
    suffix = ".safetensors"

    def __init__(
        self, options: NetworkOptions, task: Task, hardware: Hardware, parameters: Arrays | None = None
    ) -> None:
        self.options, self._hardware, self._parameters = options, hardware, parameters
        with seeded(0):
            network = Network(options, task.key_shape, task.value_shape)
        if parameters is not None:
            load_arrays(network, parameters)
        self._weights = {name for name, _ in network.named_parameters()}
        width, layers = options.size
        self.origin = {"network": f"{options.architecture}, width {width}, layers {layers}"}
        super().__init__(from_module(network, self.origin, hardware.device), task, task.key_shape, draws=1)

    @property
    def trained(self) -> bool:
        return self._parameters is not None

    @property
    def identity(self) -> str:
        return scanner.digest(self._settings, self._hardware.name, torch.__version__)

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Self:
        # Another architecture brings its own sizes and training.
        kept = {} if "architecture" in changes else self.options.model_dump(exclude_unset=True)
        options = NetworkOptions.parse(scanner.merge(kept, changes))
        if context.records.inputs.shape[1:] != self.task.value_shape:
            raise InputError(f"its records must be values of shape {self.task.value_shape}, as the audited ones are.")
        return type(self)(options, replace(self.task, has_keys=context.records.keys is not None), self._hardware)

    def training_seconds(self, size: int) -> float:
        each = 3 * operations(self.options, self.task.key_shape, self.task.value_shape)
        arithmetic = size * each / (self._hardware.operations_per_second(torch.float32) / 4)
        return self._epochs(size) * (arithmetic + self._batches(size) * SECONDS_PER_STEP)

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        with progress("Training", sum(self._epochs(len(job.rows)) for job in jobs), "epochs") as bar:
            for job in jobs:
                yield self._train_one(records, job, bar.update)

    def with_parameters(self, parameters: Arrays) -> Self:
        return type(self)(self.options, self.task, self._hardware, parameters)

    @property
    def placement(self) -> scanner.Placement:
        gpu, start_seconds = self._hardware.is_gpu, self._hardware.start_seconds
        return scanner.Placement(gpu, fills_machine=self.options.is_transformer, start_seconds=start_seconds)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options, self.task, self._hardware, self._parameters)

    @property
    def released(self) -> Arrays:
        """The weights. Noise would ruin the columns' scales."""
        return {name: value for name, value in (self._parameters or {}).items() if name in self._weights}

    def with_released(self, values: Arrays) -> Self:
        parameters = self._parameters or {}
        if not all(np.array_equal(value, parameters[name]) for name, value in values.items()):
            parameters = parameters | _coarse_scales(parameters)
        return self.with_parameters(parameters | {name: value.astype(np.float32) for name, value in values.items()})

    def save(self, path: Path) -> None:
        if self._parameters is None:
            raise InputError("this generator is not trained yet.")
        metadata = {METADATA_KEY: json.dumps({"format": FORMAT, **self._settings})}
        Path(path).write_bytes(safetensors.numpy.save(self._parameters, metadata))

    @property
    def _settings(self) -> dict[str, Any]:
        shapes = {"key_shape": self.task.key_shape, "value_shape": self.task.value_shape}
        width, layers = self.options.size
        training = {"learning_rate": self.options.learning_rate, "patience": self.options.patience}
        resolved = {"width": width, "layers": layers, "training": training}
        return shapes | {"network": scanner.merge(self.options.model_dump(), resolved)}

    def _batches(self, size: int) -> int:
        return math.ceil(size / self.options.training.batch_size)

    def _epochs(self, size: int) -> int:
        usual = 1000 if self.options.is_transformer else min(100, math.ceil(MOST_QUICK_STEPS / self._batches(size)))
        return self.options.training.epochs or usual

    def _train_one(self, records: Records, job: TrainingJob, advance: Callable[[int], object]) -> Arrays:
        own = records[np.concatenate([job.rows, job.rows[:0] if job.validation is None else job.validation])]
        keys = likely_keys(own.inputs, self.key_shape, job.seed) if own.keys is None else own.keys
        rows, validation = np.split(np.arange(len(own)), [len(job.rows)])
        with seeded(job.seed):
            network = Network(self.options, self.key_shape, self.task.value_shape)
        # The paper scales by all the data. Its sigmoid could otherwise never reach a validation set that lies apart.
        network.scale_for(keys, own.inputs)
        if self.options.patience and not len(validation) and len(rows) > 1:
            shuffled = np.random.default_rng(job.seed).permutation(rows)
            validation, rows = np.split(shuffled, [math.ceil(HELD_FOR_STOPPING * len(rows))])
        device = self._hardware.device
        inputs, outputs = (torch.tensor(array, dtype=torch.float32, device=device) for array in (keys, own.inputs))

        def loss(batch: torch.Tensor) -> torch.Tensor:
            return network.training_loss(inputs[batch], outputs[batch])

        fitting, epochs = Fitting(network.to(device), self.options, job.seed), self._epochs(len(job.rows))
        if job.progress:
            fitting.restore(job.progress)
            advance(fitting.epochs)
        saved_at = time.monotonic()
        while fitting.epochs < epochs:
            fitting.epoch(rows, loss)
            advance(1)
            if self.options.patience and len(validation):
                with torch.no_grad():
                    held_out = torch.cat([loss(batch) for batch in torch.tensor(validation).split(512)])
                if fitting.has_stalled(float(held_out.mean())):
                    advance(epochs - fitting.epochs)
                    break
            if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                job.save_progress(fitting.state())
                saved_at = time.monotonic()
        fitting.finish()
        return arrays_of(network)


def _coarse_scales(parameters: Arrays) -> Arrays:
    """No noise covers them, and they are exact figures of the training records: a column's minimum is a reading."""
    coarse: Arrays = {}
    for side in ("input", "output"):
        step = 2 ** np.floor(np.log2(parameters[f"{side}_scale"])) / STEPS_IN_A_SCALE
        coarse |= {name: np.round(parameters[name] / step) * step for name in (f"{side}_shift", f"{side}_scale")}
    return coarse
