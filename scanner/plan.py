"""Turns a recipe into work that is known to fit together, or into a list of all that does not."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .capabilities import Imitable, Loss, Predicts, Remote, Trainable
from .contexts import TargetContext
from .errors import InputError, Problems
from .groups import Audit, Group, read_audit
from .kinds import Candidates
from .offsets import windows_to_try
from .options import Options
from .recipe import Draft, Recipe
from .records import Records
from .registry import plugins
from .report import Skipped
from .siblings import Siblings
from .specs import Fleet, ProbeSpec
from .wording import duration

AFFORDABLE_SECONDS = 600
CHEAP_SECONDS = 20
USUAL_PAIRS, MOST_PAIRS = 4, 16
TRIAL_QUERIES = 8
"""What a target may spend on finding out whether it samples."""


@dataclass(frozen=True)
class Probe:
    spec: ProbeSpec
    options: Options
    references: int = 0

    @property
    def fleet(self) -> Fleet | None:
        return self.spec.references(self.options)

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
    online: Siblings | None = None
    offline: Siblings | None = None
    """The two sources of references. Without a population or a shadow's data, all three are one."""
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

    def references_for(self, probe: Probe) -> Siblings | None:
        return self.online if probe.fleet and probe.fleet.online else self.offline

    def to_train(self, probes: Sequence[Probe]) -> dict[Siblings, int]:
        """How many siblings from each source. Probes share them."""
        counts: dict[Siblings, int] = {}
        for probe in probes:
            for source, count in ((self.siblings, probe.siblings), (self.references_for(probe), probe.references)):
                if source and count:
                    counts[source] = max(count, counts.get(source, 0))
        return counts

    def seconds_for(self, probes: Sequence[Probe]) -> float:
        return sum(source.seconds(count) for source, count in self.to_train(probes).items())

    def moved(self, audit: Audit) -> Plan:
        """The same plan, for another cut of a series."""
        sources = (self.siblings, self.online, self.offline)
        new = {one: one and one.moved(self.audit.records, audit.records) for one in sources}
        return replace(
            self, audit=audit, siblings=new[self.siblings], online=new[self.online], offline=new[self.offline]
        )


def make_plan(draft: Draft, *, trust_code: bool = False, training_only: bool = False) -> Plan:
    """Raises one `InputError` that lists every fault that can be found without long work."""
    problems = Problems()
    recipe = draft.validate(problems)
    requested = _requested_probes(recipe, draft.folder, problems)
    kinds = audit = plan = None
    with problems.at("target"):
        kinds = Candidates.of(recipe.target, draft.folder, from_scratch=training_only)
    with problems.at():
        audit = read_audit(recipe, draft.folder, kinds.hints if kinds else {})
    if kinds and audit:
        with problems.at("target"):
            spec, options = kinds.choose(audit.records)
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
    able = [probe for probe in probes if not _lacks(probe, plan.target)]
    if plan.recipe.shadow.model_dump(exclude_defaults=True) or any(probe.siblings or probe.fleet for probe in able):
        with problems.at("shadow"):
            _set_up_siblings(plan, able, trust_code)
    affordable = max(AFFORDABLE_SECONDS, plan.target_seconds)
    for probe in probes:
        probe = _with_references(probe, plan, affordable)
        lacks, seconds = _lacks(probe, plan.target), plan.seconds_for([probe])
        if requested is not None and lacks:
            problems.found.append(f'probe "{probe.spec.name}" {lacks} Leave the probe out, or scan a target that does.')
        elif lacks:
            plan.skipped.append(Skipped(probe=probe.spec.name, reason=f"It {lacks}"))
        elif requested is None and seconds > affordable:
            reason = f"Its shadow models would take about {duration(seconds)}. Name the probe to run it all the same."
            plan.skipped.append(Skipped(probe=probe.spec.name, reason=reason))
        else:
            plan.probes.append(probe)
    if plan.siblings:
        plan.siblings.kept = max((probe.siblings for probe in plan.probes), default=0)


def _with_references(probe: Probe, plan: Plan, affordable: float) -> Probe:
    """As many as the probe says. Else more where they are cheap, and fewer where they are dear, in whole pairs."""
    if not (probe.fleet and (source := plan.references_for(probe))):
        return probe
    pair = max(source.seconds(2), 1e-9)
    pairs = max(1, min(max(USUAL_PAIRS, CHEAP_SECONDS // pair), MOST_PAIRS, affordable // pair))
    return replace(probe, references=probe.fleet.count or 2 * int(pairs))


def _default_probes(plan: Plan) -> list[Probe]:
    probes = []
    for spec in plugins().all(ProbeSpec):
        try:
            probes.append(Probe(spec, spec.options.parse({})))
        except InputError as error:
            plan.skipped.append(Skipped(probe=spec.name, reason=f"It needs options: {error}"))
    return probes


def _lacks(probe: Probe, target: object) -> str:
    needs = dict.fromkeys([*probe.spec.needs, *([Imitable] if probe.siblings or probe.fleet else [])])
    missing = [need.__doc__ or need.__name__ for need in needs if not isinstance(target, need)]
    return f"needs {' and '.join(missing)}, which the target does not give." if missing else ""


def _set_up_siblings(plan: Plan, probes: list[Probe], trust_code: bool) -> None:
    if not isinstance(plan.target, Imitable):
        raise InputError("this target cannot be trained, so it has no shadow models to set up.")
    audit, shadow = plan.audit, plan.recipe.shadow

    def drawn_from(pool: Records, size: int | None) -> Siblings:
        blank = plan.target.blank(TargetContext(pool, plan.draft.folder, trust_code), shadow.model_extra or {})
        if isinstance(blank, Predicts):
            pool = pool.with_classes(blank.classes)
        return Siblings(blank, pool, size or min(plan.training_size, len(pool) // 2), plan.recipe.seed)

    pool = audit.shadow_data or audit.population or audit.records
    plan.siblings = plan.offline = plan.online = drawn_from(pool, shadow.size)
    if pool is not audit.records and any(probe.fleet for probe in probes):
        plan.online = drawn_from(audit.records, shadow.size and min(shadow.size, len(audit.records) // 2))
        if pool.classes != audit.records.classes:  # Models of another task have no loss on these records.
            plan.offline = plan.online
