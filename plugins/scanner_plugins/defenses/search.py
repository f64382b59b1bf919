"""The search for the weakest defence, on the first half of the records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from scanner import ExitCode, Level, Limit, Report

DRAWS = 3
MARGIN = 1.0
"""In half-widths of an interval. The other half's estimate then crosses the limit about one time in twelve."""
FAR = 99.0


@dataclass(frozen=True)
class Tried:
    level: Level
    privacy: float
    utility: float
    """Each is the smallest margin of those limits."""
    report: Report
    """Of the worst draw."""

    @classmethod
    def of(cls, strength: float | None, reports: Sequence[Report], *, defended: bool = True) -> Self:
        gates = [gate for report in reports if (gate := report.results[0].gate)]
        worst = {limit.key: limit for limit in sorted((one for gate in gates for one in gate.limits), key=margin)[::-1]}
        utility = margin(worst["min_utility"]) if "min_utility" in worst else FAR
        privacy = min((margin(limit) for key, limit in worst.items() if key != "min_utility"), default=-FAR)
        report = min(reports, key=_rank)
        gate = report.results[0].gate
        metrics = {"utility": own} if (own := reports[0].results[0].utility) else {}
        metrics |= {key.partition("_")[2]: limit.estimate for key, limit in worst.items()}
        level = Level(
            strength=strength,
            defended=defended,
            draws=len(reports),
            metrics=metrics,
            status=gate.status if gate else "undecided",
            margin=min(privacy, utility),
        )
        return cls(level, privacy, utility, report)


def margin(limit: Limit) -> float:
    """0 where the interval's end touches the limit, -1 where the estimate does, and above 0 where it passes."""
    value, low, high = limit.estimate.value, limit.estimate.low, limit.estimate.high
    if value is None or low is None or high is None:
        return FAR if limit.status == "passed" else -1.0
    room, width = (
        (limit.limit - high, high - value) if limit.key.startswith("max_") else (low - limit.limit, value - low)
    )
    return max(-FAR, min(FAR, room / max(width, 1e-9)))


def search(strengths: Sequence[float | None], scan: Callable[[float | None, int], Report]) -> list[Tried]:
    """By bisection. Where no strength has the full margin on both sides, it ends where the two margins meet."""
    tried, weak, strong = [], 0, len(strengths) - 1
    while weak <= strong:
        middle, reports = (weak + strong) // 2, []
        for draw in range(DRAWS):
            reports.append(scan(strengths[middle], draw))
            if _is_hopeless(reports[-1]):
                break
        tried.append(last := Tried.of(strengths[middle], reports))
        if reports[-1].exit_code is ExitCode.CRASHED:
            break
        weak, strong = (weak, middle - 1) if last.privacy >= min(MARGIN, last.utility) else (middle + 1, strong)
    return sorted(tried, key=lambda one: strengths.index(one.level.strength))


def choose(tried: Sequence[Tried]) -> Tried:
    """The weakest that passes with the full margin, or else the one that comes nearest. A crash voids the others."""
    crashed = [one for one in tried if one.report.exit_code is ExitCode.CRASHED]
    return max(crashed or tried, key=lambda one: (*_rank(one.report)[:2], min(MARGIN, one.level.margin)))


def _is_hopeless(report: Report) -> bool:
    """No other draw can save the strength."""
    gate = report.results[0].gate
    return report.exit_code is ExitCode.CRASHED or (gate is not None and gate.status == "failed")


def _rank(report: Report) -> tuple[bool, bool, float]:
    """Lowest for the worst draw."""
    gate = report.results[0].gate
    tightest = min(map(margin, gate.limits if gate else ()), default=FAR)
    return not _is_hopeless(report), report.exit_code is ExitCode.PASSED, tightest
