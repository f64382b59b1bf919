"""`[sweep]`: one scan for each combination of settings and each repeat, and their means."""

import itertools
import json
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from .errors import InputError, Problems
from .observations import Observations
from .plan import Plan, make_plan
from .recipe import Draft, printable
from .report import Estimate, Point, Result, Verdict
from .run import observe

MOST_SCANS = 10_000
REPEAT = "repeat"

log = logging.getLogger("scanner")


def plan_all(draft: Draft, *, trust_code: bool) -> tuple[list[Plan], int]:
    """The plan of each combination, so that all their faults show before any long work, and the number of repeats."""
    combinations, repeats = _expand(draft)
    problems, plans = Problems(), []
    for settings in combinations:
        with problems.at():
            plans.append(make_plan(draft.but(settings), trust_code=trust_code))
    problems.raise_any()
    return plans, repeats


def observe_all(draft: Draft, *, trust_code: bool) -> list[Observations]:
    plans, repeats = plan_all(draft, trust_code=trust_code)
    if "sweep" not in draft.table:
        return [observe(plans[0])]
    run: list[Observations] = []
    total = len(plans) * repeats
    for settings in _expand(draft)[0]:
        first = plans.pop(0)
        for repeat in range(repeats):
            log.info("Scan %d of %d.", len(run) + 1, total)
            reseeded = first.draft.but({"seed": first.recipe.seed + repeat})
            seen = observe(make_plan(reseeded, trust_code=trust_code) if repeat else first)
            seen.log.recipe, seen.log.results = printable(draft.table), total
            seen.log.settings = printable(settings) | {REPEAT: repeat}
            # A study is about rates. Each scan's replicas would make it hundreds of times larger.
            run.append(replace(seen, evidence=[replace(evidence, replicas=None) for evidence in seen.evidence]))
    return run


def _expand(draft: Draft) -> tuple[list[dict[str, Any]], int]:
    table = draft.table.get("sweep")
    keys = _dotted(table) if isinstance(table, Mapping) else {}
    repeats = keys.pop("repeats", 1)
    problems = Problems()
    if type(repeats) is not int or repeats < 1:
        problems.found.append(f"repeats: should be a whole number from 1, not {repeats!r}.")
    for key, values in keys.items():
        if not isinstance(values, list) or not values:
            problems.found.append(f"{key}: should be a list of the values to try, not {values!r}.")
    problems.raise_any("sweep")
    if (count := repeats * math.prod(map(len, keys.values()))) > MOST_SCANS:
        raise InputError(f"sweep: it makes {count:,} scans, and the limit is {MOST_SCANS:,}. Divide it.")
    # A value that is a table sets several linked keys, and its own key is only a name.
    axes = [[_dotted(v) if isinstance(v, Mapping) else {key: v} for v in values] for key, values in keys.items()]
    return [{k: v for part in parts for k, v in part.items()} for parts in itertools.product(*axes)], repeats


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads a dotted key without quotes as nested tables."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{k}": v for k, v in _dotted(value).items()} if isinstance(value, Mapping) else {key: value}
    return flat


def combination(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != REPEAT}


def points(results: Sequence[Result], *, redrawn: bool) -> list[Point]:
    """`redrawn` says whether each repeat draws its own groups."""
    found = []
    for _, alike in itertools.groupby(results, lambda result: json.dumps(combination(result.settings))):
        repeats = list(alike)
        findings = [
            (f.name, f.metrics | {name: Estimate(value=v, low=v, high=v) for name, v in f.facts.items()})
            for result in repeats
            for f in result.findings
            if f.group == result.group
        ]
        checks = [(c.name, c.metrics) for r in repeats for c in r.checks if c.metrics and c.group == r.group]
        verdicts = {verdict: sum(result.verdict is verdict for result in repeats) for verdict in Verdict}
        settings = combination(repeats[0].settings)
        found.append(
            Point(
                settings=settings, verdicts=verdicts, findings=_means(findings, redrawn), checks=_means(checks, redrawn)
            )
        )
    return found


def _means(rows: list[tuple[str, dict[str, Estimate]]], redrawn: bool) -> dict[str, dict[str, Estimate]]:
    gathered: dict[str, dict[str, list[Estimate]]] = {}
    for name, metrics in rows:
        for metric, estimate in metrics.items():
            gathered.setdefault(name, {}).setdefault(metric, []).append(estimate)
    return {
        name: {metric: _mean(all_, redrawn) for metric, all_ in metrics.items()} for name, metrics in gathered.items()
    }


def _mean(estimates: list[Estimate], redrawn: bool) -> Estimate:
    """With Student's interval. A single repeat keeps its own."""
    values = np.array([estimate.value for estimate in estimates if estimate.value is not None])
    if len(values) < 2:
        return next((estimate for estimate in estimates if estimate.value is not None), estimates[0])
    mean, margin = values.mean(), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    low, high = mean - margin, mean + margin
    if not redrawn:  # Scanning the same records again says nothing new about other records.
        own = np.array([(one.low, one.high) for one in estimates], dtype=float)
        low, high = min(low, np.nanmean(own[:, 0])), max(high, np.nanmean(own[:, 1]))
    floor, ceiling = (0, 1) if values.min() >= 0 and values.max() <= 1 else (-np.inf, np.inf)
    return Estimate(value=mean, low=max(floor, low), high=min(ceiling, high))
