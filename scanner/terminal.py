"""A report as plain text."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from .wording import interval, p_value, settings

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from .report import Point, Report, Result

WIDTH = 100
SWEEP_METRICS = ("auc", "tpr_at_1pct_fpr", "auc_gain")


def describe_report(report: Report) -> str:
    headline = f"{report.verdict.replace('_', ' ').upper()}\n{textwrap.fill(report.summary, WIDTH)}"
    errors = section("Errors", list(dict.fromkeys(error for result in report.results for error in result.errors)))
    blocks = map(_point, report.points) if report.points else _blocks(report.results[0])
    return "\n\n".join(block for block in (headline, errors, *blocks) if block)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def _blocks(result: Result) -> Iterable[str]:
    yield section("Why", result.reasons)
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
    yield section("Remarks", [remark for f in result.findings if f.group == result.group for remark in f.remarks])
    if shortlist := result.shortlist:
        listed = ", ".join(str(record.row) for record in shortlist.records[:10])
        first = [f"Rows, strongest first: {listed}. records.csv has them all."] * bool(listed)
        yield section("Leads" if shortlist.kind == "leads" else "Single suspects", [shortlist.explanation, *first])
    if result.utility:
        seen = interval(result.target_metrics.get("utility_on_tested"))
        unseen = interval(result.utility)
        gap = (
            f"\n  overfitting gap {interval(found)}" if (found := result.target_metrics.get("overfitting_gap")) else ""
        )
        yield f"The target's {result.utility_measure}\n  {unseen} on non-members, {seen} on {result.group}{gap}"
    for group in dict.fromkeys(check.group for check in result.checks):
        outcomes = [f"{c.name} {c.status.replace('_', ' ')}" for c in result.checks if c.group == group]
        yield f"Checks that the {group} and the non-members are drawn alike\n  {', '.join(outcomes)}"
    if result.gate:
        limits = [f"{limit.key} = {limit.limit:g} {limit.status}: {limit.detail}" for limit in result.gate.limits]
        yield section(f"Gate {result.gate.status}", limits)
    yield section("Left out", [f"{skip.probe}: {skip.reason}" for skip in result.skipped])
    yield section("What to do next", result.advice)
    yield section("Notes", result.notes)


def _point(point: Point) -> str:
    verdicts = ", ".join(f"{count} {verdict.replace('_', ' ')}" for verdict, count in point.verdicts.items() if count)
    named = point.findings | {f"check: {name}": figures for name, figures in point.checks.items()}
    shown = [metric for metric in SWEEP_METRICS if any(metric in figures for figures in named.values())]
    rows = [
        (name, *(interval(figures[metric], digits=2) if metric in figures else "" for metric in shown))
        for name, figures in named.items()
    ]
    return f"{settings(point.settings)}: {verdicts}\n{table([('', *shown), *rows])}"


def section(title: str, lines: Sequence[str]) -> str:
    fill = textwrap.TextWrapper(WIDTH, "  - ", "    ", break_long_words=False, break_on_hyphens=False).fill
    return "\n".join([title, *map(fill, lines)]) if any(lines) else ""
