"""Training on text, for a whole model and for a soft prompt alike: Adam, with a falling rate, able to resume."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import metadata

import numpy as np
import torch

import scanner
from scanner import Arrays, Records, TrainingJob
from scanner.toolkit.fitting import seeded
from scanner.toolkit.progress import progress

from .decoder import Decoder
from .network import Network
from .options import Training

CLIP = 1.0
SAVE_SECONDS = 10
SAVE_SECONDS_PER_PARAMETER = 1e-6
"""A whole model's state is a gigabyte or more, so it is saved less often."""
START_SECONDS = 10
SAMPLE = 200
TRIAL_STEPS = 3
EFFICIENCY = 0.3
"""Of the hardware's nominal speed. Batches of text are small and ragged."""


@dataclass(frozen=True)
class Tuning:
    base: Network
    training: Training
    tokens_per_record: float

    @classmethod
    def of(cls, base: Network, training: Training, records: Records, prompt_tokens: int = 0) -> Tuning:
        sample = base.encode(records.inputs[:: math.ceil(len(records) / SAMPLE)].tolist())
        return cls(base, training, prompt_tokens + sum(map(len, sample)) / len(sample))

    @property
    def dtype(self) -> torch.dtype:
        precision = self.training.precision
        half = self.base.hardware.has_bfloat16 if precision == "auto" else precision == "bfloat16"
        return torch.bfloat16 if half else torch.float32

    @property
    def identity(self) -> str:
        machine = (str(self.dtype), self.base.hardware.name, torch.__version__, metadata.version("transformers"))
        return scanner.digest(self.base.digest, self.training.model_dump(), machine)

    @property
    def placement(self) -> scanner.Placement:
        return scanner.Placement(self.base.hardware.is_gpu, fills_machine=True, start_seconds=START_SECONDS)

    @property
    def summary(self) -> str:
        epochs = self.training.epochs
        return f"{epochs} epoch{'s' * (epochs > 1)} of Adam at {self.training.learning_rate:g}"

    def seconds(self, size: int, passes: int) -> float:
        """A pass takes two operations per weight and token: forward, backward, and one more if the weights learn."""
        operations = 2 * passes * self.base.module.num_parameters() * self.tokens_per_record
        speed = EFFICIENCY * self.base.hardware.operations_per_second(self.dtype)
        return float(operations * size * self.training.epochs / speed)

    def trial_seconds(self, model: Callable[[Tuning], scanner.Trainable], records: Records, size: int) -> float:
        """By the clock, from a few steps of the model that has those settings."""
        trial = model(replace(self, training=self.training.model_copy(update={"epochs": 1})))
        job = TrainingJob(np.arange(min(len(records), size, TRIAL_STEPS * self.training.batch_size)), seed=0)
        started = time.perf_counter()
        list(trial.train(records, [job]))
        return (time.perf_counter() - started) / len(job.rows) * size * self.training.epochs

    def run(self, decoder: Decoder, parameters: Mapping[str, torch.Tensor], records: Records, job: TrainingJob) -> None:
        """Changes `parameters`, on which the decoder's losses depend."""
        training, device = self.training, self.base.hardware.device.type
        optimizer = torch.optim.Adam(parameters.values(), fused=True)
        per_epoch = math.ceil(len(job.rows) / training.batch_size)
        steps, first = per_epoch * training.epochs, _restore(parameters, optimizer, job.progress)
        pause = SAVE_SECONDS + SAVE_SECONDS_PER_PARAMETER * sum(value.numel() for value in parameters.values())
        saved = time.monotonic()
        with progress("Tuning", steps - first, "steps") as bar, torch.enable_grad():
            for step in range(first, steps):
                epoch, place = divmod(step, per_epoch)
                order = np.random.default_rng([job.seed, epoch]).permutation(job.rows)
                rows = order[place * training.batch_size :][: training.batch_size]
                windows, _ = decoder.windows(records.inputs[rows].tolist())
                with seeded(job.seed, step):  # For dropout.
                    for _, tokens, real in decoder.batches(windows):
                        with torch.autocast(device, self.dtype, enabled=self.dtype != torch.float32):
                            loss = decoder.losses(tokens)[real].sum() / sum(map(len, windows))
                        loss.backward()
                torch.nn.utils.clip_grad_norm_(parameters.values(), CLIP)
                optimizer.param_groups[0]["lr"] = training.learning_rate * (1 - step / steps)
                optimizer.step()
                optimizer.zero_grad()
                bar.update()
                if time.monotonic() - saved >= pause:
                    job.save_progress(_state(parameters, optimizer, step + 1))
                    saved = time.monotonic()


def _state(parameters: Mapping[str, torch.Tensor], optimizer: torch.optim.Adam, steps: int) -> Arrays:
    state = {"steps": np.array(steps)}
    for name, value in parameters.items():
        for part, tensor in {"value": value, **optimizer.state[value]}.items():
            state[f"{name}/{part}"] = tensor.detach().cpu().numpy().copy()
    return state


def _restore(parameters: Mapping[str, torch.Tensor], optimizer: torch.optim.Adam, state: Arrays | None) -> int:
    """Returns how many steps are done."""
    if not state:
        return 0
    for key, array in state.items():
        name, _, part = key.partition("/")
        if part == "value":
            parameters[name].detach().copy_(torch.tensor(array))
        elif part:
            optimizer.state[parameters[name]][part] = torch.tensor(array, device=parameters[name].device)
    return int(state["steps"])
