"""Limits for CI. A limit is decided only when a whole interval lies on one side of it."""

import functools
from collections.abc import Callable, Iterator

from ..contract.report import Estimate, GateResult, GateStatus, Limit
from ..inputs.recipe import Gate
from ..wording import interval
from .case import Case
from .verdict import ABOVE_CHANCE, records_to_decide, siblings_to_decide

WORST_FIRST: tuple[GateStatus, ...] = ("failed", "undecided", "passed")


def apply_gate(gate: Gate, case: Case, *, trustworthy: bool) -> GateResult:
    limits = []
    for key in Gate.model_fields:
        # Every finding must pass, so the worst speaks for the limit; among equals, the one that reaches highest.
        if decided := list(_decisions(key, getattr(gate, key), case)):
            limits.append(
                min(decided, key=lambda one: (WORST_FIRST.index(one.status), one.limit - (one.estimate.high or 0)))
            )
    status = min((limit.status for limit in limits), key=WORST_FIRST.index, default="undecided")
    return GateResult(status="undecided" if status == "passed" and not trustworthy else status, limits=limits)


def _decisions(key: str, limit: float | None, case: Case) -> Iterator[Limit]:
    metric = key.partition("_")[2]

    def records(margin: float, distance: float) -> str:
        return f"{records_to_decide(case.records, margin, distance):,} records in each group"

    if metric == "property_accuracy":
        for finding in case.properties:
            own = round(finding.facts["chance"] + ABOVE_CHANCE, 3) if limit is None else limit
            siblings = functools.partial(siblings_to_decide, finding)
            yield _decide(key, own, finding.name, finding.metrics["accuracy"], siblings)
    elif limit is not None and metric == "utility":
        yield _decide(key, limit, "the target", case.target_metrics.get(metric, Estimate()), records)
    elif limit is not None and case.log.asks_membership:
        estimates = {finding.name: finding.metrics.get(metric, Estimate()) for finding in case.findings}
        estimates |= {f"{f.name} on the {f.group}": f.metrics.get(metric, Estimate()) for f in case.controls}
        for subject, estimate in (estimates or {"the scan": Estimate()}).items():
            yield _decide(key, limit, subject, estimate, records)


def _decide(key: str, limit: float, subject: str, estimate: Estimate, enough: Callable[[float, float], str]) -> Limit:
    value, low, high = estimate.value, estimate.low, estimate.high
    is_ceiling = key.startswith("max_")
    status: GateStatus = "undecided"
    detail = f"{interval(estimate, digits=3)} for {subject}."
    if value is None or low is None or high is None:
        status = "passed" if limit == float(is_ceiling) else "undecided"  # A ceiling of 1 or a floor of 0 is no limit.
    elif high <= limit if is_ceiling else low >= limit:
        status = "passed"
    elif low > limit if is_ceiling else high < limit:
        status = "failed"
    else:
        margin = high - value if value <= limit else value - low
        detail += f" About {enough(margin, max(abs(limit - value), margin / 10))} would decide it."
    return Limit(key=key, limit=limit, status=status, detail=detail, estimate=estimate)
