"""What plugins register: frozen cards that name an implementation without importing it."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from .errors import InputError
from .options import Options


@dataclass(frozen=True, kw_only=True)
class Spec:
    kind: ClassVar[str]
    """The suffix of the hook that registers this kind of spec."""
    name: str
    summary: str
    paper: str = ""
    options: type[Options] = Options


@dataclass(frozen=True, kw_only=True)
class CodeSpec(Spec):
    implementation: str
    """`"module:attr"`, imported at first use."""
    extra: str = ""
    """The extra of its distribution that installs what the implementation imports."""

    def load(self) -> Any:
        try:
            return pkgutil.resolve_name(self.implementation)
        except ModuleNotFoundError as error:
            if not self.extra:
                raise
            raise InputError(
                f'"{self.name}" needs {error.name}, from the extra "{self.extra}". '
                f"Run `pip install '.[{self.extra}]'` in the folder that you installed it from."
            ) from None


@dataclass(frozen=True, kw_only=True)
class TargetSpec(CodeSpec):
    """A thing to audit: `load(context: TargetContext, options)` returns an object with capabilities."""

    kind = "targets"
    accepts: Callable[[Any], bool] = lambda source: False
    """Whether a source implies this kind, when the recipe names none. Gets a path or URL in lower case, or an object,
    which then arrives as the option `model`."""
    suits: Callable[[Any], bool] = lambda records: True
    """Decides among several kinds that accept a source. Gets the audited `Records`."""
    reads: Mapping[str, Any] = field(default_factory=dict)
    """Defaults for the readers' options, such as whether the labels are classes or numbers."""


@dataclass(frozen=True)
class Fleet:
    """The reference models that a probe asks for."""

    count: int | None = None
    """None leaves it to the plan, which goes by their cost."""
    online: bool = True
    """Whether they train on parts of the audited records even if there is a population."""


@dataclass(frozen=True, kw_only=True)
class ProbeSpec(CodeSpec):
    """An attack: `probe(context: ProbeContext, options)` returns or yields one `Evidence` per variant."""

    kind = "probes"
    needs: tuple[type, ...] = ()
    """The capabilities that the target must have."""
    siblings: Callable[[Any], int] = lambda options: 0
    """How many siblings it asks for, given its options. The plan prices them."""
    references: Callable[[Any], Fleet | None] = lambda options: None
    """What `context.references()` is to give, given its options."""
    uses: tuple[type, ...] = ()
    """Capabilities that make it stronger or quicker, if the target has them."""
    queries: Callable[[Any], int] = lambda options: 0
    """The most inputs of its own making that it sends to an endpoint for each record, given its options."""
    design: str | None = None
    """For a probe that asks about a training set as a whole: `design(DesignContext, options) -> Design`, as
    `"module:attr"`. The probe then gets a `StudyContext`, and yields one `Guesses` per property and variant."""


@dataclass(frozen=True, kw_only=True)
class DefenseSpec(CodeSpec):
    """`build(options)` returns an object that changes the training records, the training or the released values."""

    kind = "defenses"
    needs: tuple[type, ...] = ()
    """The capabilities that the target must have."""
    strength: str | None = None
    """The option that `scanner defend` searches. It needs a default, and the defence must be `Tunable`."""
    scorer: str | None = None
    """`score(evidence, truth, options) -> Scores`, as `"module:attr"`: it adds to each finding under this defence."""


@dataclass(frozen=True, kw_only=True)
class ExecutorSpec(CodeSpec):
    """`execute(work: Work, options)` yields each task's number and result, once, in any order."""

    kind = "executors"


@dataclass(frozen=True, kw_only=True)
class CheckSpec(CodeSpec):
    """A test of whether the groups differ without the model: `check(context: CheckContext) -> Difference`."""

    kind = "checks"


@dataclass(frozen=True, kw_only=True)
class ScorerSpec(CodeSpec):
    """`score(evidence: Evidence, truth: Truth) -> Scores`, once per finding."""

    kind = "scorers"
    of_target: bool = False
    """Score the target's own task instead: `score(answers: Answers | Losses, truth: Truth) -> Scores`."""
    by_slice: bool = False
    """Also score each class and each value of an attribute, on the finding that was fixed in advance."""


@dataclass(frozen=True, kw_only=True)
class ReaderSpec(CodeSpec):
    """`read(source, options) -> Records`. Its options are keys of `[data]`, or of one group's table."""

    kind = "readers"
    accepts: Callable[[Any], bool]
    """Gets the source: a `Path` that exists, a `"scheme:name"` string, or an object in memory."""
    modality: str | None = None
    """Set, it goes before the other readers where the target or `data.modality` asks for this, and else after them."""


@dataclass(frozen=True, kw_only=True)
class SplitSpec(CodeSpec):
    """A study's groups: `split(records, options, seed)` returns the rows of `data.source` for each.

    Its keys are "training" (what the target learns from), "members", "non_members" and "population".
    """

    kind = "splits"


@dataclass(frozen=True, kw_only=True)
class DistanceSpec(CodeSpec):
    """`distance(records, options)` returns `errors(outputs, values)`. A record's distance is their root mean square.

    All are torch tensors with a row per record, and each column comes divided by its standard deviation.
    """

    kind = "distances"


@dataclass(frozen=True, kw_only=True)
class ReporterSpec(CodeSpec):
    """`render(report: Report)` returns text or bytes for `filename` in the run's folder, or None for no file."""

    kind = "reporters"
    filename: str
    private: bool = False
    """The file says something about single records, so only its owner may read it."""


@dataclass(frozen=True, kw_only=True)
class CommandSpec(CodeSpec):
    """A subcommand of `scanner`. The implementation is a `click.Command`."""

    kind = "commands"


@dataclass(frozen=True, kw_only=True)
class DemoSpec(CodeSpec):
    """`prepare(folder: Path) -> Path` writes data and a recipe into an empty folder, and returns the recipe."""

    kind = "demos"


@dataclass(frozen=True, kw_only=True)
class RecipeSpec(Spec):
    """A TOML recipe that users can scan by name."""

    kind = "recipes"
    path: Path


KINDS: dict[str, type[Spec]] = {
    spec.kind: spec
    for spec in (
        TargetSpec,
        ProbeSpec,
        DefenseSpec,
        CheckSpec,
        ScorerSpec,
        DistanceSpec,
        ReaderSpec,
        SplitSpec,
        ExecutorSpec,
        ReporterSpec,
        CommandSpec,
        DemoSpec,
        RecipeSpec,
    )
}
