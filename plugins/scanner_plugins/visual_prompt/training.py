"""The trainer: one prompt or many, on a CPU or a GPU.

Prompts that take the same steps form a cohort. They sit in one tensor under one optimiser, whose updates are
elementwise, so each learns as it would alone.
"""

import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from scanner import Arrays, IntArray, Records, TrainingJob
from scanner.toolkit.hardware import Map
from scanner.toolkit.progress import progress

from .label_maps import frequency_map
from .options import Training
from .passes import Cohort, Passes
from .pipeline import Pipeline

SECONDS_BETWEEN_SAVES = 10
GPU_COHORT = 32
MILESTONES = (0.5, 0.72)


def learning_rate(step: int, steps: int, settings: Training) -> float:
    """A straight climb, then half a cosine down to zero, or a tenth at each milestone."""
    if step < settings.warmup_steps:
        return settings.peak_rate * (step + 1) / settings.warmup_steps
    if settings.schedule == "steps":
        epoch = step * settings.epochs // steps
        return settings.peak_rate * 0.1 ** sum(epoch >= int(share * settings.epochs) for share in MILESTONES)
    done = (step - settings.warmup_steps) / (steps - settings.warmup_steps)
    return settings.peak_rate * (1 + math.cos(math.pi * done)) / 2


def initial_prompt(seed: int, cells: int) -> torch.Tensor:
    return torch.tensor(np.random.default_rng(seed).standard_normal((3, cells), dtype=np.float32))


def initial_layer(seed: int, classes: int, outputs: int) -> torch.Tensor:
    """Drawn as `torch.nn.Linear` draws its own."""
    values = np.random.default_rng([seed, 0, 2]).uniform(-1, 1, (classes, outputs + 1)) / math.sqrt(outputs)
    return torch.tensor(values, dtype=torch.float32)


def initial_parameters(pipeline: Pipeline, seed: int, label_map: IntArray | None, classes: int) -> Arrays:
    cells = len(pipeline.layout.cells)
    prompt = (torch.zeros(3, cells) if pipeline.inset else initial_prompt(seed, cells)).numpy()
    if label_map is None:
        return {"prompt": prompt, "linear": initial_layer(seed, classes, pipeline.backbone.outputs).numpy()}
    return {"prompt": prompt, "label_map": label_map}


def epoch_order(seed: int, epoch: int, count: int) -> IntArray:
    """Depends on nothing earlier, so that a resumed job sees the batches that it would have seen."""
    return np.random.default_rng([seed, epoch + 1]).permutation(count)


class Trainer:
    def __init__(self, pipeline: Pipeline, settings: Training, dtype: torch.dtype) -> None:
        self.pipeline, self.settings, self.dtype = pipeline, settings, dtype
        self.device = pipeline.hardware.device
        self.cohort_size = GPU_COHORT if pipeline.hardware.is_gpu else 1
        self._network = pipeline.backbone.on(self.device, dtype)

    def train(
        self, records: Records, jobs: Sequence[TrainingJob], label_maps: Sequence[IntArray] | None
    ) -> Iterator[Arrays]:
        """Yields each job's parameters in order, as soon as its cohort has finished. No maps means linear layers."""
        used = np.unique(np.concatenate([job.rows for job in jobs]))
        self._pixels = self.pipeline.pixels(records.inputs[used])
        self._labels = records.y[used].astype(np.int64)
        left = sum(len(job.rows) * (self._steps(job) - _step_reached(job)) // self._batches(job) for job in jobs)
        with progress("Training", left, "images") as bar:
            for _, alike in itertools.groupby(
                range(len(jobs)), lambda n: (self._steps(jobs[n]), _step_reached(jobs[n]))
            ):
                for cohort in itertools.batched(alike, self.cohort_size, strict=False):
                    members = [jobs[n] for n in cohort]
                    rows = [np.searchsorted(used, job.rows) for job in members]
                    maps = label_maps and [label_maps[n] for n in cohort]
                    parameters = self._start(members, maps, len(records.classes))
                    with self.pipeline.hardware.parallel() as parallel, torch.enable_grad():
                        self._train_cohort(members, rows, parameters, parallel, bar.update)
                    for n in range(len(cohort)):
                        yield {name: value[n].detach().cpu().numpy() for name, value in parameters.items()}

    def _start(self, jobs: list[TrainingJob], maps: Sequence[IntArray] | None, classes: int) -> Cohort:
        starts = [
            initial_parameters(self.pipeline, j.seed, maps[n] if maps else None, classes) for n, j in enumerate(jobs)
        ]
        stacked = {name: torch.tensor(np.stack([start[name] for start in starts])) for name in starts[0]}
        return {name: value.to(self.device).requires_grad_(name != "label_map") for name, value in stacked.items()}

    def _batches(self, job: TrainingJob) -> int:
        return math.ceil(len(job.rows) / self.settings.batch_size)

    def _steps(self, job: TrainingJob) -> int:
        return self._batches(job) * self.settings.epochs

    def _train_cohort(
        self,
        jobs: list[TrainingJob],
        rows: Sequence[IntArray],
        cohort: Cohort,
        parallel: Map,
        advance: Callable[[int], object],
    ) -> None:
        layout, size, remap = self.pipeline.layout, self.settings.batch_size, self.settings.remap_epochs
        optimizer = self._optimizer([value for value in cohort.values() if value.requires_grad])
        if jobs[0].progress:
            _restore(jobs, cohort, optimizer)
        steps, saved_at = self._steps(jobs[0]), time.monotonic()
        passes = Passes(self.pipeline, self.dtype, self._pixels, self._labels, cohort)
        orders: list[IntArray] = []
        for step in range(_step_reached(jobs[0]), steps):
            epoch, batch = divmod(step, self._batches(jobs[0]))
            if batch == 0 or not orders:
                orders = [own[epoch_order(job.seed, epoch, len(own))] for job, own in zip(jobs, rows, strict=True)]
            batches = [order[batch * size : (batch + 1) * size] for order in orders]
            canvases = self.pipeline.canvases(cohort["prompt"], [layout.place(job.seed, step, 1) for job in jobs])
            if remap and step and batch == 0 and epoch % remap == 0:
                self._remap(canvases.detach(), rows, cohort["label_map"], parallel)
            optimizer.zero_grad()
            passes.backward(canvases, batches, parallel)
            optimizer.param_groups[0]["lr"] = learning_rate(step, steps, self.settings)
            optimizer.step()
            advance(sum(map(len, batches)))
            if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                _save(jobs, step + 1, cohort, optimizer)
                saved_at = time.monotonic()

    def _optimizer(self, learnt: list[torch.Tensor]) -> torch.optim.Optimizer:
        settings = self.settings
        if settings.optimizer == "adam":
            return torch.optim.Adam(learnt, weight_decay=settings.weight_decay)
        return torch.optim.SGD(learnt, momentum=settings.momentum, weight_decay=settings.weight_decay)

    def _remap(self, canvases: torch.Tensor, rows: Sequence[IntArray], maps: torch.Tensor, parallel: Map) -> None:
        """Gives each prompt the outputs that its images now favour, as ILM-VP does."""

        def favourites(offset: torch.Tensor, part: IntArray) -> IntArray:
            images = self.pipeline.apply(self._pixels[part], offset)
            return self._network(images.to(self.dtype)).argmax(dim=1).cpu().numpy()

        labels, shape = self._labels, (maps.shape[1], self.pipeline.backbone.outputs, maps[0, 0].numel())
        for offset, own, label_map in zip(self.pipeline.offsets(canvases).split(1), rows, maps, strict=True):
            parts = np.array_split(own, math.ceil(len(own) / self.pipeline.micro_batch))
            found = np.concatenate(list(parallel(functools.partial(favourites, offset), parts)))
            label_map.copy_(torch.tensor(frequency_map(found, labels[own], *shape)))


def _step_reached(job: TrainingJob) -> int:
    return int(job.progress["steps_done"]) if job.progress else 0


def _save(jobs: list[TrainingJob], steps_done: int, cohort: Cohort, optimizer: torch.optim.Optimizer) -> None:
    state = {name: value.detach() for name, value in cohort.items()}
    for name, value in cohort.items():
        state |= {f"{name}.{slot}": kept for slot, kept in optimizer.state.get(value, {}).items()}
    for n, job in enumerate(jobs):
        own = {name: (value[n] if value.ndim else value).cpu().numpy().copy() for name, value in state.items()}
        job.save_progress({"steps_done": np.array(steps_done), **own})


def _restore(jobs: list[TrainingJob], cohort: Cohort, optimizer: torch.optim.Optimizer) -> None:
    saved = [job.progress or {} for job in jobs]
    state = {
        name: torch.tensor(np.stack([own[name] for own in saved]) if value.ndim else value)
        for name, value in saved[0].items()
    }
    slots = []
    for name, value in cohort.items():
        value.detach().copy_(state[name])
        if value.requires_grad:
            slots.append({key.partition(".")[2]: kept for key, kept in state.items() if key.startswith(f"{name}.")})
    optimizer.load_state_dict({**optimizer.state_dict(), "state": dict(enumerate(slots))})
