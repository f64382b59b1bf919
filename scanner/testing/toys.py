"""Two models in numpy that train in milliseconds, and give their training records away."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from ..contract.arrays import Arrays, FloatArray
from ..contract.capabilities import Trainable
from ..contract.contexts import TargetContext, TrainingJob
from ..contract.errors import InputError
from ..contract.files import save_arrays
from ..contract.options import Options
from ..contract.records import Records
from ..contract.work import Placement
from .options import ToyOptions
from .samples import CLASSES, FEATURES, KEY

SECONDS_PER_PRODUCT = 2e-9
BANDWIDTH = 0.15


def fitted(blank: Trainable, records: Records, seed: int = 0) -> Any:
    """Any trainable target, trained from scratch on all of `records`."""
    (parameters,) = blank.train(records, [TrainingJob(np.arange(len(records)), seed)])
    return blank.with_parameters(parameters)


@dataclass(frozen=True, eq=False)
class Toy:
    parameters: Arrays = field(default_factory=dict, kw_only=True, repr=False)

    @property
    def trained(self) -> bool:
        return bool(self.parameters)

    @property
    def identity(self) -> str:
        return repr(self)

    @property
    def placement(self) -> Placement:
        return Placement(start_seconds=2)

    def with_parameters(self, parameters: Arrays) -> Self:
        return replace(self, parameters=parameters)


@dataclass(frozen=True, eq=False)
class ToyClassifier(Toy):
    """Logistic regression with no penalty. Its defaults fit `toy_records`."""

    classes: tuple[str, ...] = CLASSES
    features: int = FEATURES
    options: ToyOptions = field(default_factory=ToyOptions)
    suffix = ".npz"

    @classmethod
    def of(cls, records: Records, options: ToyOptions) -> Self:
        if records.labels is None or records.inputs.ndim != 2 or not np.isfinite(records.inputs).all():
            raise InputError('the toy classifier takes labelled rows of numbers with no gaps, such as "toy:1000".')
        return cls(records.classes, records.inputs.shape[1], options)

    def predict(self, records: Records) -> FloatArray:
        return np.asarray(log_softmax(records.inputs @ self.parameters["weights"] + self.parameters["bias"], axis=1))

    def loss(self, records: Records) -> FloatArray:
        return -self.predict(records)[np.arange(len(records)), records.y]

    def gradients(self, records: Records) -> Iterator[FloatArray]:
        errors = self._errors(records)
        yield np.hstack([np.einsum("ni,nc->nic", records.inputs, errors).reshape(len(records), -1), errors])

    @property
    def released(self) -> Arrays:
        return self.parameters

    def with_released(self, values: Arrays) -> Self:
        return self.with_parameters(values)

    def save(self, path: Path) -> None:
        save_arrays(Path(path), self.parameters)

    def initial(self, seed: int) -> Self:
        weights = np.random.default_rng(seed).normal(scale=0.01, size=(self.features, len(self.classes)))
        return self.with_parameters({"weights": weights, "bias": np.zeros(len(self.classes))})

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Self:
        return self.of(context.records, ToyOptions.parse({**dict(self.options), **changes}))

    def training_seconds(self, size: int) -> float:
        return SECONDS_PER_PRODUCT * self.options.epochs * size * self.features * len(self.classes)

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterator[Arrays]:
        for job in jobs:
            own, model = records[job.rows], self.initial(job.seed)
            rate = 1 / len(own) / max(1, np.square(own.inputs).mean())
            for _ in range(self.options.epochs):
                errors = model._errors(own)
                model.parameters["weights"] -= rate * own.inputs.T @ errors
                model.parameters["bias"] -= rate * errors.sum(axis=0)
            yield model.parameters

    def _errors(self, records: Records) -> FloatArray:
        """The gradient of each record's loss with respect to its logits."""
        errors = np.exp(self.predict(records))
        errors[np.arange(len(records)), records.y] -= 1
        return errors


@dataclass(frozen=True, eq=False)
class ToyGenerator(Toy):
    """Blends the values whose keys lie nearest among those that it learnt. It fits `toy_values`."""

    key_shape = (KEY,)

    def generate(self, keys: FloatArray) -> FloatArray:
        weights = softmax(-cdist(keys, self.parameters["keys"], "sqeuclidean") / (2 * BANDWIDTH**2), axis=1)
        return np.asarray(weights @ self.parameters["values"])[None]

    def with_gradients(self, inputs: Any) -> Any:
        keys, values = (inputs.new_tensor(self.parameters[name]) for name in ("keys", "values"))
        return (-(inputs[:, None] - keys).square().sum(2) / (2 * BANDWIDTH**2)).softmax(1) @ values

    def loss(self, records: Records) -> FloatArray:
        return np.asarray(np.square(self.generate(_keys(records))[0] - records.inputs).mean(axis=1))

    def constant_loss(self, records: Records) -> FloatArray:
        return np.asarray(np.square(records.inputs - records.inputs.mean(axis=0)).mean(axis=1))

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Self:
        Options.parse(changes)
        return type(self)()

    def training_seconds(self, size: int) -> float:
        return SECONDS_PER_PRODUCT * size

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> list[Arrays]:
        return [{"keys": _keys(records)[job.rows], "values": records.inputs[job.rows]} for job in jobs]


def _keys(records: Records) -> FloatArray:
    if records.keys is None:
        raise InputError("the toy generator takes values with their keys, as `toy_values` gives them.")
    return records.keys
