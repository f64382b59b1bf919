"""Runs one probe for one attacker, and holds what it returns to the contract."""

import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..contract.contexts import Evidence, ProbeContext, References, Sibling
from ..contract.errors import InputError, PluginError
from ..contract.hashing import derive_seed
from ..contract.registry import failure
from ..contract.studies import Guesses
from ..observations import Attempt, Log, Trial
from ..planning.plan import Plan, Probe
from ..training.fleets import Fleets, places
from ..training.procedure import BrokenSiblingError

logger = logging.getLogger("scanner")


def run_probe(probe: Probe, plan: Plan, target: Any, log: Log) -> list[Evidence]:
    """Returns the evidence on single records. Guesses about properties go into the log."""
    evidence: list[Evidence] = []
    found: list[Any] = []
    seconds, fleets = 0.0, probe.fleets and probe.fleets.against(plan.defense, adaptive=False)
    for attacker in plan.attackers:
        # Without siblings, there is nothing to adapt.
        if attacker == "naive" or probe.uses_siblings:
            logger.info("Running %s%s.", probe.spec.name, f" as the {attacker} attacker" * bool(plan.defense))
            started = time.perf_counter()
            found = _attack(probe, plan, target, attacker, log)
            seconds = round(time.perf_counter() - started, 3)
        shared: dict[str, Any] = {"probe": probe.spec.name, "attacker": attacker, "seconds": seconds}
        for item in found:
            if fleets:
                log.trials.append(_trial(item, fleets, log, shared))
            else:
                variant = _numbered(item.variant, log.attempts, shared)
                log.attempts.append(Attempt(variant=variant, calibrated=item.calibrated, facts=item.facts, **shared))
                evidence.append(item)
    return evidence


def _attack(probe: Probe, plan: Plan, target: Any, attacker: str, log: Log) -> list[Any]:
    spec, seed = probe.spec, derive_seed(plan.recipe.seed, "probe", probe.spec.name)
    try:
        if probe.fleets:
            fleets = probe.fleets.against(plan.defense, adaptive=attacker == "adaptive")
            return _checked_guesses(spec.load()(fleets.context(target, seed, log.notes.append), probe.options), fleets)
        context = _context(probe, plan, target, attacker, seed, log)
        return _checked_evidence(spec.load()(context, probe.options), len(context.records))
    except BrokenSiblingError as error:
        log.doubts.append(f'The probe "{spec.name}" could not run, because {error}')
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        log.errors.append(failure(spec, error))
    return []


def _context(probe: Probe, plan: Plan, target: Any, attacker: str, seed: int, log: Log) -> ProbeContext:
    records = plan.audit.records

    def siblings(count: int) -> list[Sibling]:
        if not plan.siblings:
            raise PluginError("a probe that asks for siblings must say how many in its spec's `siblings`")
        return plan.as_known_to(attacker, plan.siblings).first(count)

    def references() -> References:
        if not (probe.references and (source := plan.references_for(probe))):
            raise PluginError("a probe that asks for references must say so in its spec's `references`")
        return plan.as_known_to(attacker, source).references(probe.references, records)

    population = plan.audit.population
    return ProbeContext(target, records, siblings, references, seed, population, log.doubts.append, log.notes.append)


def _numbered(variant: str, earlier: Iterable[Attempt | Trial], shared: dict[str, Any]) -> str:
    """A recipe may list one probe twice."""
    same = [one for one in earlier if (one.probe, one.attacker) == (shared["probe"], shared["attacker"])]
    count = sum(one.variant.partition(" #")[0] == variant for one in same)
    return f"{variant} #{count + 1}" if count else variant


def _trial(item: Guesses, fleets: Fleets, log: Log, shared: dict[str, Any]) -> Trial:
    return Trial(
        variant=_numbered(item.variant, (trial for trial in log.trials if trial.property == item.property), shared),
        property=item.property,
        values=list(fleets.design.properties[item.property]),
        guesses=np.asarray(item.held_out).tolist(),
        truth=places(fleets.design.held_out, item.property).tolist(),
        design_effect=fleets.design_effect(item.property),
        target=None if item.target is None else np.asarray(item.target).tolist(),
        remarks=item.remarks,
        **shared,
    )


def _listed[T](returned: Any, kind: type[T]) -> list[T]:
    items = list(returned) if isinstance(returned, Iterable) else [returned]
    if not items or not all(isinstance(item, kind) for item in items):
        raise PluginError(f"this probe must return or yield at least one {kind.__name__}")
    return items


def _checked_guesses(returned: Any, fleets: Fleets) -> list[Guesses]:
    items, count = _listed(returned, Guesses), len(fleets.design.held_out)
    if {item.property for item in items} != set(fleets.design.properties):
        raise PluginError("it must guess each of the context's properties, and no other")
    for item in items:
        options = range(len(fleets.design.properties[item.property]))
        if np.shape(item.held_out) != (count,) or not np.isin(item.held_out, options).all():
            raise PluginError(
                f"each of the {count} held-out siblings needs one guess: a place in the property's values"
            )
        if item.target is not None and (np.shape(item.target) != (len(options),) or not np.isfinite(item.target).all()):
            raise PluginError("the target needs a finite probability for each value, or else None")
    return items


def _checked_evidence(returned: Any, count: int) -> list[Evidence]:
    checked = []
    for item in _listed(returned, Evidence):
        scores = np.array(item.scores, dtype=np.float64)
        guesses = None if item.guesses is None else np.array(item.guesses, dtype=bool)
        if scores.shape != (count,) or (guesses is not None and guesses.shape != (count,)):
            raise PluginError(f"evidence must have one score, and one guess or none, for each of {count} records")
        if not np.isfinite(scores).all():
            raise PluginError(f"{(~np.isfinite(scores)).sum()} of its scores are NaN or infinite")
        checked.append(replace(item, scores=scores, guesses=guesses))
    return checked
