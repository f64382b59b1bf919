"""Turns a recipe into work that is known to fit together, or into a list of all that does not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .capabilities import Predicts, Trainable
from .contexts import TargetContext
from .errors import InputError, Problems
from .groups import Audit, Group, read_audit
from .options import Options
from .recipe import Draft, Recipe
from .registry import plugins
from .report import Skipped
from .siblings import Siblings
from .specs import ProbeSpec, TargetSpec
from .wording import duration

AFFORDABLE_SECONDS = 600


@dataclass(frozen=True)
class Probe:
    spec: ProbeSpec
    options: Options

    @property
    def siblings(self) -> int:
        return self.spec.siblings(self.options)


@dataclass
class Plan:
    draft: Draft
    recipe: Recipe
    audit: Audit
    target: Any
    kind: str
    siblings: Siblings | None = None
    probes: list[Probe] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def trains_target(self) -> bool:
        return isinstance(self.target, Trainable) and not self.target.trained

    @property
    def target_seconds(self) -> float:
        members = self.audit.membership.count(Group.MEMBERS)
        return float(self.target.training_seconds(members)) if self.trains_target else 0.0

    def sibling_seconds(self, count: int) -> float:
        return self.siblings.seconds(count) if self.siblings else 0.0


def make_plan(draft: Draft, *, trust_code: bool = False, training_only: bool = False) -> Plan:
    """Raises one `InputError` that lists every fault that can be found without long work."""
    problems = Problems()
    recipe = draft.validate(problems)
    requested = _requested_probes(recipe, draft.folder, problems)
    kind = audit = plan = None
    with problems.at("target"):
        kind = _target_kind(recipe.target, draft.folder, training_only)
    with problems.at():
        audit = read_audit(recipe, draft.folder)
    if kind and audit:
        with problems.at("target"):
            spec, options = kind
            context = TargetContext(audit.records, draft.folder, trust_code)
            target = spec.load()(context, options) if spec else recipe.target
            if isinstance(target, Predicts):
                audit = audit.with_classes(target.classes)
            plan = Plan(draft, recipe, audit, target, spec.name if spec else type(target).__name__)
            if plan.trains_target and recipe.data.members is None:
                raise InputError("it has no path, so it must be trained, and that needs data.members.")
    if not training_only:
        if recipe.data.non_members is None:
            problems.found.append(
                "a verdict needs data.non_members (--non-members): records of the same kind that the target never saw."
            )
        if plan:
            _choose_probes(plan, requested, trust_code, problems)
    problems.raise_any(draft.name)
    assert plan is not None
    return plan


def _target_kind(entry: Any, folder: Path, from_scratch: bool) -> tuple[TargetSpec | None, Options | None]:
    """The spec and its options, or neither for a model that is already in memory."""
    if entry is None:
        raise InputError("there is none. Add a [target] table, or pass --target.")
    if isinstance(entry, list | int | float):
        raise InputError("it should be one table, written [target].")
    if not isinstance(entry, Mapping | str | Path):
        return None, None
    table = dict(entry) if isinstance(entry, Mapping) else {"path": entry}
    specs = plugins().all(TargetSpec)
    if "kind" in table:
        spec = plugins().get(TargetSpec, str(table.pop("kind")))
    else:
        fitting = [spec for spec in specs if str(table.get("path", "")).lower().endswith(spec.suffixes)]
        if len(fitting) != 1:
            kinds = ", ".join(spec.name for spec in fitting or specs)
            subject = f"the name {table['path']} does not tell its kind" if "path" in table else "it has no kind"
            raise InputError(f"{subject}. Set target.kind to one of: {kinds}.")
        (spec,) = fitting
    if from_scratch:
        table.pop("path", None)
    return spec, spec.options.parse(table, folder)


def _requested_probes(recipe: Recipe, folder: Path, problems: Problems) -> list[Probe] | None:
    if recipe.probes is None:
        return None
    probes = []
    for table in recipe.probes:
        with problems.at(f"probes.{table['kind']}" if "kind" in table else "probes"):
            if "kind" not in table:
                raise InputError("each [[probes]] table needs a kind. `scanner list probes` shows them.")
            spec = plugins().get(ProbeSpec, str(table["kind"]))
            probes.append(Probe(spec, spec.options.parse({k: v for k, v in table.items() if k != "kind"}, folder)))
    return probes


def _choose_probes(plan: Plan, requested: list[Probe] | None, trust_code: bool, problems: Problems) -> None:
    """A probe that was asked for must run. Of the others, those run that fit and are affordable."""
    probes = requested if requested is not None else _default_probes(plan)
    if plan.recipe.shadow.model_dump(exclude_defaults=True) or any(
        probe.siblings and not _lacks(probe, plan.target) for probe in probes
    ):
        with problems.at("shadow"):
            plan.siblings = _siblings(plan, trust_code)
    for probe in probes:
        lacks, seconds = _lacks(probe, plan.target), plan.sibling_seconds(probe.siblings)
        if requested is not None and lacks:
            problems.found.append(f'probe "{probe.spec.name}" {lacks} Leave the probe out, or scan a target that does.')
        elif lacks:
            plan.skipped.append(Skipped(probe=probe.spec.name, reason=f"It {lacks}"))
        elif requested is None and seconds > max(AFFORDABLE_SECONDS, plan.target_seconds):
            reason = f"Its shadow models would take about {duration(seconds)}. Name the probe to run it all the same."
            plan.skipped.append(Skipped(probe=probe.spec.name, reason=reason))
        else:
            plan.probes.append(probe)


def _default_probes(plan: Plan) -> list[Probe]:
    probes = []
    for spec in plugins().all(ProbeSpec):
        try:
            probes.append(Probe(spec, spec.options.parse({})))
        except InputError as error:
            plan.skipped.append(Skipped(probe=spec.name, reason=f"It needs options: {error}"))
    return probes


def _lacks(probe: Probe, target: object) -> str:
    needs = dict.fromkeys([*probe.spec.needs, *([Trainable] if probe.siblings else [])])
    missing = [need.__doc__ or need.__name__ for need in needs if not isinstance(target, need)]
    return f"needs {' and '.join(missing)}, which the target does not give." if missing else ""


def _siblings(plan: Plan, trust_code: bool) -> Siblings:
    if not isinstance(plan.target, Trainable):
        raise InputError("this target cannot be trained, so it has no shadow models to set up.")
    audit, shadow = plan.audit, plan.recipe.shadow
    pool = audit.shadow_data or audit.population or audit.records
    blank = plan.target.blank(TargetContext(pool, plan.draft.folder, trust_code), shadow.model_extra or {})
    if isinstance(blank, Predicts):
        pool = pool.with_classes(blank.classes)
    like_target = audit.membership.count(Group.MEMBERS) or audit.membership.count(Group.SUSPECTS)
    return Siblings(blank, pool, shadow.size or min(like_target, len(pool) // 2), plan.recipe.seed)
