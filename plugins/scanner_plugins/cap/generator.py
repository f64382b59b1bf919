"""The paper's prompt generator: Algorithm 2, and Algorithm 3 with `prune`."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from scipy import stats

from scanner import FloatArray, InputError, IntArray
from scanner.toolkit.fitting import Fitting, seeded
from scanner.toolkit.networks import Network
from scanner.toolkit.progress import progress

from .goal import Goal, squared
from .options import CapOptions
from .prior import Examples

Forward = Callable[[torch.Tensor], torch.Tensor]

PAPER_EPOCHS = 500
QUICK_EPOCHS, MOST_QUICK_RECORDS = 40, 100_000
"""By default a quick generator takes that many epochs, or fewer once it has been shown that many records."""
PARETO_QUANTILE = 0.8


def generate_keys(
    model: Forward, goal: Goal, examples: Examples, options: CapOptions, seed: int
) -> tuple[torch.Tensor, dict[str, float]]:
    """Trains the generator to minimise the distance from each value to the model's output for its generated key."""
    settings = options.generator
    with seeded(seed):
        network = Network(settings, goal.values.shape[1:], examples.keys.shape[1:])
    network.scale_for(goal.values.cpu().numpy(), examples.keys if examples.readings is None else examples.readings)
    limits = None if examples.bounds is None else goal.tensor(examples.bounds)

    def keys_for(values: torch.Tensor) -> torch.Tensor:
        keys: torch.Tensor = network(values)
        return keys if limits is None else keys.clamp(*limits)

    def distance(batch: torch.Tensor) -> torch.Tensor:
        return squared(goal.errors(model(keys_for(goal.values[batch])), batch))

    quick = min(QUICK_EPOCHS, math.ceil(MOST_QUICK_RECORDS / len(goal)))
    epochs = settings.training.epochs or (PAPER_EPOCHS if settings.is_transformer else quick)
    fitting = Fitting(network.to(goal.device), settings, seed)
    rows: IntArray = np.arange(len(goal))
    best, stalled, shown, started = math.inf, 0, 0, time.perf_counter()
    with progress("Training the prompt generator", epochs, "epochs") as bar:
        while fitting.epochs < epochs:
            errors = fitting.epoch(rows, distance)
            if not np.isfinite(errors).all():
                raise InputError("probes.cap: the generator's loss is NaN. Lower generator.training.learning_rate.")
            shown += len(rows)
            bar.update()
            mean = float(errors.mean())
            if fitting.has_stalled(mean):
                break
            best, stalled = (mean, 0) if mean < best - options.prune_tolerance else (best, stalled + 1)
            if options.prune and stalled >= options.prune_patience:
                rows, stalled = prune(rows, errors, fewest=len(goal) // 3), 0
    fitting.finish()
    facts = {"training_seconds": round(time.perf_counter() - started, 3), "epochs": fitting.epochs}
    return torch.cat([keys_for(part) for part in goal.values.split(512)]), facts | {"records_shown": shown}


def prune(rows: IntArray, errors: FloatArray, fewest: int) -> IntArray:
    """Drops the rows from the error nearest to a fitted Pareto curve's 80th percentile upwards, worst first."""
    if len(rows) <= max(fewest, 3) or errors.min() == errors.max():
        return rows
    errors = errors.astype(np.float64)
    quantile = stats.genpareto.ppf(PARETO_QUANTILE, *stats.genpareto.fit(errors, floc=errors.min()))
    threshold = errors[np.abs(errors - quantile).argmin()]
    return np.sort(rows[np.argsort(errors, kind="stable")[: max(fewest, 1, int((errors < threshold).sum()))]])
