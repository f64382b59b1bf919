"""Which probes run, and the siblings that each of them gets."""

import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..contract.capabilities import Imitable, Referenced, StandsIn, Trainable, lacking
from ..contract.errors import InputError, Problems
from ..contract.records import Records
from ..contract.registry import plugins
from ..contract.report import Skipped
from ..contract.specs import ProbeSpec
from ..contract.studies import DesignContext
from ..inputs.recipe import Recipe
from ..training.fleets import Fleets
from ..training.procedure import Procedure
from ..training.siblings import Siblings
from ..wording import duration
from .plan import Plan, Probe

AFFORDABLE_SECONDS = 600
CHEAP_SECONDS = 20
USUAL_PAIRS, MOST_PAIRS = 4, 16


def requested_probes(recipe: Recipe, folder: Path, problems: Problems) -> tuple[list[Probe] | None, list[str]]:
    """And an error for each that may be missing because a plugin is broken. The others then still run."""
    if recipe.probes is None:
        return None, []
    probes, errors, known = [], [], {spec.name for spec in plugins().all(ProbeSpec)}
    for table in recipe.probes:
        if plugins().failures and "kind" in table and str(table["kind"]) not in known:
            errors.append(f'The probe "{table["kind"]}" is not installed, and {"; ".join(plugins().failures)}')
            continue
        with problems.at(f"probes.{table['kind']}" if "kind" in table else "probes"):
            probes.append(Probe(*plugins().configured(ProbeSpec, table, folder)))
    return probes, errors


def choose_probes(plan: Plan, requested: list[Probe] | None, problems: Problems) -> None:
    """A probe that was asked for must run. Of the others, those run that fit and are affordable."""
    probes = requested if requested is not None else _default_probes(plan)
    plan.doubts += _missing_probes(requested)
    able = [probe for probe in probes if not _lacks(probe, plan.target)]
    has_shadow = plan.recipe.shadow.model_dump(exclude_defaults=True) and plan.asks_membership
    if isinstance(plan.target, Referenced) and not isinstance(plan.target, Imitable):
        has_shadow = False  # [shadow] named its reference.
    if has_shadow or any(probe.siblings or probe.fleet for probe in able):
        with problems.at("shadow"):
            _set_up_siblings(plan, able)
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
            if probe.spec.design:
                with problems.at(f"probes.{probe.spec.name}"):
                    plan.probes[-1] = replace(probe, fleets=_fleets(plan, probe.spec.design, probe.options))


def check_adaptive_siblings(plan: Plan) -> None:
    if plan.defense and plan.defense.retrains:
        for source, count in plan.to_train(plan.probes).items():
            source.defended(plan.defense).check(count)


def _missing_probes(requested: list[Probe] | None) -> list[str]:
    """A broken plugin's probe would otherwise drop out of a gate unnoticed."""
    names = None if requested is None else {probe.spec.name for probe in requested}
    contested = [
        text
        for (kind, name), text in plugins().contested.items()
        if kind == ProbeSpec.kind and (names is None or name in names)
    ]
    way_out = "Mend or uninstall that plugin" + ", or list the probes to run" * (names is None)
    failures = plugins().failures if names is None else []
    return [f"A probe may be missing: {fault} {way_out}." for fault in (*contested, *failures)]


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
        required = [key for key, field in spec.options.model_fields.items() if field.is_required()]
        if not required:
            probes.append(Probe(spec, spec.options.parse({})))
        elif not lacking(plan.target, spec.needs):
            reason = f"It runs only if the recipe lists it, with its {' and '.join(required)}."
            plan.skipped.append(Skipped(probe=spec.name, reason=reason))
    return probes


def _lacks(probe: Probe, target: object) -> str:
    return lacking(target, [*probe.spec.needs, *[Imitable] * probe.uses_siblings])


def _procedure(plan: Plan, pool: Records, changes: Mapping[str, Any]) -> Procedure:
    return Procedure(plan.blank(pool, changes), plan.described(pool), plan.executor)


def _set_up_siblings(plan: Plan, probes: list[Probe]) -> None:
    if not isinstance(plan.target, Imitable):
        raise InputError("this target cannot be trained, so it has no shadow models to set up.")
    audit, shadow = plan.audit, plan.recipe.shadow

    def drawn_from(pool: Records, size: int | None) -> Siblings:
        size = size or min(plan.training_size, len(pool) // 2)
        siblings = Siblings(_procedure(plan, pool, shadow.model_extra or {}), size, plan.recipe.seed)
        if plan.defense and not lacking(plan.target, plan.defense.needs):
            plan.defense.check(siblings.procedure.blank)
        return siblings

    pool = audit.shadow_data or audit.population or audit.records
    plan.siblings = plan.offline = plan.online = drawn_from(pool, shadow.size)
    if pool is not audit.records and any(probe.fleet for probe in probes):
        plan.online = drawn_from(audit.records, shadow.size and min(shadow.size, len(audit.records) // 2))
        if pool.classes != audit.records.classes:  # Models of another task have no loss on these records.
            plan.offline = plan.online


def _fleets(plan: Plan, design: str, options: object) -> Fleets:
    audit, shadow, seed = plan.audit, plan.recipe.shadow, plan.recipe.seed
    if audit.population is None:
        raise InputError("it needs data.population (--population): records like the training data, with attributes.")
    changes = shadow.model_extra or {}
    shadows = _procedure(plan, audit.shadow_data or audit.population, changes)
    # The held-out siblings stand for the target. Where that cannot say how it was trained, [shadow] says it for both.
    held_out = _procedure(plan, audit.population, {} if isinstance(plan.target, Trainable) else changes)
    if isinstance(held_out.blank, StandsIn) and held_out.blank.stands_in:
        raise InputError(
            "its finding is about how the target was trained, and the target does not tell that. "
            "Set target.train to a function that does it, or name the nearest model in target.architecture."
        )
    size = shadow.size or plan.training_size or None
    context = DesignContext(held_out.described, audit.shadow_data and shadows.described, size, seed)
    fleets = Fleets.of(pkgutil.resolve_name(design)(context, options), shadows, held_out, plan.recipe.data.half, seed)
    fleets.against(plan.defense, adaptive=True).check()
    return fleets
