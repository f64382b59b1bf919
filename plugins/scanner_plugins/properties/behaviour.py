"""A few numbers on how one model treats records that it never saw.

A model fits the kind of record best of which it saw most, so the gap in loss between those with a property and those
without follows the property's share. Most of that gap's noise comes from the model's luck with its confidence and with
each class. So the gap is also taken after recalibrating the model, and among records that are otherwise alike.
"""

from collections.abc import Mapping

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

from scanner import BoolArray, FloatArray, IntArray

LARGEST_LOSS = 12.0
"""A forest gives probabilities of 0, and one such record would outweigh all the others."""
MOST_CLASSES = 20
QUANTILES = (0.1, 0.5, 0.9)
GAPS = 3
"""For each condition. The first is the one to rely on where the shadows are few."""


class Behaviour:
    def __init__(self, conditions: Mapping[str, BoolArray], labels: IntArray | None, count: int) -> None:
        self._labels, self._conditions = labels, list(conditions)
        self._common = (
            np.arange(0) if labels is None else np.argsort(-np.bincount(labels), kind="stable")[:MOST_CLASSES]
        )
        classes: list[BoolArray] = [] if labels is None else [labels == label for label in self._common]
        self._plain = np.array([contrast(met, []) for met in conditions.values()]).reshape(-1, count)
        self._adjusted = np.array(
            [
                contrast(met, [*classes, *(other for name, other in conditions.items() if name != key)])
                for key, met in conditions.items()
            ]
        ).reshape(-1, count)

    def of(self, signal: FloatArray) -> FloatArray:
        """From log-probabilities or losses: the gaps of each condition in turn, then the figures for all records."""
        if signal.ndim == 2 and self._labels is not None:
            logs, own = signal.clip(min=-LARGEST_LOSS), (np.arange(len(signal)), self._labels)
            recalibrated, sharpness = recalibrate(logs, self._labels)
            losses, steadier, probabilities = -logs[own], -recalibrated[own], np.exp(logs)
            entropy, correct = -(probabilities * logs).sum(axis=1).mean(), (logs.argmax(axis=1) == self._labels).mean()
            overall = [sharpness, entropy, correct, *probabilities.mean(axis=0)[self._common]]
        else:
            losses = np.clip(signal, *np.quantile(signal, [0.01, 0.99]))
            steadier, overall = np.arcsinh(signal / (np.median(np.abs(signal)) or 1)), []
        gaps = np.column_stack([self._adjusted @ steadier, self._adjusted @ losses, self._plain @ losses])
        return np.array([*gaps.ravel(), losses.mean(), steadier.mean(), *np.quantile(losses, QUANTILES), *overall])

    def views(self, key: str, width: int) -> list[IntArray]:
        """The sets of those numbers that may tell about a property, from the fewest to all."""
        gaps, overall = np.split(np.arange(width), [GAPS * len(self._conditions)])
        if key not in self._conditions:
            return [overall[:2], overall, np.arange(width)]
        own = gaps.reshape(-1, GAPS)[self._conditions.index(key)]
        return [own[:1], own, np.concatenate([own, overall]), np.arange(width)]


def contrast(met: BoolArray, others: list[BoolArray]) -> FloatArray:
    """Weights that give a condition's coefficient in a regression on it and on `others` (Frisch and Waugh, 1933)."""
    known = np.column_stack([np.ones(len(met)), *others])
    rest = met - known @ np.linalg.lstsq(known, met.astype(float))[0]
    return np.asarray(rest / (rest @ rest) if rest @ rest > 1e-6 else 0 * rest)


def recalibrate(logs: FloatArray, labels: IntArray) -> tuple[FloatArray, float]:
    """With the one scale, and the shift for each class, that fit the labels best. Returns that scale too."""
    centred, own = logs - logs.mean(axis=1, keepdims=True), (np.arange(len(labels)), labels)

    def moved(parameters: FloatArray) -> FloatArray:
        return np.asarray(log_softmax(parameters[0] * centred + parameters[1:], axis=1))

    def loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        fitted = moved(parameters)
        errors = np.exp(fitted)
        errors[own] -= 1
        slopes = np.append((errors * centred).sum(), errors.sum(axis=0))
        # A weak prior keeps the answer finite where a model is always right, or a class is absent.
        return float(parameters @ parameters / 2 - fitted[own].sum()) / len(labels), (slopes + parameters) / len(labels)

    best = optimize.minimize(loss, np.append(1.0, np.zeros(logs.shape[1])), jac=True, method="L-BFGS-B").x
    return moved(best), float(best[0])
