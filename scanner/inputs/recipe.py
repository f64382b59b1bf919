"""Recipes: a TOML file, the settings laid over it, and the keys that the kernel itself knows."""

import numbers
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError

from ..contract.errors import InputError, Problems
from ..contract.options import Fraction, Options, explain
from .recipe_files import SCHEME, anchored, extended, is_recipe, load, locate

URL = re.compile(r"(https?://)(?:[^/?#]*@|[^/?#]*:(?!\d+/).*@)?([^?#]*)", re.IGNORECASE)
BY_KIND = ("defense", "executor")
SECRET = re.compile(r"(^|\.)(headers|request|\w*(token|password|secret|api_key))(\.|$)", re.IGNORECASE)


def _above_chance(auc: float) -> float:
    if auc <= 0.5:
        raise ValueError(f"guessing scores 0.5, so nothing could pass {auc:g}. A common limit is 0.6.")
    return auc


def _level(alpha: float) -> float:
    if not 0 < alpha < 0.5:
        raise ValueError(f"the rate of false alarms must lie between 0 and 0.5, not {alpha:g}. For 1%, write 0.01.")
    return alpha


def _table(entry: Any) -> Any:
    return {"kind": entry} if isinstance(entry, str) else entry


class Gate(Options):
    max_auc: Annotated[Fraction, AfterValidator(_above_chance)] | None = Field(
        None, description="Of any attack on membership."
    )
    # A model can memorise a tenth of its records outright and still have an AUC of 0.55.
    max_tpr_at_1pct_fpr: Fraction = Field(
        0.05, description="The share of members that an attack finds at 1% false alarms."
    )
    max_property_accuracy: Fraction | None = Field(
        None, description="Of any attack on a property. Default: 0.15 above chance."
    )
    min_utility: Fraction | None = Field(
        None, description="On records that the target never saw: a classifier's accuracy."
    )


class Data(Options):
    """Any other key belongs to a reader."""

    model_config = ConfigDict(extra="allow")
    members: Any = Field(None, description="Records known to be in the training data.")
    non_members: Any = Field(None, description="Records known not to be, and drawn like the others.")
    suspects: Any = Field(None, description="Records that may or may not be.")
    population: Any = Field(None, description="More records of the same kind, for shadow models.")
    unit: str | None = Field(None, description="The column that says which records belong together.")
    attributes: tuple[str, ...] | None = Field(None, description="The columns by which to say who is most exposed.")
    source: Any = Field(None, description="For a study: the records that `split` divides into the groups.")
    split: dict[str, Any] | None = Field(None, description="Its kind, and that split's options.")
    half: Literal[1, 2] | None = Field(
        None, description="Judge on only this half of the records and held-out siblings."
    )


class Shadow(Options):
    """Any other key changes that key of `[target]` for the siblings."""

    model_config = ConfigDict(extra="allow")
    data: Any = Field(None, description="The attacker's own records, in place of the population.")
    size: int | None = Field(None, ge=1, description="How many each trains on. Default: as many as the target.")


class Defending(Options):
    """The other keys are `kind`, and that defence's options."""

    model_config = ConfigDict(extra="allow")
    applied: bool = Field(False, description="The target is defended already, so only the siblings need to be.")
    sha256: str | None = Field(None, description="Of the file at target.path that the defence was applied to.")
    draw: int = Field(0, description="Another number gives the target other noise, and leaves the siblings alone.")


class Reporting(Options):
    show_records: bool = Field(
        False, description="Draw the records that the target gave back. The report is then private."
    )


class Recipe(Options):
    format: Literal[1] = Field(1, description="The version of the recipe's format. A recipe without it has format 1.")
    extends: str | list[str] | None = Field(None, description="The name or path of a recipe to build on, or several.")
    seed: int = Field(0, description="Of everything random, but for the noise on a release.")
    alpha: Annotated[Fraction, AfterValidator(_level)] = Field(0.01, description="The rate of false `leak` verdicts.")
    false_discoveries: Annotated[Fraction, AfterValidator(_level)] = Field(0.05, description="Among flagged suspects.")
    target: Any = Field(None, description="What to audit.")
    shadow: Shadow = Field(default_factory=Shadow, description="What the attacker's models do differently.")
    data: Data = Field(default_factory=Data, description="The records.")
    probes: list[dict[str, Any]] | None = Field(None, description="Default: all that fit and are affordable.")
    defense: Annotated[Defending | None, BeforeValidator(_table)] = Field(
        None, description="Applied before the probes."
    )
    executor: Annotated[dict[str, Any] | None, BeforeValidator(_table)] = Field(
        None, description="Where siblings train."
    )
    gate: Gate | None = Field(None, description="Limits that decide the exit code.")
    report: Reporting = Field(default_factory=Reporting, description="What report.html shows.")
    sweep: dict[str, Any] | None = Field(None, description="Dotted keys with lists of values, and `repeats`.")


@dataclass(frozen=True)
class Draft:
    """A recipe as written, before it is validated."""

    table: dict[str, Any]
    folder: Path
    name: str

    def but(self, settings: Mapping[str, Any]) -> Self:
        """With `settings` (dotted keys) laid over it."""
        table = _copy(self.table)
        for key, value in settings.items():
            _assign(table, key, _copy(value))
        return replace(self, table=extended(table, Path()))  # An `extends` among the settings starts from here.

    def validate(self, problems: Problems) -> Recipe:
        """The recipe less its faulty keys, so that planning can go on and find the other faults too."""
        try:
            return Recipe.model_validate(self.table)
        except ValidationError as error:
            table = _copy(self.table)
            for fault in error.errors():
                problems.found.append(explain(Recipe, fault))
                key, *inner = fault["loc"]
                if inner and isinstance(table.get(key), dict):
                    table[key].pop(inner[0], None)
                else:
                    table.pop(key, None)
            return Recipe.model_validate(table)


def draft(source: str | Path | Mapping[str, Any] | None, settings: Mapping[str, Any]) -> Draft:
    """The recipe at a path, under a registered name or in a dict, with `settings` laid over it."""
    if source is None or isinstance(source, Mapping):
        return Draft(extended(dict(source or {}), Path()), Path(), "").but(settings)
    path = locate(source)
    table = load(path)
    if path != Path(source):  # A registered recipe lies inside a package, and the user's files do not.
        settings = {key: anchored(value, Path(), f".{key}") for key, value in settings.items()}
    return Draft(table, path.parent, str(source)).but(settings)


def read_recipe(source: str | Path | Mapping[str, Any] | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe as one table that means the same in any folder."""
    found = draft(source, settings)
    return dict(anchored(found.table, found.folder))


def parse_setting(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, with VALUE read as TOML, or else as a string."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set {text}: write KEY=VALUE, as in --set target.training.epochs=20.")
    with suppress(tomllib.TOMLDecodeError):
        return key, tomllib.loads(f"value = {value}")["value"]
    return key, value


def from_here(value: Any, recipe: object) -> Any:
    """A path passed as an argument is relative to the current folder, wherever the recipe is."""
    if isinstance(value, Mapping) and "path" in value:
        return {**value, "path": from_here(value["path"], recipe)}
    if isinstance(recipe, str | Path) and isinstance(value, str | Path) and not SCHEME.match(str(value)):
        return str(Path(value).expanduser().absolute())
    return value


def target_field(target: Any, recipe: object) -> dict[str, Any]:
    """The setting that a target passed as an argument stands for."""
    if isinstance(target, str | Path) and is_recipe(target):
        table = read_recipe(target, {})
        if "target" not in table:
            raise InputError(f"the recipe {target} names no target.")
        return {key: table[key] for key in ("target", "shadow") if key in table}
    if isinstance(target, str | Path):
        if URL.match(str(target)):
            return {"target.url": target}
        is_name = isinstance(target, str) and not Path(target).expanduser().exists() and not _is_beside(target, recipe)
        return {"target.path": target if is_name else from_here(target, recipe)}
    return {"target": from_here(target, recipe)}


def _is_beside(name: str, recipe: object) -> bool:
    return isinstance(recipe, str | Path) and (Path(recipe).parent / name).exists()


def public_url(text: str) -> str:
    """Less its user, password and query."""
    return "".join(url.groups()) if (url := URL.match(text)) else text


def printable(value: Any) -> Any:
    """A recipe for the report, with no credentials. Objects in memory appear by their type alone."""
    if isinstance(value, Mapping):
        return {str(key): "<hidden>" if SECRET.search(str(key)) else printable(item) for key, item in value.items()}
    if isinstance(value, str | Path):  # A file's name need not be UTF-8, and JSON must be.
        return (public_url(value) if isinstance(value, str) else str(value)).encode(errors="backslashreplace").decode()
    if isinstance(value, list):
        return [printable(item) for item in value]
    if isinstance(value, numbers.Real) and not isinstance(value, bool):  # Perhaps one of numpy's.
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value if value is None or isinstance(value, bool) else f"<{type(value).__name__} in memory>"


def _assign(table: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".", 1) if key.startswith("sweep.") else key.split(".")  # A sweep's keys have dots.
    if parents[:1] == ["probes"]:  # A list, addressed by kind, and a kind has dots of its own.
        listed = table["probes"] if isinstance(table.get("probes"), list) else []
        found = [
            probe for probe in listed if isinstance(probe, dict) and key.startswith(f"probes.{probe.get('kind')}.")
        ]
        if not found:
            raise InputError(f"{key}: the recipe lists no such probe. Add it there, or name it with --probe.")
        for probe in found:
            _assign(probe, key.removeprefix(f"probes.{probe['kind']}."), value)
        return
    for parent in parents:
        inner = table.setdefault(parent, {})
        if not isinstance(inner, dict):
            inner = table[parent] = {"kind" if parent in BY_KIND else "path": inner}  # Short for a table that holds it.
        table = inner
    table[last] = value


def _copy(value: Any) -> Any:
    """Copies the tables and lists, and shares the models and arrays inside them."""
    if isinstance(value, Mapping):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
