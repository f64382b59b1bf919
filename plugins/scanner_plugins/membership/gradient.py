"""The white-box attack with a branch each for the gradient, posteriors, loss and correctness (Nasr et al., 2019)."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn

from scanner import BoolArray, Evidence, FloatArray, InputError, ProbeContext, Records
from scanner.toolkit.fitting import seeded

from . import LearnedOptions, signals
from .learned import TOP, learn, top_posteriors

SKETCH = 256
BRANCHES = (SKETCH + 1, 2 * TOP, 2, 1)
"""The width of each branch's input."""
WIDTH = 32
BATCH = 128


class Attack(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.branches = nn.ModuleList(nn.Linear(width, WIDTH) for width in BRANCHES)
        # At full weight, the sketch's many numbers would let it learn the shadow's records by heart.
        self.weights = torch.where(torch.arange(sum(BRANCHES)) < SKETCH, 1 / SKETCH, 1)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(len(BRANCHES) * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        features = features * self.weights
        parts = [branch(part) for branch, part in zip(self.branches, features.split(BRANCHES, dim=1), strict=True)]
        log_odds: torch.Tensor = self.head(torch.cat(parts, dim=1))[:, 0]
        return log_odds


def probe(context: ProbeContext, options: LearnedOptions) -> Evidence:
    def describe(model: Any, records: Records) -> FloatArray:
        if not hasattr(model, "gradients"):
            raise InputError("probes.membership.gradient: the shadow model gives no gradients.")
        log_p, losses = model.predict(records), model.loss(records)
        rest = [top_posteriors(log_p), losses, signals.smallness(losses), signals.correctness(log_p, records.y)]
        return np.column_stack([sketch(model.gradients(records), context.seed), *rest])

    def fit(features: FloatArray, is_member: BoolArray, rate: float) -> Callable[[FloatArray], FloatArray]:
        inputs, goals = torch.tensor(features).float(), torch.tensor(is_member).float()
        with seeded(context.seed), torch.enable_grad():
            attack = Attack()
            optimizer = torch.optim.Adam(attack.parameters(), rate, fused=True)
            for _ in range(options.epochs):
                for batch in torch.randperm(len(inputs)).split(BATCH):
                    optimizer.zero_grad()
                    nn.functional.binary_cross_entropy_with_logits(attack(inputs[batch]), goals[batch]).backward()
                    optimizer.step()
        return lambda others: attack(torch.tensor(others).float()).detach().double().numpy()

    return learn(context, options, describe, fit)


def sketch(batches: Iterable[FloatArray], seed: int) -> FloatArray:
    """Each gradient as a count sketch, which keeps inner products, and the logarithm of its length.

    Whole, the gradients of the paper's 8,000 records would take over 2 GB.
    """
    rows = []
    projection: Any = None
    for batch in batches:
        if projection is None:
            generator, size = np.random.default_rng(seed), batch.shape[1]
            signs = generator.choice([-1, 1], size=(size,)).astype(np.float32)
            buckets = generator.integers(SKETCH, size=(size,))
            projection = sparse.csr_array((signs, (np.arange(size), buckets)), (size, SKETCH))
        lengths = np.linalg.norm(batch.astype(np.float64), axis=1)
        rows.append(np.column_stack([batch @ projection, np.log(lengths + 1e-30)]))
    return np.concatenate(rows)
