"""Draws the release, scans those very bytes on the second half of the records, and keeps them only if they pass."""

import os
import tempfile
from pathlib import Path
from typing import Any

import tomli_w

import scanner
from scanner import ExitCode, Report

RECIPE = "recipe.toml"
HEADER = """\
# Gates the defended file beside it: scanner scan recipe.toml
# `half = 2` judges on the records that the search for the defence did not use.

"""


def certify(recipe: dict[str, Any], staged: Path, out: Path, *, trust_code: bool) -> tuple[Report, Path | None]:
    """`recipe` has the chosen defence, its probes, and absolute paths. What is in `staged` will move to `out`."""
    model = scanner.release(recipe, trust_code=trust_code)
    name = f"defended{model.suffix}"
    target = (
        {key: value for key, value in recipe["target"].items() if key != "python"}
        if isinstance(recipe["target"], dict)
        else {}
    )
    target = scanner.merge(model.unsaved_settings if isinstance(model, scanner.PartlySaved) else {}, target)
    gating = scanner.merge(recipe, {"defense": {"applied": True}, "data": {"half": 2}})
    with tempfile.TemporaryDirectory(prefix=".uncertified-", dir=staged) as temporary:
        scanner.save_model(model, file := Path(temporary, name).absolute())
        if any(is_study(probe["kind"]) for probe in gating["probes"]):
            gating["defense"]["sha256"] = scanner.file_digest(file)
        report = scanner.scan(gating | {"target": target | {"path": str(file)}}, trust_code=trust_code)
        for table in (report.recipe, report.observations[0].log.recipe):  # Not its passing place in a hidden folder.
            table["target"]["path"] = name
        if report.exit_code is not ExitCode.PASSED:
            return report, None
        gating = _relative(gating | {"target": target}, out.resolve())
        gating["target"]["path"] = name
        (staged / RECIPE).write_text(HEADER + tomli_w.dumps({"format": 1} | gating), encoding="utf-8")
        return report, file.rename(staged / name)


def is_study(kind: str) -> bool:
    return scanner.plugins().get(scanner.ProbeSpec, kind).design is not None


def _relative(value: Any, folder: Path) -> Any:
    """So that the recipe works in another clone of the repository."""
    if isinstance(value, dict):
        return {key: _relative(item, folder) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_relative(item, folder) for item in value]
    is_path = isinstance(value, str) and Path(value).is_absolute() and Path(value).parent.exists()
    return Path(os.path.relpath(value, folder)).as_posix() if is_path else value
