"""`scanner schema`: what a recipe may hold, given the installed plugins."""

import json
from collections.abc import Iterable
from typing import Any

import click
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

import scanner

type Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
GROUPS = ("members", "non_members", "suspects", "population", "source")
GROUP_KEYS = {
    "path": TEXT | {"description": "A file, a folder or a name such as torchvision:CIFAR10/test."},
    "rows": TEXT | {"pattern": r"^\s*\d*\s*:\s*\d*\s*$", "description": '"START:STOP", from 0 and without STOP.'},
    "unit": TEXT | {"description": "The column that is equal for records that belong together."},
    "sha256": TEXT | {"description": "The scan refuses a file whose hash is not this."},
}
SWEEP = {
    "type": "object",
    "properties": {"repeats": {"type": "integer", "minimum": 1}},
    "additionalProperties": {"type": ["array", "object"], "minItems": 1},
}


@click.command()
def schema() -> None:
    """Print a JSON Schema of recipes, for editors. It covers the plugins that are installed."""
    click.echo(json.dumps(Builder().recipe(), indent=1))


class ForToml(GenerateJsonSchema):
    """TOML has no null and no Python objects."""

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Schema:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {"not": {}}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        """Any key may come from an extended recipe, or from `--set`."""
        return False


class Builder:
    def __init__(self) -> None:
        models: list[type[scanner.Options]] = [
            scanner.Recipe,
            *(spec.options for spec in scanner.plugins().all(scanner.Spec)),
        ]
        references, whole = models_json_schema([(model, "validation") for model in models], schema_generator=ForToml)
        self._references = {model: reference for (model, _), reference in references.items()}
        self._definitions: dict[str, Schema] = whole["$defs"]

    def recipe(self) -> Schema:
        keys = self._keys(self._references[scanner.Recipe])
        data, shadow, defense = (self._keys(keys[name]) for name in ("data", "shadow", "defense"))
        reading = self._options(scanner.ReaderSpec)
        self._definitions["group"] = _text_or(_table(reading | GROUP_KEYS))
        group = {"$ref": "#/$defs/group"}
        data = _refined(data, dict.fromkeys(GROUPS, group) | {"split": self._by_kind(scanner.SplitSpec)})
        tables = {
            "target": _text_or(self._by_kind(scanner.TargetSpec)),
            "shadow": _table(self._options(scanner.TargetSpec) | _refined(shadow, {"data": group})),
            "data": _table(reading | data),
            "probes": {"type": "array", "items": self._by_kind(scanner.ProbeSpec) | {"required": ["kind"]}},
            "defense": _text_or(self._by_kind(scanner.DefenseSpec, defense), _names(scanner.DefenseSpec)),
            "executor": _text_or(self._by_kind(scanner.ExecutorSpec), _names(scanner.ExecutorSpec)),
            "sweep": SWEEP,
        }
        return {
            "$schema": ForToml.schema_dialect,
            "title": "A recipe for model-privacy-scanner",
            **_table(_refined(keys, tables)),
            "$defs": self._definitions,
        }

    def _keys(self, reference: Schema) -> Schema:
        definition = self._definitions[reference["$ref"].rpartition("/")[2]]
        return dict(definition["properties"])

    def _options(self, kind: type[scanner.Spec]) -> Schema:
        """The keys of all specs of a kind. A key that several have may take any of their forms."""
        forms: dict[str, list[Schema]] = {}
        for spec in scanner.plugins().all(kind):
            for key, form in self._keys(self._references[spec.options]).items():
                if form not in forms.setdefault(key, []):
                    forms[key].append(form)
        return {key: some[0] if len(some) == 1 else {"anyOf": some} for key, some in forms.items()}

    def _by_kind(self, kind: type[scanner.Spec], shared: Schema | None = None) -> Schema:
        """A table whose `kind` decides its other keys. With none, the scan infers or inherits it."""
        shared = shared or {}

        def cases() -> Iterable[Schema]:
            yield {"if": {"not": {"required": ["kind"]}}, "then": _table(self._options(kind) | shared)}
            for spec in scanner.plugins().all(kind):
                keys = self._keys(self._references[spec.options]) | shared | {"kind": {"description": spec.summary}}
                yield {"if": {"properties": {"kind": {"const": spec.name}}, "required": ["kind"]}, "then": _table(keys)}

        return {"type": "object", "properties": {"kind": _names(kind)}, "allOf": list(cases())}


def _names(kind: type[scanner.Spec]) -> Schema:
    return {"enum": [spec.name for spec in scanner.plugins().all(kind)]}


def _table(keys: Schema) -> Schema:
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _text_or(table: Schema, text: Schema = TEXT) -> Schema:
    """Not `anyOf`, with which a validator would blame the whole table for one key."""
    return {"if": TEXT, "then": text, "else": table}


def _refined(keys: Schema, forms: Schema) -> Schema:
    """`keys`, with new forms for some. Those keep their descriptions."""
    about = {key: {"description": form["description"]} for key, form in keys.items() if "description" in form}
    return keys | {key: about.get(key, {}) | form for key, form in forms.items()}
