"""Recipes: a TOML file, the settings laid over it, and the keys that the kernel itself knows."""

import numbers
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from .errors import InputError, Problems, suggest
from .options import Fraction, Options, explain
from .registry import plugins
from .specs import RecipeSpec

SCHEME = re.compile(r"\w{2,}:")
"""Starts a source that is a name and not a path. Two letters or more, so that a Windows drive is no scheme."""
URL = re.compile(r"(https?://)(?:[^/?#]*@|[^/?#]*:(?!\d+/).*@)?([^?#]*)", re.IGNORECASE)
PATH_KEY = re.compile(r"\.(path|data|source|members|non_members|suspects|population)$")
SECRET = re.compile(r"(^|\.)(headers|request|\w*(token|password|secret|api_key))(\.|$)", re.IGNORECASE)


def _above_chance(auc: float) -> float:
    if auc <= 0.5:
        raise ValueError(f"guessing scores 0.5, so nothing could pass {auc:g}. A common limit is 0.6.")
    return auc


def _level(alpha: float) -> float:
    if not 0 < alpha < 0.5:
        raise ValueError(f"the rate of false alarms must lie between 0 and 0.5, not {alpha:g}. For 1%, write 0.01.")
    return alpha


class Gate(Options):
    max_auc: Annotated[Fraction, AfterValidator(_above_chance)] | None = None
    # A model can memorise a tenth of its records outright and still have an AUC of 0.55.
    max_tpr_at_1pct_fpr: Fraction = 0.05
    min_utility: Fraction | None = None


class Data(Options):
    """Any other key belongs to a reader."""

    model_config = ConfigDict(extra="allow")
    members: Any = None
    non_members: Any = None
    suspects: Any = None
    population: Any = None
    unit: str | None = None
    attributes: tuple[str, ...] | None = None
    source: Any = None
    split: dict[str, Any] | None = None


class Shadow(Options):
    """Any other key changes that key of `[target]` for the siblings."""

    model_config = ConfigDict(extra="allow")
    data: Any = None
    size: int | None = Field(None, ge=1)


class Reporting(Options):
    show_records: bool = False
    """Whether report.html draws the records that the target gave back. It is then not for passing around."""


class Recipe(Options):
    seed: int = 0
    alpha: Annotated[Fraction, AfterValidator(_level)] = 0.01
    false_discoveries: Annotated[Fraction, AfterValidator(_level)] = 0.05
    target: Any = None
    shadow: Shadow = Field(default_factory=Shadow)
    data: Data = Field(default_factory=Data)
    probes: list[dict[str, Any]] | None = None
    gate: Gate | None = None
    report: Reporting = Field(default_factory=Reporting)
    sweep: dict[str, Any] | None = None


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
        return replace(self, table=table)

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
        return Draft(dict(source or {}), Path(), "").but(settings)
    path = _locate(source)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if path != Path(source):  # A registered recipe lies inside a package, and the user's files do not.
        settings = {key: from_here(value, path) if PATH_KEY.search(key) else value for key, value in settings.items()}
    return Draft(table, path.parent, str(source)).but(settings)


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
    if isinstance(target, str | Path):
        return {"target.url": target} if URL.match(str(target)) else {"target.path": from_here(target, recipe)}
    return {"target": from_here(target, recipe)}


def public_url(text: str) -> str:
    """Less its user, password and query."""
    return "".join(url.groups()) if (url := URL.match(text)) else text


def printable(value: Any) -> Any:
    """A recipe for the report, with no credentials. Objects in memory appear by their type alone."""
    if isinstance(value, Mapping):
        return {str(key): "<hidden>" if SECRET.search(str(key)) else printable(item) for key, item in value.items()}
    if isinstance(value, str):
        return public_url(value)
    if isinstance(value, list):
        return [printable(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):  # Perhaps one of numpy's.
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value if value is None or isinstance(value, bool) else f"<{type(value).__name__} in memory>"


def _locate(source: str | Path) -> Path:
    if Path(source).is_file():
        return Path(source)
    registered = {spec.name: spec.path for spec in plugins().all(RecipeSpec)}
    if str(source) in registered:
        return registered[str(source)]
    nearby = [*registered, *map(str, Path(source).parent.glob("*.toml")), *map(str, Path(source).glob("*.toml"))]
    hint = f" {suggest(str(source), nearby)}" if nearby else ""
    raise InputError(f"{source} is neither a recipe file nor the name of a registered recipe.{hint}")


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
            inner = table[parent] = {"path": inner}  # A bare path is short for a table that holds it.
        table = inner
    table[last] = value


def _copy(value: Any) -> Any:
    """Copies the tables and lists, and shares the models and arrays inside them."""
    if isinstance(value, Mapping):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
