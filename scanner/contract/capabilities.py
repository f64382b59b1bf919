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
    from .work import Placement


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
class Saved(Protocol):
    """a way to save it"""

    @property
    def suffix(self) -> str:
        """Of what `save` writes, such as ".safetensors"."""

    def save(self, path: Path) -> None:
        """Write the file or folder that users get: the parameters alone, in the layout that it was read from."""


@runtime_checkable
class Released(Saved, Protocol):
    """parameters that are handed to users"""

    @property
    def released(self) -> Arrays:
        """The numbers that it learnt, as floats. Flattened in this order, they are the columns of any `gradients`."""

    def with_released(self, values: Arrays) -> Self:
        """A copy that holds these, and no longer claims its file's hash or accuracy."""


@runtime_checkable
class PartlySaved(Protocol):
    """settings that its file does not hold"""

    @property
    def unsaved_settings(self) -> Mapping[str, Any]:
        """The keys of `[target]` that a recipe must add to what `save` writes, for the same siblings."""


@runtime_checkable
class Pictured(Protocol):
    """parameters that form a picture"""

    @property
    def picture(self) -> FloatArray:
        """[3, height, width], on the scale of a normalised image, and zero where nothing was learnt."""


@runtime_checkable
class Initialisable(Protocol):
    """a starting point that has seen no data"""

    def initial(self, seed: int) -> Self:
        """The model as its training would start. With `Released` and `RecordGradients`, a defence can train it."""


@runtime_checkable
class Imitable(Protocol):
    """a way to train models like it"""

    def blank(self, context: TargetContext, changes: Mapping[str, Any]) -> Trainable:
        """An untrained model for `context.records`: with these settings apart from `changes`, or a quick stand-in."""


@runtime_checkable
class Referenced(Protocol):
    """a reference model, such as `[shadow] path` names"""

    @property
    def reference(self) -> Loss:
        """A public model that takes the same records. It is used as it stands, and never trained."""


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
class Portable(Protocol):
    """training in other processes"""

    @property
    def placement(self) -> Placement:
        """With this, an untrained model promises to pickle, and to need no file or network where it is unpickled."""


@runtime_checkable
class Timed(Protocol):
    """a quick trial of its training"""

    def trial_seconds(self, records: Records, size: int) -> float:
        """How long one job of `size` such records would take here, by the clock, from a few steps. For dry runs."""


@runtime_checkable
class Documented(Protocol):
    """facts about itself"""

    @property
    def facts(self) -> Mapping[str, str]:
        """Lines for the report, such as the backbone and the hash of the file."""

    @property
    def stated_utility(self) -> float | None:
        """The held-out accuracy that its file claims. Measuring far less means that it is applied wrongly."""


@runtime_checkable
class StandsIn(Protocol):
    """a say on whether it is trained as the target was"""

    @property
    def stands_in(self) -> bool:
        """True for a model that `blank` chose because the target's own training is unknown."""


def lacking(target: object, needs: Iterable[type]) -> str:
    """The end of a sentence that names what the target lacks, or else nothing."""
    missing = [need.__doc__ or need.__name__ for need in dict.fromkeys(needs) if not isinstance(target, need)]
    return f"needs {' and '.join(missing)}, which the target does not give." if missing else ""
