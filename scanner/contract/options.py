"""The base of every table in a recipe, and the wording of its errors."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from .errors import InputError, suggest


class Options(BaseModel):
    """A plugin's options. Give each field a `description`: `scanner describe` prints it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], folder: Path = Path()) -> Self:
        """Validate a table whose paths are relative to `folder`. The `InputError` lists every fault."""
        try:
            return cls.model_validate(values, context={"folder": folder})
        except ValidationError as error:
            raise InputError(*(explain(cls, fault) for fault in error.errors())) from None


def explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    """One validation fault, in the recipe's terms."""
    keys: list[str] = []
    table: type[BaseModel] | None = model
    for part in fault["loc"]:
        if table is None:  # What follows is an index, or pydantic's name for one arm of a union.
            break
        keys.append(str(part))
        if fault["type"] == "extra_forbidden" and part not in table.model_fields:
            return f'unknown key "{".".join(keys)}". {suggest(str(part), table.model_fields)}'
        field = table.model_fields.get(str(part))
        table = nested_table(field.annotation) if field else None
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "this key is required."
    elif fault["type"] in ("model_type", "dict_type"):
        cause = f"should be a table, not {fault['input']!r:.60}."
    else:
        cause = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}."
    return f"{'.'.join(keys)}: {cause}" if keys else cause


def nested_table(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds, if it holds one."""
    arms = (annotation, *get_args(annotation))
    return next((arm for arm in arms if isinstance(arm, type) and issubclass(arm, BaseModel)), None)


def option_rows(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Each dotted key, its default (as JSON, or "required", or "" for none) and its description."""
    for key, field in model.model_fields.items():
        if inner := nested_table(field.annotation):
            yield from option_rows(inner, f"{prefix}{key}.")
            continue
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        shown = "required" if field.is_required() else "" if default is None else json.dumps(default, default=str)
        yield prefix + key, shown, field.description or ""


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def _located(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} {'is a folder, not a file' if path.is_dir() else 'does not exist'}.")
    return path


def _fraction(value: float) -> float:
    if 1 < value <= 100:
        raise ValueError(f"{value:g} is not a fraction. For {value:g}%, write {value / 100:g}.")
    if not 0 <= value <= 1:
        raise ValueError(f"{value:g} is not a fraction between 0 and 1.")
    return value


RecipePath = Annotated[Path, AfterValidator(_located)]
ExistingFile = Annotated[RecipePath, AfterValidator(_existing)]
Fraction = Annotated[float, AfterValidator(_fraction), Field(json_schema_extra={"minimum": 0, "maximum": 1})]
