"""Carries out a plan: the checks, the target's training and defence, then the probes."""

import platform
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata

from ..contract.capabilities import Documented, Loss, Released, Remote
from ..contract.registry import DISTRIBUTION, plugins
from ..inputs.groups import Membership
from ..inputs.recipe import printable
from ..observations import Log, Observations
from ..planning.offsets import find_cut
from ..planning.plan import Plan
from ..planning.targets import answers_of, defended_target, trained_target
from ..training.procedure import BrokenSiblingError
from .checking import run_checks
from .probing import run_probe


def observe(plan: Plan) -> Observations:
    log = _new_log(plan)
    run_checks(plan.audit, plan.recipe.seed, log)
    undefended = trained_target(plan) if plan.has_target else None
    target = defended_target(plan, undefended=undefended) if plan.has_target else None
    plan = _at_best_cut(plan, target, log) if plan.tries_offsets else plan
    fleets = next((probe.fleets for probe in plan.probes if probe.fleets), None)
    records, membership = plan.audit.records, plan.audit.membership
    if fleets and not plan.asks_membership:
        records = fleets.evaluation.but(attributes={})
        membership = Membership.of_outsiders(records)
    before = answers_of(undefended, records) if plan.defense_to_apply else None
    answers = answers_of(target, records)
    evidence = [item for probe in plan.probes for item in run_probe(probe, plan, target, log)]
    if fleets and log.trials:
        with suppress(BrokenSiblingError):
            own, log.siblings_utility = fleets.against(plan.defense, adaptive=False).answers(held_out=True)
            log.doubts += fleets.doubts(defended=plan.defense is not None)
            if target is None:
                answers, before = own, fleets.answers(held_out=False)[0] if plan.defense else None
    log.doubts += [doubt for source in plan.to_train(plan.probes) for doubt in source.doubts]
    for model in (target, undefended):  # Last, as the facts may count the queries.
        log.target |= model.facts if isinstance(model, Documented) else {}
    if isinstance(target, Remote):
        target.endpoint.finish()
    seen, half = Observations(log, membership, evidence, answers, before), plan.recipe.data.half
    # For any series: `defend` may search on a target whose cut is known, and certify a file whose cut is not.
    by_name = any(group.series for group in plan.audit.sources.values())
    return seen[membership.half(half, plan.recipe.seed, by_name=by_name)] if half else seen


def _new_log(plan: Plan) -> Log:
    audit, defense = plan.audit, plan.defense
    options = defense and {"kind": defense.spec.name, **defense.options.model_dump(mode="json")}
    return Log(
        recipe=printable(plan.draft.table),
        target={"kind": plan.kind},
        stated_utility=plan.target.stated_utility if isinstance(plan.target, Documented) else None,
        inputs=audit.inputs,
        versions=_versions(),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        is_released=isinstance(plan.target, Released),
        has_units=audit.records.units is not None,
        notes=[*audit.notes, *plugins().warnings],
        skipped=plan.skipped,
        asks_membership=plan.asks_membership,
        loss_measure="reduction in loss" if audit.records.modality == "text" else "explained variance",
        defense=printable(options),
        doubts=list(plan.doubts),
        errors=list(plan.errors),
    )


def _at_best_cut(plan: Plan, target: object, log: Log) -> Plan:
    if not isinstance(target, Loss):
        log.doubts.append("Without keys, the scan cannot find where the series was cut. Name the cut in data.offset.")
        return plan
    cut = find_cut(plan.audit, target)
    log.cuts = cut.tried
    log.notes.append(cut.note)
    log.reversed_at_an_offset = cut.reversed_p_value <= plan.recipe.alpha
    return plan.moved(plan.audit.with_groups(cut.groups, plan.recipe.seed))


def _versions() -> dict[str, str]:
    """The scanner's, and those of the numerical libraries that this run has loaded."""
    modules = ("numpy", "scipy", "sklearn", "torch", "torchvision", "timm")
    loaded = [name.replace("sklearn", "scikit-learn") for name in modules if name in sys.modules]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in (DISTRIBUTION, *loaded)}
