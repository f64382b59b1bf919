"""Which keys are plausible for each value.

With a key as large as its value, some absurd key gives back almost any record, seen or not. Only a record that the
model learnt comes back for a plausible one.
"""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import RidgeCV

from scanner import FloatArray
from scanner.toolkit.scales import column_weights, columns_of

from .goal import Goal, Rows
from .spread import Spread

FLOOR = 0.01
MOST_PAIRS = 5_000


@dataclass(frozen=True)
class Examples:
    """Keys of the kind that a model takes, each with a value."""

    keys: FloatArray
    values: FloatArray
    readings: FloatArray | None = None
    """Where keys are in the data's own units: every row of them that is known, as [rows, columns]."""

    @property
    def bounds(self) -> FloatArray | None:
        """An endpoint may refuse a reading that no sensor could give."""
        return None if self.readings is None else np.stack([self.readings.min(axis=0), self.readings.max(axis=0)])


class Prior:
    """A Gaussian around a linear guess at the key. A `shift` is a key's place in it, in standard units."""

    def __init__(self, examples: Examples, goal: Goal) -> None:
        keys, values, self._shape = examples.keys[:MOST_PAIRS], examples.values[:MOST_PAIRS], examples.keys.shape[1:]
        key_weights, value_weights = column_weights(keys), column_weights(values)
        key_centre, value_centre = keys.mean(axis=0), values.mean(axis=0)
        inputs, goals, asked = (
            ((array - centre) * weights).reshape(len(array), -1).astype(np.float64)
            for array, centre, weights in (
                (values, value_centre, value_weights),
                (keys, key_centre, key_weights),
                (goal.values.cpu().numpy(), value_centre, value_weights),
            )
        )
        fits = RidgeCV(np.geomspace(1, 1e4, 9)).fit(inputs, goals)
        # With few pairs, the fit's own residuals are far too small. Scale them to the leave-one-out error.
        residuals = goals - fits.predict(inputs).reshape(goals.shape)
        residuals *= np.sqrt(-fits.best_score_ / max(np.mean(residuals**2), 1e-20))
        self._guesses = goal.tensor(fits.predict(asked).reshape(len(asked), -1))
        self._spread = Spread(goal.tensor(residuals), FLOOR)
        self._centre, self._scale = goal.tensor(key_centre), goal.tensor(columns_of(keys).std(axis=0))
        self._bounds = None if examples.bounds is None else goal.tensor(examples.bounds)

    def no_shift(self) -> torch.Tensor:
        return torch.zeros_like(self._guesses)

    def keys(self, shift: torch.Tensor, rows: Rows = slice(None)) -> torch.Tensor:
        scaled = (self._guesses[rows] + self._spread.colour(shift)).view(-1, *self._shape)
        keys = scaled * self._scale + self._centre
        return keys if self._bounds is None else keys.clamp(*self._bounds)
