"""The pipeline, as Python calls. The commands are thin shells around these."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .contract.errors import InputError
from .contract.files import unused_folder
from .contract.report import Report
from .inputs.recipe import draft, from_here, target_field
from .judging.scoring import score
from .planning.planner import make_plan
from .planning.targets import defended_target
from .running.sweep import observe_all, plan_all
from .store import check_destination, read_run, write_report, write_run

log = logging.getLogger("scanner")

RESCORED = ("alpha", "false_discoveries", "gate", "report")
RecipeSource = str | Path | Mapping[str, Any] | None


def scan(
    recipe: RecipeSource = None,
    *,
    target: Any = None,
    members: Any = None,
    non_members: Any = None,
    suspects: Any = None,
    population: Any = None,
    label: str | None = None,
    unit: str | None = None,
    probes: Sequence[str | Mapping[str, Any]] | None = None,
    shadow: Mapping[str, Any] | None = None,
    defense: str | Mapping[str, Any] | None = None,
    gate: Mapping[str, float] | None = None,
    seed: int | None = None,
    alpha: float | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    trust_code: bool = False,
) -> Report:
    """Audit a target. Raises `InputError` for bad input.

    `recipe` is a TOML file, a registered name or a dict. Each other argument replaces that field of it, and
    `settings` sets any dotted key, as `--set` does. `target` is a path, a URL, a table, or a model in memory.
    A group is a path, a table, an `(X, y)` pair, a data frame or `Records`. Nothing is written without `out`.
    """
    groups = {"members": members, "non_members": non_members, "suspects": suspects, "population": population}
    groups = {key: tuple(value) if isinstance(value, list) else value for key, value in groups.items()}
    fields = {f"data.{key}": from_here(value, recipe) for key, value in groups.items()}
    fields |= target_field(target, recipe)
    fields |= {"data.label": label, "data.unit": unit, "shadow": shadow, "gate": gate, "seed": seed, "alpha": alpha}
    fields["defense"] = defense
    if probes is not None:
        listed = [probes] if isinstance(probes, str) else probes
        fields["probes"] = [{"kind": probe} if isinstance(probe, str) else probe for probe in listed]
    given = {key: value for key, value in fields.items() if value is not None}

    if out is not None:
        check_destination(Path(out), overwrite=overwrite)
    observations = observe_all(draft(recipe, given | dict(settings or {})), trust_code=trust_code)
    report = score(observations)
    if out is None:
        return report
    try:
        return write_run(report, observations, Path(out), overwrite=overwrite)
    except InputError:  # Another scan finished there meanwhile. Keep both.
        taken, out = out, unused_folder(str(out))
        log.warning("%s was taken during the scan, so this run is in %s.", taken, out)
    return write_run(report, observations, Path(out), overwrite=False)


def check(recipe: RecipeSource, *, settings: Mapping[str, Any] | None = None, trust_code: bool = False) -> None:
    """Raises the `InputError` that a scan would raise before its long work."""
    plan_all(draft(recipe, settings or {}), trust_code=trust_code)


def train(recipe: RecipeSource, *, settings: Mapping[str, Any] | None = None, trust_code: bool = False) -> Any:
    """The recipe's target, trained from scratch on `data.members`, and defended as by `release`."""
    plan = make_plan(draft(recipe, settings or {}), trust_code=trust_code, with_probes=False, from_scratch=True)
    if not plan.trains_target:
        raise InputError(f"a target of kind {plan.kind} cannot be trained.")
    return defended_target(plan, secret=True)


def release(recipe: RecipeSource, *, settings: Mapping[str, Any] | None = None, trust_code: bool = False) -> Any:
    """The recipe's target under its defence, with noise from the system's entropy. No two calls give the same."""
    return defended_target(
        make_plan(draft(recipe, settings or {}), trust_code=trust_code, with_probes=False), secret=True
    )


def rescore(
    run: str | Path,
    *,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Report:
    """Score a stored run again, without the model, and draw it in `out` if given. `settings` may change the gate."""
    observations = read_run(Path(run))
    if fixed := [key for key in settings or {} if key.partition(".")[0] not in RESCORED]:
        raise InputError(f"{fixed[0]} cannot change without a new scan. Only these can: {', '.join(RESCORED)}.")
    for one in observations:
        one.log.recipe = draft(one.log.recipe, settings or {}).table
    report = score(observations)
    if out is None:
        return report
    in_place = Path(out).resolve() == Path(run).resolve()
    if in_place and not settings:
        return write_report(report, Path(out))
    return write_run(report, observations, Path(out), overwrite=overwrite)
