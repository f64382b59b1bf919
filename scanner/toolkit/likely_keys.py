"""Keys that could have come before some values, for an owner who has the values alone."""

import math

import numpy as np
from sklearn.utils.extmath import randomized_svd

from scanner import FloatArray

from .scales import column_weights, columns_of

LAGS = 3
MOST_FITTED = 50_000


def is_series(values: FloatArray, key_shape: tuple[int, ...]) -> bool:
    """Whether a key looks like earlier steps of the same columns. Values of one axis are steps of one column."""
    if values.ndim == 2:
        return len(key_shape) == 1 and values.shape[1] > 2 * LAGS
    return values.ndim == 3 and values.shape[1] > 1 and len(key_shape) == 2 and key_shape[1] == values.shape[2]


def likely_keys(values: FloatArray, key_shape: tuple[int, ...], seed: int) -> FloatArray:
    """One random key for each value: a past that could have led to it, or else a noisy summary of it."""
    generator = np.random.default_rng(seed)
    if is_series(values, key_shape):
        past = _backcast(values.reshape(*values.shape[:2], -1), key_shape[0], generator)
        return past.reshape(-1, *key_shape)
    flat = ((values - values.mean(axis=0)) * column_weights(values)).reshape(len(values), -1)
    codes = randomized_svd(flat, max(1, min(math.prod(key_shape), len(flat), flat.shape[1] // 2)), random_state=0)[0]
    keys = 0.3 * generator.standard_normal((len(values), math.prod(key_shape)))
    keys[:, : codes.shape[1]] += codes * np.sqrt(len(values))
    return keys.reshape(-1, *key_shape)


def _backcast(values: FloatArray, steps: int, generator: np.random.Generator) -> FloatArray:
    """A vector autoregression, fitted and run backwards in time, with its own residuals for noise."""
    columns, weights = columns_of(values), column_weights(values)
    scaled, lags = (values - columns.mean(axis=0)) * weights, min(LAGS, values.shape[1] - 1)
    fitted = scaled[: max(1, MOST_FITTED // values.shape[1])]
    spans = np.lib.stride_tricks.sliding_window_view(fitted, lags + 1, axis=1).swapaxes(2, 3)
    spans = spans.reshape(-1, (lags + 1) * values.shape[2])
    earlier, later = np.hsplit(spans, [values.shape[2]])
    slopes = np.linalg.solve(later.T @ later + 0.1 * np.eye(later.shape[1]), later.T @ earlier)
    residuals, known = earlier - later @ slopes, list(scaled[:, :lags].swapaxes(0, 1))
    low, high = columns_of(scaled).min(axis=0), columns_of(scaled).max(axis=0)
    for _ in range(steps):
        step = np.hstack(known[:lags]) @ slopes + residuals[generator.integers(len(residuals), size=len(values))]
        known.insert(0, step.clip(low, high))
    past: FloatArray = np.stack(known[:steps], axis=1) * columns.std(axis=0) + columns.mean(axis=0)
    return past
