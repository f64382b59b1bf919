"""What a target can do. Probes ask for these, never for a kind of target.

A capability's docstring completes "The probe needs ...", in `scanner describe` and in error messages.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from pathlib import Path

    from .arrays import Arrays, FloatArray
    from .contexts import TargetContext, TrainingJob
    from .records import Records


@runtime_checkable
class Predicts(Protocol):
    """class probabilities"""

    @property
    def classes(self) -> tuple[str, ...]:
        """The name of each output column. The labels of the records that it gets index into these."""

    def predict(self, records: Records) -> FloatArray:
        """Log-probabilities, one row per record."""


@runtime_checkable
class Loss(Protocol):
    """a loss per record"""

    def loss(self, records: Records) -> FloatArray: ...


@runtime_checkable
class Baseline(Protocol):
    """the loss of a constant answer"""

    def constant_loss(self, records: Records) -> FloatArray:
        """What `loss` would be for a model that ignored its input. Without classes, it sets the scale of utility."""


@runtime_checkable
class Generates(Protocol):
    """values for keys"""

    @property
    def key_shape(self) -> tuple[int, ...]: ...

    def generate(self, keys: FloatArray) -> FloatArray:
        """[draws, keys, *a value's shape], in the data's own units. One draw, unless the model samples."""


@runtime_checkable
class Differentiable(Protocol):
    """gradients"""

    def with_gradients(self, inputs: Any) -> Any:
        """The model's output for a torch tensor, on that tensor's device, such that gradients flow back to it."""


@runtime_checkable
class RecordGradients(Protocol):
    """the gradients of its parameters"""

    def gradients(self, records: Records) -> Iterable[FloatArray]:
        """Of each record's own loss, as consecutive batches [records, parameters]. Its siblings must give them too."""


class Endpoint(Protocol):
    address: str
    """With no credentials in it."""
    budget: int
    """The most inputs that a scan may send."""

    def queries_left(self) -> float:
        """How many more inputs a probe may ask about, allowing for retries and for repeated draws."""

    def finish(self) -> None:
        """The run is complete, so answers that were kept to resume it can go."""


@runtime_checkable
class Remote(Protocol):
    """an endpoint"""

    @property
    def endpoint(self) -> Endpoint: ...


@runtime_checkable
class Released(Protocol):
    """parameters that can be saved"""

    def save(self, path: Path) -> None:
        """Write the file that users of the model would get."""


@runtime_checkable
class Imitable(Protocol):
    """a way to train models like it"""

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Trainable:
        """An untrained model for `context.records`: with these settings apart from `changes`, or a quick stand-in."""


@runtime_checkable
class Trainable(Imitable, Protocol):
    """a way to train it"""

    @property
    def trained(self) -> bool:
        """False asks the scan to train this target on the members."""

    @property
    def identity(self) -> str | None:
        """All that decides what `train` returns, other than its arguments and code. None turns the cache off."""

    def training_seconds(self, size: int) -> float:
        """Roughly how long one job of `size` records takes. It decides which probes run, so use no clock."""

    def train(self, records: Records, jobs: Sequence[TrainingJob]) -> Iterable[Arrays]:
        """The parameters of one model per job, in order, each trained from scratch."""

    def with_parameters(self, parameters: Arrays) -> Self: ...


@runtime_checkable
class Documented(Protocol):
    """facts about itself"""

    @property
    def facts(self) -> Mapping[str, str]:
        """Lines for the report, such as the backbone and the hash of the file."""

    @property
    def stated_utility(self) -> float | None:
        """The held-out accuracy that its file claims. Measuring far less means that it is applied wrongly."""
