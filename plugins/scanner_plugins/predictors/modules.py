"""Siblings of a torch module, which the user's function trains."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from scanner import Array
from scanner.toolkit.fitting import seeded
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.sources import Source

ASSUMED_EPOCHS, ASSUMED_BATCH, SECONDS_PER_STEP = 50, 64, 1e-3


def trained_module(function: Callable[..., Any], inputs: Array, goals: Array, seed: int) -> Any:
    """The function gets float32 inputs, and labels as torch's losses want them."""
    labels = torch.tensor(goals, dtype=torch.float32 if goals.dtype.kind == "f" else torch.int64)
    with seeded(seed), torch.enable_grad():
        return function(torch.tensor(inputs, dtype=torch.float32), labels)


def training_seconds(source: Source, example: Array, size: int, device: str) -> float:
    """A guess, as nothing says how long the function trains."""
    with FlopCounterMode(display=False) as counter:
        source.call(example)
    arithmetic = (
        3 * size * int(counter.get_total_flops()) / (Hardware.find(device).operations_per_second(torch.float32) / 4)
    )
    return ASSUMED_EPOCHS * (arithmetic + math.ceil(size / ASSUMED_BATCH) * SECONDS_PER_STEP)
