"""The `dp-sgd` defence: how much noise a budget needs, and the trainer that adds it."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any

from opacus.accountants.utils import get_noise_multiplier

import scanner

from . import DpOptions
from .training import PortableTrainer, Trainer

BUDGETS = (32, 16, 8, 4, 2, 1, 0.5, 0.25)


@dataclass(frozen=True)
class DpSgd:
    options: DpOptions

    def trainer(self, blank: Any) -> Trainer:
        options = self.options
        noise = noise_multiplier(options.epsilon, options.delta, options.sample_rate, options.steps)
        return (PortableTrainer if isinstance(blank, scanner.Portable) else Trainer)(blank, options, noise)

    def strengths(self, target: Any) -> tuple[float, ...]:
        return BUDGETS


@functools.cache
def noise_multiplier(epsilon: float, delta: float, sample_rate: float, steps: int) -> float:
    """Spends at most `epsilon`, and within 2% of it. The accountant adds its own numerical error to what it reports."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about the far ends of the search.
            noise = get_noise_multiplier(
                target_epsilon=epsilon,
                target_delta=delta,
                sample_rate=sample_rate,
                steps=steps,
                accountant="prv",
                epsilon_tolerance=epsilon / 100,
                eps_error=epsilon / 200,
            )
    except (ValueError, RuntimeError) as error:
        raise scanner.InputError(
            f"dp-sgd: Opacus finds no noise for epsilon {epsilon:g} and delta {delta:g} in {steps:,} steps ({error}). "
            "Raise delta, or take fewer steps."
        ) from None
    return float(noise)
