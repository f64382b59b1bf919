"""Limits for CI. A limit is decided only when a whole interval lies on one side of it."""

from .recipe import Gate
from .report import Estimate, GateResult, GateStatus, Limit
from .verdict import Case, records_to_decide
from .wording import interval

WORST_FIRST: tuple[GateStatus, ...] = ("failed", "undecided", "passed")


def apply_gate(gate: Gate, case: Case, *, trustworthy: bool) -> GateResult:
    limits = []
    for key, limit in gate.model_dump(exclude_none=True).items():
        metric = key.partition("_")[2]
        if metric == "utility":
            estimates = {"the target": case.target_metrics.get(metric, Estimate())}
        else:
            estimates = {finding.name: finding.metrics.get(metric, Estimate()) for finding in case.findings}
            estimates |= {f"{f.name} on the {f.group}": f.metrics.get(metric, Estimate()) for f in case.controls}
        # Every finding must pass, so the worst speaks for the limit; among equals, the one that reaches highest.
        ranked = sorted(estimates.items(), key=lambda pair: -(pair[1].high or 0)) or [("the scan", Estimate())]
        decided = [_decide(key, limit, subject, estimate, case.records) for subject, estimate in ranked]
        limits.append(min(decided, key=lambda one: WORST_FIRST.index(one.status)))
    status = min((limit.status for limit in limits), key=WORST_FIRST.index)
    return GateResult(status="undecided" if status == "passed" and not trustworthy else status, limits=limits)


def _decide(key: str, limit: float, subject: str, estimate: Estimate, records: int) -> Limit:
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
        needed = records_to_decide(records, margin, max(abs(limit - value), margin / 10))
        detail += f" About {needed:,} records in each group would decide it."
    return Limit(key=key, limit=limit, status=status, detail=detail)
