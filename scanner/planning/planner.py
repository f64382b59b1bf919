"""Turns a recipe into a plan, or into a list of all that does not fit together."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..contract.capabilities import Predicts, Remote
from ..contract.contexts import TargetContext
from ..contract.errors import InputError, Problems
from ..contract.registry import plugins
from ..contract.specs import ExecutorSpec
from ..inputs.groups import Audit, read_audit
from ..inputs.recipe import Draft, Recipe
from ..training.defending import Defense
from ..training.procedure import Executor, in_process
from .choosing import check_adaptive_siblings, choose_probes, requested_probes
from .kinds import Candidates
from .plan import TRIAL_QUERIES, Plan
from .targets import check_defense

type Audits = dict[str, Audit]
"""What has been read already, so that the points of a sweep share their records."""


def make_plan(
    draft: Draft,
    *,
    trust_code: bool = False,
    with_probes: bool = True,
    from_scratch: bool = False,
    audits: Audits | None = None,
) -> Plan:
    """Raises one `InputError` that lists every fault that can be found without long work."""
    problems = Problems()
    recipe = draft.validate(problems)
    requested, errors = requested_probes(recipe, draft.folder, problems)
    asks_membership = not requested or not all(probe.spec.design for probe in requested)
    kinds = audit = plan = defense = None
    executor: Executor = in_process
    with problems.at("executor"):
        executor = _executor(recipe.executor, draft.folder, trust_code)
    with problems.at("defense"):
        defense = Defense.of(recipe.defense, draft.folder) if recipe.defense else None
    with problems.at("target"):
        kinds = Candidates.of(recipe.target, draft.folder, from_scratch=from_scratch)
    with problems.at():
        audit = _audit(recipe, draft.folder, kinds.hints if kinds else {}, {} if audits is None else audits)
    if audit and not audit.sources and asks_membership and with_probes:
        problems.found.append("there is nothing to audit. Give data.members (--members) or data.suspects (--suspects).")
    elif kinds and audit:
        with problems.at("target"):
            spec, options = kinds.choose(audit.records)
            context = TargetContext(
                audit.records, draft.folder, trust_code, audit.population, recipe.shadow.model_extra or {}
            )
            target = spec.load()(context, options) if spec else recipe.target
            audit = audit.with_classes(target.classes) if isinstance(target, Predicts) else audit
            kind = spec.name if spec else type(target).__name__
            plan = Plan(
                draft, recipe, audit, target, kind, trust_code, executor, defense, asks_membership, errors=errors
            )
            if not plan.has_target and (asks_membership or not with_probes):
                raise InputError("it has no path, so it must be trained, and that needs data.members.")
    if plan:
        with problems.at("defense"):
            check_defense(plan)
    if with_probes:
        data = recipe.data
        if asks_membership and data.members is not None and data.non_members is None and data.suspects is None:
            problems.found.append(
                "a verdict needs data.non_members (--non-members): records of the same kind that the target never saw."
            )
        if plan:
            choose_probes(plan, requested, problems)
            with problems.at("a shadow model's records, which are drawn at random and so need some to spare"):
                check_adaptive_siblings(plan)
            _check_gate(plan, any(probe.spec.design for probe in requested or ()), problems)
            with problems.at("target"):
                _check_budget(plan)
    problems.raise_any(draft.name)
    assert plan is not None
    return plan


def _audit(recipe: Recipe, folder: Path, hints: Mapping[str, Any], audits: Audits) -> Audit:
    def named(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: named(item) for key, item in value.items()}
        return value if isinstance(value, str | int | float | Path | None) else id(value)

    key = repr(named({"data": dict(recipe.data), "shadow": recipe.shadow.data, "seed": recipe.seed, "hints": hints}))
    if key not in audits:
        audits[key] = read_audit(recipe, folder, hints)
    return audits[key]


def _executor(table: dict[str, Any] | None, folder: Path, trust_code: bool) -> Executor:
    """By default, the first that is registered."""
    default = next(({"kind": spec.name} for spec in plugins().all(ExecutorSpec)), {})
    if table is None and not default:
        return in_process
    spec, options = plugins().configured(ExecutorSpec, default | (table or {}), folder)
    execute = spec.load()
    return lambda work: execute(replace(work, trust_code=trust_code), options)


def _check_gate(plan: Plan, asks_properties: bool, problems: Problems) -> None:
    """A limit with nothing to measure it would pass for no reason."""
    given = plan.recipe.gate.model_fields_set if plan.recipe.gate else set()
    if not plan.asks_membership and (idle := given & {"max_auc", "max_tpr_at_1pct_fpr"}):
        problems.found.append(
            f"gate.{min(idle)}: no probe here asks about membership. Add one, or leave the limit out."
        )
    if "max_property_accuracy" in given and not asks_properties:
        problems.found.append("gate.max_property_accuracy: no probe here asks about properties. Add one to [[probes]].")


def _check_budget(plan: Plan) -> None:
    budget = plan.target.endpoint.budget if isinstance(plan.target, Remote) else None
    least = max(plan.least_queries, len(plan.audit.records) * plan.asks_membership)
    if budget is not None and budget < (needed := least + TRIAL_QUERIES):
        fewer = "name the vendor's cut in data.offset" if plan.tries_offsets else "audit fewer records"
        raise InputError(f"this scan needs {needed:,} queries, and its budget is {budget:,}. Raise that, or {fewer}.")
