"""The values that a model is to give back, and how far an output is from them."""

from dataclasses import dataclass
from typing import Any

import torch

from scanner import FloatArray, Generates, Records
from scanner.toolkit.scales import column_weights

from .distances import Errors

TINY = 1e-12
Rows = torch.Tensor | slice


@dataclass(frozen=True)
class Reply:
    """What a model really gave for one key per record."""

    keys: torch.Tensor
    outputs: torch.Tensor
    """The closest draw."""
    mean: torch.Tensor
    """Of the draws."""
    errors: torch.Tensor
    """Of whichever of those two is closer."""

    def where(self, chosen: torch.Tensor, other: Reply) -> Reply:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Reply(*(own.where(chosen.view(-1, *[1] * (own.ndim - 1)), others) for own, others in pairs))


class Goal:
    def __init__(self, records: Records, errors: Errors, device: torch.device) -> None:
        self.device, self._errors = device, errors
        self.values, self.weights = self.tensor(records.inputs), self.tensor(column_weights(records.inputs))
        self._centre = self.values.mean(dim=0)

    def __len__(self) -> int:
        return len(self.values)

    def tensor(self, array: Any) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    def errors(self, outputs: torch.Tensor, rows: Rows = slice(None)) -> torch.Tensor:
        """[records, errors], in standard deviations."""
        return self._errors(outputs * self.weights, self.values[rows] * self.weights).reshape(len(outputs), -1)

    def constant_errors(self) -> torch.Tensor:
        return self.errors(self._centre.expand_as(self.values))

    def ask(self, model: Generates, keys: FloatArray | torch.Tensor) -> Reply:
        array = keys.detach().cpu().numpy() if isinstance(keys, torch.Tensor) else keys
        draws = self.tensor(model.generate(array))
        candidates = torch.stack([self.errors(outputs) for outputs in [*draws, draws.mean(dim=0)]])
        distances, each = squared(candidates), torch.arange(len(self), device=self.device)
        closest, best = distances[:-1].argmin(dim=0), distances.argmin(dim=0)
        return Reply(self.tensor(array), draws[closest, each], draws.mean(dim=0), candidates[best, each])


def squared(errors: torch.Tensor) -> torch.Tensor:
    """The paper's distance, as a mean and not a sum."""
    return errors.square().mean(dim=-1)


def log_distance(errors: torch.Tensor) -> torch.Tensor:
    return (squared(errors) + TINY).log()
