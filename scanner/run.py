"""Carries out a plan: the checks, the target's training, then the probes."""

import logging
import platform
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import numpy as np

from .cache import train_cached
from .capabilities import Baseline, Documented, Loss, Predicts, Remote
from .contexts import (
    Answers,
    CheckContext,
    Difference,
    Evidence,
    Losses,
    ProbeContext,
    References,
    Sibling,
    TrainingJob,
)
from .errors import InputError, NotApplicableError, PluginError, describe_error
from .groups import Group
from .hashing import derive_seed
from .observations import Attempt, Log, Observations
from .offsets import find_cut
from .plan import Plan, Probe
from .recipe import printable
from .records import Records, concatenate
from .registry import DISTRIBUTION, plugins
from .report import Check
from .siblings import BrokenSiblingError
from .specs import CheckSpec, Spec

CHECK_LEVEL = 0.02
"""How often all the checks together may reject groups that are drawn alike."""

logger = logging.getLogger("scanner")


def observe(plan: Plan) -> Observations:
    audit = plan.audit
    documented = isinstance(plan.target, Documented)
    log = Log(
        recipe=printable(plan.draft.table),
        target={"kind": plan.kind},
        stated_utility=plan.target.stated_utility if documented else None,
        inputs=audit.inputs,
        versions=_versions(),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        has_units=audit.records.units is not None,
        notes=[*audit.notes, *plugins().warnings],
        skipped=plan.skipped,
    )
    _run_checks(plan, log)
    target = trained_target(plan)
    plan = _at_best_cut(plan, target, log) if plan.tries_offsets else plan
    audit = plan.audit
    answers = _answers(target, audit.records)
    evidence = [item for probe in plan.probes for item in _run_probe(probe, plan, target, log)]
    log.doubts += [doubt for source in plan.to_train(plan.probes) for doubt in source.doubts]
    log.target |= target.facts if documented else {}  # Last, as they may count the queries.
    if isinstance(target, Remote):
        target.endpoint.finish()
    return Observations(log, audit.membership, evidence, answers)


def trained_target(plan: Plan) -> Any:
    if not plan.trains_target:
        return plan.target
    audit, seed = plan.audit, derive_seed(plan.recipe.seed, "target")
    records, job = audit.records, TrainingJob(np.flatnonzero(audit.membership.groups == Group.MEMBERS), seed)
    if audit.training and audit.population:  # A study, whose population is also the target's validation set.
        records = concatenate([audit.training, audit.population])
        rows, validation = np.split(np.arange(len(records)), [len(audit.training)])
        job = TrainingJob(rows, seed, validation=validation)
    logger.info("Training the target on %d records.", len(job.rows))
    (parameters,) = train_cached(plan.target, records, [job])
    if not all(np.isfinite(array).all() for array in parameters.values() if array.dtype.kind == "f"):
        raise InputError("target: its training diverged, and its parameters are NaN. Lower the learning rate.")
    return plan.target.with_parameters(parameters)


def failure(spec: Spec, error: BaseException) -> str:
    """Names the plugin behind an exception. The traceback goes to the debug log."""
    logger.debug("Traceback of %s:", spec.name, exc_info=error)
    return f'The {spec.kind[:-1]} "{spec.name}" of {plugins().origin(spec)} failed. {describe_error(error)}'


def _at_best_cut(plan: Plan, target: object, log: Log) -> Plan:
    if not isinstance(target, Loss):
        log.doubts.append("Without keys, the scan cannot find where the series was cut. Name the cut in data.offset.")
        return plan
    cut = find_cut(plan.audit, target)
    log.cuts = cut.tried
    log.notes.append(cut.note)
    if cut.reversed_p_value <= plan.recipe.alpha:
        log.doubts.append("At one offset the non-members look like training data. The groups may be swapped.")
    return plan.moved(plan.audit.with_groups(cut.groups, plan.recipe.seed))


def _answers(target: object, records: Records) -> Answers | Losses | None:
    if isinstance(target, Predicts) and records.labels is not None:
        logger.info("Asking the target about %d records.", len(records))
        errors = np.exp(target.predict(records))
        predictions = errors.argmax(axis=1)
        errors[np.arange(len(records)), records.labels] -= 1
        return Answers(predictions, records.labels, np.einsum("ij,ij->i", errors, errors))
    if isinstance(target, Loss) and isinstance(target, Baseline):
        return Losses(target.loss(records), target.constant_loss(records))
    return None


def _run_checks(plan: Plan, log: Log) -> None:
    audit, specs = plan.audit, plugins().all(CheckSpec)
    if Group.NON_MEMBERS not in audit.sources:
        outcome: dict[str, Any] = {"status": "not_applicable", "detail": "There are no non-members to compare with."}
        log.checks += [Check(name=spec.name, group=audit.membership.tested.key, **outcome) for spec in specs]
        return
    logger.info("Checking that the groups are drawn alike.")
    for group in audit.membership.compared:
        rows, truth = audit.membership.against_non_members(group)
        records = audit.records if len(rows) == len(audit.records) else audit.records[rows]
        for spec in specs:
            context = CheckContext(records, truth, audit.population, derive_seed(plan.recipe.seed, "check", spec.name))
            outcome = _run_check(spec, context, CHECK_LEVEL / len(specs) / len(audit.membership.compared), log)
            log.checks.append(Check(name=spec.name, group=group.key, **outcome))


def _run_check(spec: CheckSpec, context: CheckContext, level: float, log: Log) -> dict[str, Any]:
    try:
        found = spec.load()(context)
        if not isinstance(found, Difference) or not 0 <= found.p_value <= 1:
            raise PluginError("a check must return a Difference whose p-value lies between 0 and 1")
    except NotApplicableError as reason:
        return {"status": "not_applicable", "detail": str(reason)}
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        log.errors.append(failure(spec, error))
        return {"status": "error", "detail": describe_error(error)}
    return {"status": "failed" if found.p_value <= level else "passed", **vars(found)}


def _run_probe(probe: Probe, plan: Plan, target: Any, log: Log) -> list[Evidence]:
    spec, records = probe.spec, plan.audit.records
    logger.info("Running %s.", spec.name)

    def siblings(count: int) -> list[Sibling]:
        if not plan.siblings:
            raise PluginError("a probe that asks for siblings must say how many in its spec's `siblings`")
        return plan.siblings.first(count)

    def references() -> References:
        if not (probe.references and (source := plan.references_for(probe))):
            raise PluginError("a probe that asks for references must say so in its spec's `references`")
        return source.references(probe.references, records)

    seed, population = derive_seed(plan.recipe.seed, "probe", spec.name), plan.audit.population
    context = ProbeContext(target, records, siblings, references, seed, population, log.doubts.append, log.notes.append)
    started = time.perf_counter()
    try:
        evidence = _validated(spec.load()(context, probe.options), len(records))
    except BrokenSiblingError as error:
        log.doubts.append(f'The probe "{spec.name}" could not run, because {error}')
        return []
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        log.errors.append(failure(spec, error))
        return []
    seconds = round(time.perf_counter() - started, 3)
    for item in evidence:
        earlier = sum(a.probe == spec.name and a.variant.partition(" #")[0] == item.variant for a in log.attempts)
        variant = f"{item.variant} #{earlier + 1}" if earlier else item.variant
        log.attempts.append(
            Attempt(probe=spec.name, variant=variant, calibrated=item.calibrated, seconds=seconds, facts=item.facts)
        )
    return evidence


def _validated(returned: Evidence | Iterable[Evidence], count: int) -> list[Evidence]:
    items = list(returned) if isinstance(returned, Iterable) else [returned]
    if not items or not all(isinstance(item, Evidence) for item in items):
        raise PluginError("a probe must return or yield at least one Evidence")
    checked = []
    for item in items:
        scores = np.array(item.scores, dtype=np.float64)
        guesses = None if item.guesses is None else np.array(item.guesses, dtype=bool)
        if scores.shape != (count,) or (guesses is not None and guesses.shape != (count,)):
            raise PluginError(f"evidence must have one score, and one guess or none, for each of {count} records")
        if not np.isfinite(scores).all():
            raise PluginError(f"{(~np.isfinite(scores)).sum()} of its scores are NaN or infinite")
        checked.append(replace(item, scores=scores, guesses=guesses))
    return checked


def _versions() -> dict[str, str]:
    """The scanner's, and those of the numerical libraries that this run has loaded."""
    modules = ("numpy", "scipy", "sklearn", "torch", "torchvision", "timm")
    loaded = [name.replace("sklearn", "scikit-learn") for name in modules if name in sys.modules]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in (DISTRIBUTION, *loaded)}
