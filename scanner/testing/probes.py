"""The conformance check for probes. They run through the scanner's own plan and contexts."""

import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any

import numpy as np

from ..arrays import Arrays, BoolArray
from ..capabilities import Imitable, Trainable
from ..plan import make_plan
from ..recipe import draft
from ..records import Records
from ..registry import plugins
from ..run import observe
from ..specs import ProbeSpec
from .narrowing import narrowed
from .rules import ConformanceError, checking, ranks_first, require, same
from .samples import toy_records, toy_values
from .toys import ToyClassifier, ToyGenerator, fitted

RECORDS = 800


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
    with checking(f'probe "{name}"'):
        if target is None:
            is_generator = all(isinstance(ToyGenerator(), need) for need in spec.needs)
            is_classifier = all(isinstance(ToyClassifier(), need) for need in spec.needs)
            target = ToyGenerator() if is_generator and not is_classifier else ToyClassifier()
        if records is None:
            records = toy_values(RECORDS) if isinstance(target, ToyGenerator) else toy_records(RECORDS)
        needs = [*spec.needs, *[Imitable] * bool(spec.siblings(settings) or spec.references(settings))]
        uses = [capability for capability in spec.uses if isinstance(target, capability)]
        _check_scores(table, target, records, [needs, needs + uses] if uses else [needs])


def _check_scores(table: dict[str, Any], blank: Trainable, records: Records, views: Sequence[list[type]]) -> None:
    size = len(records) // 4
    members, audited, population = records[:size], records[: 2 * size], records[2 * size :]

    def scores(model: Any, capabilities: list[type]) -> tuple[Arrays, BoolArray]:
        # All as suspects: the groups are known to be fair, and the kernel then spends no time on checking them.
        data = {"suspects": audited, "population": population}
        plan = make_plan(draft({"target": narrowed(model, capabilities), "data": data, "probes": [table]}, {}))
        with _failures() as errors:
            seen = observe(plan)
            errors += seen.log.errors
        require(seen.evidence, " ".join(seen.log.doubts))
        found = {one.variant: evidence.scores for one, evidence in zip(seen.log.attempts, seen.evidence, strict=True)}
        return found, np.isin(plan.audit.records.fingerprints, members.fingerprints)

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
    require(
        same(found, scores(guilty, views[-1])[0]),
        "two runs with one seed give different scores. Draw all randomness from context.seed, and keep no state.",
    )
    for variant, values in scores(fitted(blank, population[:size]), views[-1])[0].items():
        require(
            not ranks_first(values, is_member),
            f'the variant "{variant}" accuses an innocent target. Does it keep answers from an earlier target?',
        )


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
