"""What a verdict and a gate are decided on."""

from dataclasses import dataclass

from ..contract.report import Estimate, Finding
from ..observations import Log


@dataclass(frozen=True)
class Case:
    """All that bears on one verdict."""

    log: Log
    group: str
    findings: list[Finding]
    controls: list[Finding]
    """The findings on the members, where the verdict is about suspects."""
    properties: list[Finding]
    target_metrics: dict[str, Estimate]
    undefended_metrics: dict[str, Estimate]
    reversed: bool
    misled: bool
    """Some attack on a property does worse than guessing."""
    errors: list[str]
    records: int
    """In the smaller of the two groups."""
    units: int
    """Likewise."""
    alpha: float

    @property
    def p_value(self) -> float | None:
        return min((finding.p_value for finding in (*self.findings, *self.properties)), default=None)

    def significant(self, findings: list[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.p_value <= self.alpha]


def auc_bound(case: Case) -> tuple[float, float] | None:
    """The AUC and its margin that reach furthest from guessing. Below one half, an attacker would flip the score."""
    reaches = []
    for finding in case.findings:
        auc = finding.metrics.get("auc", Estimate())
        if auc.value is None or auc.low is None or auc.high is None:
            return None
        reaches += [(auc.value, auc.high - auc.value), (1 - auc.value, auc.value - auc.low)]
    return max(reaches, key=sum)


def above_chance(finding: Finding) -> float:
    return (finding.metrics["accuracy"].high or 0) - finding.facts["chance"]
