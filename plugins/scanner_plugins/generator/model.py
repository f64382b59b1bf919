"""What every generator does, wherever it comes from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

import scanner
from scanner import FloatArray, InputError, Records
from scanner.toolkit.fitting import seeded
from scanner.toolkit.scales import mean_squares
from scanner.toolkit.sources import Source

from .task import Shape, Task, same_layout

TRIAL_KEYS = 3
SAME = 1e-3
"""In standard deviations. Two answers this close differ by rounding, and not by sampling."""


class Generator:
    """It has a loss only if the records have keys, and gradients or an endpoint only if its source does."""

    stated_utility = None

    def __init__(self, source: Source, task: Task, taken_as: Shape, draws: int) -> None:
        self.task, self.key_shape = task, task.key_shape
        self._source, self._taken_as, self._most_draws = source, taken_as, draws
        self._draws, self._calls = int(draws == 1 and not source.endpoint), 0  # The trial also lets a run resume.
        self._for_true_keys: dict[bytes, FloatArray] = {}
        if task.has_keys:
            self.loss, self.constant_loss = self._loss, self._constant_loss
        if source.with_gradients:
            self.with_gradients = self._with_gradients
        if source.endpoint:
            self.endpoint = source.endpoint

    @property
    def facts(self) -> Mapping[str, str]:
        facts = self._source.facts | {"shapes": f"keys {self._taken_as}, values {self.task.value_shape}"}
        if self._draws > 1 or (not self._draws and self._source.endpoint):
            facts["draws"] = f"{self._most_draws} queries for each key" + ", if the model samples" * (not self._draws)
        return facts

    def generate(self, keys: FloatArray) -> FloatArray:
        if (known := self._for_true_keys.get(scanner.fingerprint(keys))) is not None:
            return known.copy()
        if not self._draws:
            first, second = (self.draw(keys[:TRIAL_KEYS]) for _ in range(2))
            self._draws = self._most_draws if (np.abs(first - second) * self.task.weights).max() > SAME else 1
        return np.stack([self.draw(keys) for _ in range(self._draws)])

    def draw(self, keys: FloatArray) -> FloatArray:
        self._calls += 1
        with seeded(self._calls):
            outputs = np.asarray(self._source.call(keys.reshape(-1, *self._taken_as)), dtype=np.float64)
        if outputs.shape[:1] != (len(keys),) or not same_layout(outputs.shape[1:], self.task.value_shape):
            raise InputError(
                f"for {len(keys)} keys of shape {self._taken_as} the model gives outputs of shape {outputs.shape}, and "
                f"a value has shape {self.task.value_shape}. Check data.window, data.key_length and data.columns."
            )
        if not np.isfinite(outputs).all():
            raise InputError("the model gives NaN or infinite outputs for some keys.")
        return outputs.reshape(-1, *self.task.value_shape)

    def _with_gradients(self, keys: torch.Tensor) -> Any:
        assert self._source.with_gradients
        return self._source.with_gradients(keys.reshape(-1, *self._taken_as)).reshape(-1, *self.task.value_shape)

    def _loss(self, records: Records) -> FloatArray:
        """Of the closest draw, or of the draws' mean, which is closer where a model only adds noise."""
        if records.keys is None:
            raise InputError("a generator's loss needs the records' keys.")
        draws = self.generate(records.keys)
        self._for_true_keys = {scanner.fingerprint(records.keys): draws}  # Several probes ask in turn.
        errors = (draws - records.inputs) * self.task.weights
        losses: FloatArray = mean_squares(np.concatenate([errors, errors.mean(axis=0)[None]]), leading=2).min(axis=0)
        return losses

    def _constant_loss(self, records: Records) -> FloatArray:
        return mean_squares((records.inputs - self.task.constant) * self.task.weights)
