"""The conformance check for probes. They run through the scanner's own plan and contexts."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any

import numpy as np

from ..contract.arrays import Arrays, BoolArray
from ..contract.capabilities import Imitable, Trainable
from ..contract.contexts import TrainingJob
from ..contract.records import Records
from ..contract.registry import plugins
from ..contract.specs import ProbeSpec
from ..inputs.recipe import draft
from ..judging.properties import finding
from ..observations import Observations, Trial
from ..planning.planner import make_plan
from ..running.run import observe
from .narrowing import narrowed
from .options import ToyOptions
from .rules import LEVEL, ConformanceError, checking, ranks_first, require, same
from .samples import toy_records, toy_values
from .toys import ToyClassifier, ToyGenerator, fitted

RECORDS, STUDY_RECORDS = 800, 8000
STUDY_TRAINING = ToyOptions(epochs=10)
"""A study trains hundreds of siblings, and needs none of them to overfit."""
UNREPEATABLE = (
    "two runs with one seed give different results. Draw all randomness from context.seed, and keep no state."
)
ACCUSES = 'the variant "{}" accuses an innocent target. Does it keep answers from an earlier target?'


def check_probe(
    name: str,
    options: Mapping[str, Any] | None = None,
    *,
    target: Trainable | None = None,
    records: Records | None = None,
) -> None:
    """Check an installed probe, on a target that has only the capabilities that its spec declares.

    By default that is whichever toy has them. Otherwise pass an untrained `target` that overfits, and its `records`.
    """
    table = {"kind": name, **(options or {})}
    spec, settings = plugins().configured(ProbeSpec, table)
    if target is None:
        toys: list[Trainable] = [
            ToyClassifier(options=STUDY_TRAINING) if spec.design else ToyClassifier(),
            ToyGenerator(),
        ]
        target = next((toy for toy in toys if all(isinstance(toy, need) for need in spec.needs)), toys[0])
    if records is None:
        draw = toy_values if isinstance(target, ToyGenerator) else toy_records
        records = draw(STUDY_RECORDS if spec.design else RECORDS)
    has_siblings = spec.design or spec.siblings(settings) or spec.references(settings)
    needs = [*spec.needs, Imitable] if has_siblings else [*spec.needs]
    uses = [capability for capability in spec.uses if isinstance(target, capability)]
    with checking(f'probe "{name}"'):
        check = _check_guesses if spec.design else _check_scores
        check(table, target, records, [needs, needs + uses] if uses else [needs])


def _check_scores(table: dict[str, Any], blank: Trainable, records: Records, views: Sequence[list[type]]) -> None:
    size = len(records) // 4
    members, audited, population = records[:size], records[: 2 * size].but(rows=None), records[2 * size :]

    def scores(model: Any, capabilities: list[type]) -> tuple[Arrays, BoolArray]:
        # All as suspects: the groups are known to be fair, and the kernel then spends no time on checking them.
        seen = _observed(table, narrowed(model, capabilities), suspects=audited, population=population)
        found = {one.variant: evidence.scores for one, evidence in zip(seen.log.attempts, seen.evidence, strict=True)}
        return found, seen.membership.rows < size

    guilty = fitted(blank, members)
    for capabilities in views:
        found, is_member = scores(guilty, capabilities)
        for variant, values in found.items():
            require(
                not ranks_first(values, ~is_member),
                f'the variant "{variant}" scores non-members higher. Higher must mean "member": negate the scores.',
            )
        require(
            any(ranks_first(values, is_member) for values in found.values()),
            "it misses a target that overfits: no variant scores the members higher than the others.",
        )
    require(same(found, scores(guilty, views[-1])[0]), UNREPEATABLE)
    for variant, values in scores(fitted(blank, population[:size]), views[-1])[0].items():
        require(not ranks_first(values, is_member), ACCUSES.format(variant))


def _check_guesses(table: dict[str, Any], blank: Trainable, records: Records, views: Sequence[list[type]]) -> None:
    size = len(records) // 20
    apart, population = records[: 2 * size], records[2 * size :]
    target = fitted(blank, apart[:size])

    def trials(model: Any) -> list[Trial]:
        return [
            one.model_copy(update={"seconds": 0}) for one in _observed(table, model, population=population).log.trials
        ]

    def innocently(model: Trainable, given: Records, jobs: Sequence[TrainingJob]) -> Iterable[Arrays]:
        """Learns from other records than those whose properties are in question."""
        orders = (np.random.default_rng(job.seed).permutation(len(apart)) for job in jobs)
        return model.train(apart, [TrainingJob(rows[:size], job.seed) for rows, job in zip(orders, jobs, strict=True)])

    for capabilities in views:
        found = trials(narrowed(target, capabilities))
        require(
            any(finding(trial, 1).p_value <= LEVEL for trial in found),
            "no variant guesses a property better than chance. A guess is a place in the property's values. "
            "If that is so, pass options with values that lie further apart, or with more held-out siblings.",
        )
    require(found == trials(narrowed(target, views[-1])), UNREPEATABLE)
    for trial in trials(narrowed(target, views[-1], innocently)):
        require(finding(trial, 1).p_value > LEVEL, ACCUSES.format(trial.variant))


def _observed(table: dict[str, Any], target: Any, **data: Records) -> Observations:
    plan = make_plan(draft({"target": target, "data": data, "probes": [table]}, {}))
    with _failures() as errors:
        seen = observe(plan)
        errors += seen.log.errors
    require(seen.evidence or seen.log.trials, " ".join(seen.log.doubts))
    return seen


@contextmanager
def _failures() -> Iterator[list[str]]:
    """Yields a list for the errors that a scan reports. They are raised, with the traceback that the scan logged."""
    log, logged, errors = logging.getLogger("scanner"), BufferingHandler(sys.maxsize), list[str]()
    level = log.level
    log.addHandler(logged)
    log.setLevel(logging.DEBUG)
    try:
        yield errors
    finally:
        log.removeHandler(logged)
        log.setLevel(level)
    if errors:
        raise ConformanceError(" ".join(errors)) from next((r.exc_info[1] for r in logged.buffer if r.exc_info), None)
