"""A sweep's results, taken together."""

import itertools
import json
from collections.abc import Sequence

import numpy as np
from scipy import stats

from ..contract.report import Estimate, Point, Result, Verdict
from ..inputs.combinations import combination

FEWEST_TO_CORRELATE = 4


def points(results: Sequence[Result], *, redrawn: bool) -> list[Point]:
    """`redrawn` says whether each repeat draws its own groups."""
    found = []
    for _, alike in itertools.groupby(results, lambda result: json.dumps(combination(result.settings))):
        repeats = list(alike)
        findings = [
            (f.name, f.metrics | {name: Estimate(value=v, low=v, high=v) for name, v in f.facts.items()})
            for result in repeats
            for f in result.findings
            if f.group == result.group or f.property
        ]
        checks = [(c.name, c.metrics) for r in repeats for c in r.checks if c.metrics and c.group == r.group]
        verdicts = {verdict: sum(result.verdict is verdict for result in repeats) for verdict in Verdict}
        settings = combination(repeats[0].settings)
        found.append(
            Point(
                settings=settings,
                verdicts=verdicts,
                findings=_means(findings, redrawn),
                checks=_means(checks, redrawn),
                target=_means([("", r.target_metrics) for r in repeats], redrawn).get("", {}),
            )
        )
    return found


def correlations(results: Sequence[Result]) -> dict[str, Estimate]:
    """Of each attack's accuracy with the target's overfitting gap. Fisher's interval takes the scans as independent."""
    pairs: dict[str, list[tuple[float, float]]] = {}
    for result in results:
        gap = result.target_metrics.get("overfitting_gap", Estimate()).value
        for finding in result.findings:
            accuracy = finding.metrics.get("accuracy", Estimate()).value
            if finding.group == result.group and gap is not None and accuracy is not None and not finding.property:
                pairs.setdefault(finding.name, []).append((gap, accuracy))
    found = {}
    for name, own in pairs.items():
        if len(own) >= FEWEST_TO_CORRELATE and np.ptp(own, axis=0).min() > 1e-9:
            pearson = stats.pearsonr(*np.transpose(own))
            low, high = pearson.confidence_interval()
            found[name] = Estimate(value=pearson.statistic, low=low, high=high)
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
