"""A report, or a plan, as plain text."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from .wording import duration, interval, p_value

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from .plan import Plan
    from .report import Report, Result

WIDTH = 100


def describe_report(report: Report) -> str:
    return "\n\n".join(block for result in report.results for block in _blocks(result) if block)


def describe_plan(plan: Plan) -> str:
    audit = plan.audit
    siblings = max((probe.siblings for probe in plan.probes), default=0)
    seconds = plan.target_seconds + plan.sibling_seconds(siblings)
    rows = [("target", f"{plan.kind}, {'to be trained on the members' if plan.trains_target else 'already trained'}")]
    rows += [(place, f"{found.records:,} records") for place, found in audit.inputs.items()]
    rows.append(("probes", ", ".join(probe.spec.name for probe in plan.probes) or "none"))
    if siblings and plan.siblings:
        rows.append(("shadow models", f"{siblings}, on {plan.siblings.size:,} records each"))
    rows.append(("queries", f"{len(audit.records):,} records go to the target"))
    rows.append(("training time", f"about {duration(seconds)}, less what is cached" if seconds else "none"))
    skipped = [f"{skip.probe}: {skip.reason}" for skip in plan.skipped]
    blocks = ["Plan\n" + table(rows), _section("Left out", skipped), _section("Notes", audit.notes)]
    return "\n\n".join(block for block in blocks if block)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _blocks(result: Result) -> Iterable[str]:
    yield f"{result.verdict.replace('_', ' ').upper()}\n{textwrap.fill(result.summary, WIDTH)}"
    yield _section("Errors", result.errors)
    yield _section("Why", result.reasons)
    for group in dict.fromkeys(finding.group for finding in result.findings):
        rows = [
            (
                f.name,
                interval(f.metrics.get("auc"), digits=2),
                interval(f.metrics.get("tpr_at_1pct_fpr")),
                p_value(f.p_value),
            )
            for f in result.findings
            if f.group == group
        ]
        header = ("", "AUC (guessing: 0.50)", "found at 1% false alarms", "")
        yield f"Attacks on the {group}, with 95% intervals\n{table([header, *rows])}"
    if result.utility:
        seen = interval(result.target_metrics.get("utility_on_tested"))
        yield f"The target's accuracy\n  {interval(result.utility)} on non-members, {seen} on {result.group}"
    for group in dict.fromkeys(check.group for check in result.checks):
        outcomes = [f"{c.name} {c.status.replace('_', ' ')}" for c in result.checks if c.group == group]
        yield f"Checks that the {group} and the non-members are drawn alike\n  {', '.join(outcomes)}"
    if result.gate:
        limits = [f"{limit.key} = {limit.limit:g} {limit.status}: {limit.detail}" for limit in result.gate.limits]
        yield _section(f"Gate {result.gate.status}", limits)
    yield _section("Left out", [f"{skip.probe}: {skip.reason}" for skip in result.skipped])
    yield _section("What to do next", result.advice)
    yield _section("Notes", result.notes)


def _section(title: str, lines: Sequence[str]) -> str:
    fill = textwrap.TextWrapper(WIDTH, "  - ", "    ", break_long_words=False, break_on_hyphens=False).fill
    return "\n".join([title, *map(fill, lines)]) if any(lines) else ""
