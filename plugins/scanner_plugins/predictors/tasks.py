"""From a model's raw outputs to what probes ask for, however it writes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from scanner import Array, FloatArray, InputError, Records

from .options import Form

NEVER = -700.0
"""The logarithm of a probability of 0, such that its exponential is still a float."""
MOSTLY = 0.75
CHUNK = 8192


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    """The model's, and then any that only the records have."""
    outputs: int
    """How many of them the model knows."""
    form: Form

    @classmethod
    def of(cls, records: Records, declared: Sequence[object], form: Form) -> Self:
        """`declared` are the model's classes, in the order of its outputs, where it has any."""
        if not len(declared):
            if len(records.classes) < 2:
                raise InputError("the records are all of one class. Name the model's classes in target.classes.")
            return cls(records.classes, len(records.classes), form)
        names = names_of(declared)
        try:
            records.with_classes(names)
        except InputError:  # Perhaps a rare class was missing from its training data.
            folded = {name.casefold() for name in names}
            missing = [index for index, name in enumerate(records.classes) if name.casefold() not in folded]
            if np.isin(records.y, missing).mean() > 1 - MOSTLY:
                raise
            return cls((*names, *(records.classes[index] for index in missing)), len(names), form)
        return cls(names, len(names), form)

    def log_probabilities(self, outputs: Array) -> FloatArray:
        outputs = outputs.reshape(len(outputs), -1)
        if self._are_labels(outputs):
            return np.where(
                _labelled(outputs[:, 0]).with_classes(self.names).y[:, None] == np.arange(len(self.names)), 0, NEVER
            )
        outputs = _finite(outputs)
        if outputs.shape[1] != self.outputs and (outputs.shape[1], self.outputs) != (1, 2):
            raise InputError(
                f"the model gives {outputs.shape[1]} outputs for a record, and there are {self.outputs} classes. "
                'Name the class of each output in target.classes, or set target.kind = "regressor".'
            )
        to_logits = self._to_logits(outputs)
        logs = np.full((len(outputs), len(self.names)), NEVER)
        for start in range(0, len(outputs), CHUNK):
            logs[start : start + CHUNK, : self.outputs] = log_softmax(to_logits(outputs[start : start + CHUNK]))
        return logs

    def _are_labels(self, outputs: Array) -> bool:
        if outputs.shape[1] > 1 and self.form == "labels":
            raise InputError(f'output = "labels" means one for each record, and the model gives {outputs.shape[1]}.')
        if self.form != "auto" or outputs.shape[1] > 1:
            return self.form == "labels"
        return outputs.dtype.kind != "f" or bool((outputs % 1 == 0).all())

    def _to_logits(self, outputs: FloatArray) -> Callable[[FloatArray], FloatArray]:
        """Decided once for all of the records."""
        is_single = outputs.shape[1] == 1
        in_range = outputs.min() >= 0 and (outputs.max() <= 1 + 1e-4 or np.allclose(outputs.sum(axis=1), 100, atol=1))
        if self.form == "probabilities" and not in_range:
            raise InputError('its outputs do not all lie between 0 and 1. If they are logits, set output = "logits".')
        if self.form == "logits" or not in_range:
            return lambda part: np.hstack([0 * part, part]) if is_single else part
        return lambda part: np.log((np.hstack([1 - part, part]) if is_single else part).clip(min=np.exp(NEVER)))


@dataclass(frozen=True)
class Numbers:
    mean: float
    spread: float

    @classmethod
    def of(cls, responses: FloatArray) -> Self:
        return cls(float(responses.mean()), float(responses.std()) or 1.0)

    def losses(self, outputs: Array, records: Records) -> FloatArray:
        """Squared errors, in the labels' standard deviations."""
        if outputs.size != len(records):
            raise InputError(
                f"a regressor gives one number for a record, and this model gives {outputs.size // len(records)}. "
                'Set target.kind to "classifier" if they are classes, or else to "generator".'
            )
        assert records.responses is not None
        return np.square((_finite(outputs).ravel() - records.responses) / self.spread)

    def constant_losses(self, records: Records) -> FloatArray:
        return self.losses(np.full(len(records), self.mean), records)


def log_softmax(logits: FloatArray) -> FloatArray:
    """With the top class kept out of the sum, a probability of 1 - 1e-30 keeps its digits."""
    top = logits.argmax(axis=1)[:, None]
    shifted: FloatArray = logits - np.take_along_axis(logits, top, axis=1)
    others = np.exp(shifted)
    np.put_along_axis(others, top, 0, axis=1)
    shifted -= np.log1p(others.sum(axis=1, keepdims=True))
    # Rounding errors depend on the other classes, and would split the ties among equal probabilities.
    mantissas, exponents = np.frexp(np.nan_to_num(shifted, neginf=NEVER))
    return np.asarray(np.ldexp(mantissas.round(12), exponents))


def task_of(records: Records, classes: Sequence[object], form: Form) -> Classes | Numbers:
    if records.responses is not None:
        return Numbers.of(records.responses)
    if records.labels is None:
        raise InputError("the records have no labels. Name their column in data.label (--label), or give (X, y).")
    return Classes.of(records, classes, form)


def names_of(classes: Sequence[object]) -> tuple[str, ...]:
    """A model's classes, in its own order, spelt as the labels of records are."""
    known = _labelled(np.array(classes, dtype=object))
    return tuple(known.classes[index] for index in known.y)


def _labelled(labels: Array) -> Records:
    return Records(labels, labels)


def _finite(outputs: Array) -> FloatArray:
    if outputs.dtype.kind not in "buif":
        raise InputError("the model's outputs are not numbers.")
    outputs = outputs.astype(np.float64, copy=False)
    # Minus infinity is the logarithm of 0, which is fine beside other classes.
    broken = ~np.isfinite(outputs.reshape(len(outputs), -1).max(axis=1))
    if broken.any():
        raise InputError(f"the model's output is empty, NaN or infinite for {broken.sum():,} of the records.")
    return outputs
