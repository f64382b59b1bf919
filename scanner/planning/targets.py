"""The model that the probes get: trained if it has no file, and defended if the recipe says so."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..contract.capabilities import Baseline, Loss, Predicts, StandsIn
from ..contract.contexts import Answers, Losses
from ..contract.errors import InputError
from ..contract.hashing import derive_seed, file_digest
from ..contract.records import Records, concatenate, shared_attributes
from ..contract.studies import Draw
from ..inputs.groups import Group
from ..observations import classified
from ..training.procedure import BrokenSiblingError, Procedure
from .plan import Plan

log = logging.getLogger("scanner")


def trained_target(plan: Plan) -> Any:
    """With no defence."""
    return _train(*_training(plan, plan.target, secret=False)) if plan.trains_target else plan.target


def defended_target(plan: Plan, *, secret: bool = False, undefended: Any = None) -> Any:
    """`secret` is for a model that will be released."""
    defense = plan.defense_to_apply
    if defense and defense.retrains:
        procedure, draw = _retraining(plan, secret=secret)
        return _train(procedure.defended(defense), draw)
    target = trained_target(plan) if undefended is None else undefended
    return defense.release(target, None if secret else _seed(plan)) if defense else target


def check_defense(plan: Plan) -> None:
    if plan.defense:
        plan.defense.check(plan.target)
    if (promised := plan.recipe.defense and plan.recipe.defense.sha256) and not plan.trains_target:
        entry = plan.recipe.target
        name = entry.get("path") if isinstance(entry, dict) else entry
        path = plan.draft.folder / name if isinstance(name, str | Path) else None
        if not (path and path.exists() and file_digest(path) == promised):
            raise InputError("sha256: the target is not the file that was defended. Run `scanner defend` on it.")
    if (defense := plan.defense_to_apply) and defense.retrains and plan.has_target:
        if Group.MEMBERS not in plan.audit.sources:
            raise InputError(
                f'"{defense.spec.name}" trains the target again, and that needs data.members. '
                "If the target was trained with it already, set defense.applied = true."
            )
        procedure, draw = _retraining(plan, secret=False)
        if isinstance(procedure.blank, StandsIn) and procedure.blank.stands_in:
            raise InputError(f'"{defense.spec.name}" trains the target again. Say how in target.train.')
        procedure.defended(defense).rows(draw)


def answers_of(target: object, records: Records) -> Answers | Losses | None:
    if isinstance(target, Predicts) and records.labels is not None:
        log.info("Asking the target about %d records.", len(records))
        return classified(target.predict(records), records.labels)
    if isinstance(target, Loss) and isinstance(target, Baseline):
        return Losses(target.loss(records), target.constant_loss(records))
    return None


def _seed(plan: Plan) -> int:
    draw = plan.recipe.defense.draw if plan.recipe.defense else 0
    return derive_seed(plan.recipe.seed, "target", *[draw] * bool(draw))


def _retraining(plan: Plan, *, secret: bool) -> tuple[Procedure, Draw]:
    procedure, draw = _training(plan, plan.blank(), secret=secret)
    return procedure, replace(draw, seed=_seed(plan))


def _training(plan: Plan, blank: Any, *, secret: bool) -> tuple[Procedure, Draw]:
    audit = plan.audit
    records, rows, validation = audit.records, np.flatnonzero(audit.membership.groups == Group.MEMBERS), None
    if audit.training and audit.population:  # A study, whose population is also the target's validation set.
        parts = [audit.training, audit.population]
        records = concatenate(parts).but(attributes=shared_attributes(parts) if plan.defense else {})
        rows, validation = np.split(np.arange(len(records)), [len(audit.training)])
    draw = Draw(lambda: rows, derive_seed(plan.recipe.seed, "target"), validation=validation)
    return Procedure(blank, plan.described(records), secret=secret), draw


def _train(procedure: Procedure, draw: Draw) -> Any:
    how = f", with {procedure.defense.spec.name}" if procedure.defense else ""
    log.info("Training the target on %d records%s.", len(draw.rows()), how)
    try:
        (model,) = procedure.models([draw])
    except BrokenSiblingError:
        raise InputError(
            "target: its training diverged, and its parameters are NaN. Lower the learning rate."
        ) from None
    return model
