"""Which kind of target a recipe means, where it only gives a source."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..contract.capabilities import Generates, Predicts
from ..contract.errors import InputError
from ..contract.options import Options
from ..contract.records import Records
from ..contract.registry import plugins
from ..contract.specs import TargetSpec
from ..inputs.recipe import printable


@dataclass(frozen=True)
class Candidates:
    """The kinds that accept the source. An ONNX file could be several, and then the records decide."""

    specs: list[TargetSpec]
    """Empty for an object that has capabilities of its own."""
    table: dict[str, Any]
    folder: Path

    @classmethod
    def of(cls, entry: Any, folder: Path, *, from_scratch: bool) -> Self:
        if entry is None:
            raise InputError(
                "there is none. Pass --target, or add a [target] table. For a kind that needs no model, "
                "such as saved predictions, set target.kind to its name in `scanner list targets`."
            )
        if isinstance(entry, list | int | float):
            raise InputError("it should be one table, written [target].")
        specs = plugins().all(TargetSpec)
        if not isinstance(entry, Mapping | str | Path):
            if _has_capabilities(entry) or not any(spec.accepts(entry) for spec in specs):
                return cls([], {}, folder)
            entry = {"model": entry}
        table = dict(entry) if isinstance(entry, Mapping) else {"path": entry}
        name = table.get("path") or table.get("url")
        if from_scratch:
            table.pop("path", None)
        if "kind" not in table:
            fitting = [spec for spec in specs if spec.accepts(table.get("model", str(name).lower()))]
            if len(fitting) > 1:
                return cls(fitting, table, folder)
            if not fitting:
                subject = f"the name {printable(name)} does not tell its kind" if name else "it has no kind"
                raise InputError(f"{subject}. Set target.kind to one of: {', '.join(spec.name for spec in specs)}.")
            table["kind"] = fitting[0].name
        return cls([plugins().configured(TargetSpec, table, folder)[0]], table, folder)

    @property
    def hints(self) -> dict[str, Any]:
        """The options for readers on which no two of the kinds disagree."""
        pairs = [pair for spec in self.specs for pair in spec.reads.items()]
        return {key: value for key, value in pairs if all(other == value for k, other in pairs if k == key)}

    def choose(self, records: Records) -> tuple[TargetSpec | None, Options | None]:
        if not self.specs:
            return None, None
        suited = [spec for spec in self.specs if len(self.specs) == 1 or spec.suits(records)]
        if len(suited) != 1:
            kinds = ", ".join(spec.name for spec in suited or self.specs)
            raise InputError(f"neither it nor the records tell its kind. Set target.kind to one of: {kinds}.")
        return plugins().configured(TargetSpec, self.table | {"kind": suited[0].name}, self.folder)


def _has_capabilities(model: object) -> bool:
    """An estimator's `loss` is a setting, and a torch module's is for its training. Neither takes records."""
    return isinstance(model, Predicts | Generates) or (callable(getattr(model, "loss", None)) and not callable(model))
