"""Turns a recipe into work that is known to fit together, or into a list of all that does not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .capabilities import Generates, Imitable, Loss, Predicts, Remote, Trainable
from .contexts import TargetContext
from .errors import InputError, Problems
from .groups import Audit, Group, read_audit
from .offsets import windows_to_try
from .options import Options
from .recipe import Draft, Recipe, printable
from .registry import plugins
from .report import Skipped
from .siblings import Siblings
from .specs import ProbeSpec, TargetSpec
from .wording import duration

AFFORDABLE_SECONDS = 600
TRIAL_QUERIES = 8
"""What a target may spend on finding out whether it samples."""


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
    def training_size(self) -> int:
        """How many records the target learnt from, as far as the scan knows."""
        count = self.audit.membership.count
        return len(self.audit.training or ()) or count(Group.MEMBERS) or count(Group.SUSPECTS)

    @property
    def target_seconds(self) -> float:
        return float(self.target.training_seconds(self.training_size)) if self.trains_target else 0.0

    @property
    def tries_offsets(self) -> bool:
        """A target that the scan trains saw the members as they are cut now."""
        known = self.trains_target and Group.SUSPECTS not in self.audit.sources
        return not known and any(group.series and group.series.offsets > 1 for group in self.audit.sources.values())

    @property
    def least_queries(self) -> int:
        """How many of the records' own inputs go to the target."""
        if not isinstance(self.target, Loss | Predicts):
            return 0
        return len(self.audit.records) + (windows_to_try(self.audit) if self.tries_offsets else 0)

    @property
    def most_siblings(self) -> int:
        return max((probe.siblings for probe in self.probes), default=0)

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
            context = TargetContext(audit.records, draft.folder, trust_code, audit.population)
            target = spec.load()(context, options) if spec else recipe.target
            if isinstance(target, Predicts):
                audit = audit.with_classes(target.classes)
            plan = Plan(draft, recipe, audit, target, spec.name if spec else type(target).__name__)
            if plan.trains_target and Group.MEMBERS not in audit.sources:
                raise InputError("it has no path, so it must be trained, and that needs data.members.")
    if not training_only:
        if recipe.data.members is not None and recipe.data.non_members is None and recipe.data.suspects is None:
            problems.found.append(
                "a verdict needs data.non_members (--non-members): records of the same kind that the target never saw."
            )
        if plan:
            _choose_probes(plan, requested, trust_code, problems)
            with problems.at("target"):
                _check_budget(plan)
    problems.raise_any(draft.name)
    assert plan is not None
    return plan


def _target_kind(entry: Any, folder: Path, from_scratch: bool) -> tuple[TargetSpec | None, Options | None]:
    """The spec and its options, or neither for a model that is already in memory."""
    if entry is None:
        raise InputError("there is none. Add a [target] table, or pass --target.")
    if isinstance(entry, list | int | float):
        raise InputError("it should be one table, written [target].")
    specs = plugins().all(TargetSpec)
    if not isinstance(entry, Mapping | str | Path):
        if isinstance(entry, Loss | Predicts | Generates) or not any(spec.accepts(entry) for spec in specs):
            return None, None
        entry = {"model": entry}
    table = dict(entry) if isinstance(entry, Mapping) else {"path": entry}
    if "kind" not in table:
        name = table.get("path") or table.get("url")
        fitting = [spec for spec in specs if spec.accepts(table.get("model", str(name).lower()))]
        if len(fitting) != 1:
            kinds = ", ".join(spec.name for spec in fitting or specs)
            subject = f"the name {printable(name)} does not tell its kind" if name else "it has no kind"
            raise InputError(f"{subject}. Set target.kind to one of: {kinds}.")
        table["kind"] = fitting[0].name
    if from_scratch:
        table.pop("path", None)
    return plugins().configured(TargetSpec, table, folder)


def _check_budget(plan: Plan) -> None:
    budget = plan.target.endpoint.budget if isinstance(plan.target, Remote) else None
    if budget is not None and budget < (needed := max(plan.least_queries, len(plan.audit.records)) + TRIAL_QUERIES):
        fewer = "name the vendor's cut in data.offset" if plan.tries_offsets else "audit fewer records"
        raise InputError(f"this scan needs {needed:,} queries, and its budget is {budget:,}. Raise that, or {fewer}.")


def _requested_probes(recipe: Recipe, folder: Path, problems: Problems) -> list[Probe] | None:
    if recipe.probes is None:
        return None
    probes = []
    for table in recipe.probes:
        with problems.at(f"probes.{table['kind']}" if "kind" in table else "probes"):
            probes.append(Probe(*plugins().configured(ProbeSpec, table, folder)))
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
    needs = dict.fromkeys([*probe.spec.needs, *([Imitable] if probe.siblings else [])])
    missing = [need.__doc__ or need.__name__ for need in needs if not isinstance(target, need)]
    return f"needs {' and '.join(missing)}, which the target does not give." if missing else ""


def _siblings(plan: Plan, trust_code: bool) -> Siblings:
    if not isinstance(plan.target, Imitable):
        raise InputError("this target cannot be trained, so it has no shadow models to set up.")
    audit, shadow = plan.audit, plan.recipe.shadow
    pool = audit.shadow_data or audit.population or audit.records
    blank = plan.target.blank(TargetContext(pool, plan.draft.folder, trust_code), shadow.model_extra or {})
    if isinstance(blank, Predicts):
        pool = pool.with_classes(blank.classes)
    return Siblings(blank, pool, shadow.size or min(plan.training_size, len(pool) // 2), plan.recipe.seed)
