"""How long a plan will take here, from short trials by the clock. Only a dry run asks: a plan never depends on it."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..contract.capabilities import Initialisable, Loss, Portable, Timed
from ..contract.contexts import TrainingJob
from ..contract.errors import InputError
from ..contract.records import Records
from ..planning.plan import Plan
from ..training.procedure import Procedure

QUICK_SECONDS = 5
TRIAL_RECORDS = 500
TRIAL_SECONDS = 0.25


@dataclass(frozen=True)
class Batch:
    """Models of one procedure and size."""

    purpose: str
    procedure: Procedure
    size: int
    count: int
    asked: int
    """How many records are put to each."""
    trained: bool = False
    """They are another batch's models, with a defence on their release."""


def batches(plan: Plan) -> Iterator[Batch]:
    defense, audit = plan.defense, plan.audit
    if plan.has_target and (plan.trains_target or (plan.defense_to_apply and plan.defense_to_apply.retrains)):
        count = plan.trains_target + bool(plan.defense_to_apply and plan.defense_to_apply.retrains)
        yield Batch("target", Procedure(plan.blank(), audit.records), plan.training_size, count, len(audit.records))
    for source, count in plan.to_train(plan.probes).items():
        yield Batch("shadow models", source.procedure, source.size, count, len(audit.records))
        if defense:
            defended = source.procedure.defended(defense)
            yield Batch("defended shadows", defended, source.size, count, len(audit.records), not defense.retrains)
    for fleets in (probe.fleets for probe in plan.probes if probe.fleets):
        naive, adaptive = (fleets.against(defense, adaptive=knows).parts for knows in (False, True))
        parts = [("shadow models", *naive[0], False), ("held-out siblings", *naive[1], False)]
        parts += [("defended shadows", *adaptive[0], not defense.retrains)] if defense else []
        for purpose, procedure, draws, trained in parts:
            for size, count in Counter(len(procedure.rows(draw)) for draw in draws).items():
                yield Batch(purpose, procedure, size, count, len(fleets.evaluation), trained)


def seconds(all_batches: Sequence[Batch]) -> float:
    """Models that several points of a sweep share are trained once."""
    rates: dict[tuple[object, int], tuple[float, float]] = {}
    trained: dict[tuple[object, ...], int] = {}
    total = 0.0
    for batch in all_batches:
        trainer, defense = batch.procedure.trainer, batch.procedure.defense
        key = (trainer.identity or object(), batch.size)
        training, asking = rates[key] = rates.get(key) or _trial(batch.procedure, batch.size)
        fleet = (key, batch.purpose, batch.procedure.pool.digest, defense and defense.retrains and defense.identity)
        new = 0 if batch.trained else max(0, batch.count - trained.get(fleet, 0))
        trained[fleet] = trained.get(fleet, 0) + new
        placement = trainer.placement if isinstance(trainer, Portable) else None
        shared = not placement or placement.fills_machine or placement.gpu
        total += (new * training + batch.count * batch.asked * asking) / (
            1 if shared else min(batch.count, os.process_cpu_count() or 1)
        )
    return total


def _trial(procedure: Procedure, size: int) -> tuple[float, float]:
    """The seconds to train one model, and to ask it about one record."""
    trainer, blank, pool = procedure.trainer, procedure.blank, procedure.pool
    training, model = trainer.training_seconds(size), None
    if isinstance(blank, Timed):
        training *= blank.trial_seconds(pool, size) / blank.training_seconds(size)
    elif training < QUICK_SECONDS:
        started = time.perf_counter()
        (parameters,) = trainer.train(pool, [TrainingJob(np.arange(size) % len(pool), 0)])
        training, model = time.perf_counter() - started, trainer.with_parameters(parameters)
    if model is None and isinstance(blank, Initialisable):
        with suppress(InputError):
            model = blank.initial(0)
    return training, _asking(model, pool) if isinstance(model, Loss) else 0.0


def _asking(model: Loss, pool: Records) -> float:
    count = 8
    while True:
        started = time.perf_counter()
        model.loss(records := pool[:count])
        if (took := time.perf_counter() - started) > TRIAL_SECONDS or count >= min(len(pool), TRIAL_RECORDS):
            return took / len(records)
        count *= 4
