"""A report as plain text."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from .wording import interval, p_value, percent, settings, visible

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from .contract.report import Finding, Point, Report, Result, Tradeoff

WIDTH = 100
SWEEP_METRICS = ("auc", "tpr_at_1pct_fpr", "accuracy", "auc_gain")


def describe_report(report: Report) -> str:
    headline = f"{report.verdict.replace('_', ' ').upper()}\n{textwrap.fill(report.summary, WIDTH)}"
    headline = f"{_tradeoff(report.tradeoff)}\n\nThe last scan: {headline}" if report.tradeoff else headline
    errors = section("Errors", list(dict.fromkeys(error for result in report.results for error in result.errors)))
    blocks = map(_point, report.points) if report.points else _blocks(report.results[0], advises=not report.tradeoff)
    rows = [(name, interval(estimate, digits=2)) for name, estimate in report.correlations.items()]
    correlations = f"Correlation of each attack's accuracy with the overfitting gap\n{table(rows)}" if rows else ""
    return visible("\n\n".join(block for block in (headline, errors, *blocks, correlations) if block))


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def _blocks(result: Result, *, advises: bool) -> Iterable[str]:
    yield section("Why", result.reasons)
    yield f"Defence\n  {settings(result.defense)}" if result.defense else ""
    for group in dict.fromkeys(finding.group for finding in result.findings if not finding.property):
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
    yield _properties([finding for finding in result.findings if finding.property])
    remarks = [remark for f in result.findings if f.group == result.group or f.property for remark in f.remarks]
    yield section("Remarks", list(dict.fromkeys(remarks)))
    if shortlist := result.shortlist:
        listed = ", ".join(str(record.row) for record in shortlist.records[:10])
        first = [f"Rows, strongest first: {listed}. records.csv has them all."] * bool(listed)
        yield section("Leads" if shortlist.kind == "leads" else "Single suspects", [shortlist.explanation, *first])
    if result.utility:
        metrics = {
            "on non-members" if result.sizes else "on records that no sibling saw": result.utility,
            f"on {result.group}": result.target_metrics.get("utility_on_tested"),
            "overfitting gap": result.target_metrics.get("overfitting_gap"),
            "without the defence": result.undefended_utility,
            "mean of the held-out siblings": result.target_metrics.get("siblings_utility"),
        }
        yield f"The target's {result.utility_measure}\n{table([(k, interval(v)) for k, v in metrics.items() if v])}"
    for group in dict.fromkeys(check.group for check in result.checks if result.sizes):
        outcomes = [f"{c.name} {c.status.replace('_', ' ')}" for c in result.checks if c.group == group]
        yield f"Checks that the {group} and the non-members are drawn alike\n  {', '.join(outcomes)}"
    if result.gate:
        limits = [f"{limit.key} = {limit.limit:g} {limit.status}: {limit.detail}" for limit in result.gate.limits]
        yield section(f"Gate {result.gate.status}", limits)
    yield section("Left out", [f"{skip.probe}: {skip.reason}" for skip in result.skipped])
    yield section("What to do next", result.advice * advises)
    yield section("Notes", result.notes)


def _properties(findings: list[Finding]) -> str:
    rows = [
        (
            f.name,
            interval(f.metrics["accuracy"]),
            percent(f.facts["chance"]),
            p_value(f.p_value),
            "" if f.estimate is None else f"{f.estimate:g} ({percent(f.confidence)} sure)",
        )
        for f in findings
    ]
    header = ("", "accuracy", "guessing", "", "this target" * any(row[-1] for row in rows))
    return f"Attacks on the held-out siblings, with 95% intervals\n{table([header, *rows])}" if rows else ""


def _tradeoff(tradeoff: Tradeoff) -> str:
    names = list(dict.fromkeys(name for level in tradeoff.levels for name in level.metrics))
    rows = [
        (
            "none" if not level.defended else tradeoff.defense if level.strength is None else f"{level.strength:g}",
            *(interval(level.metrics.get(name), digits=3) for name in names),
            level.status,
        )
        for level in tradeoff.levels
    ]
    limits = {key.partition("_")[2]: f"{key.partition('_')[0]} {limit:g}" for key, limit in tradeoff.limits.items()}
    header = [(tradeoff.option or "", *names, ""), ("limit", *(limits.get(name, "") for name in names), "")]
    blocks = [
        f"{'DEFENDED' if tradeoff.status == 'passed' else 'NOT DEFENDED'}\n{textwrap.fill(tradeoff.summary, WIDTH)}",
        f"The search, on half of the records: the worst of each figure\n{table([*header, *rows])}",
        section("What to do next", tradeoff.advice),
    ]
    return "\n\n".join(filter(None, blocks))


def _point(point: Point) -> str:
    verdicts = ", ".join(f"{count} {verdict.replace('_', ' ')}" for verdict, count in point.verdicts.items() if count)
    named = point.findings | {f"check: {name}": figures for name, figures in point.checks.items()}
    shown = [metric for metric in SWEEP_METRICS if any(metric in figures for figures in named.values())]
    rows = [
        (name, *(interval(figures[metric], digits=2) if metric in figures else "" for metric in shown))
        for name, figures in named.items()
    ]
    utility = point.target.get("siblings_utility") or point.target.get("utility")
    verdicts += f"; utility {interval(utility)}" if utility else ""
    verdicts += f"; overfitting gap {interval(gap)}" if (gap := point.target.get("overfitting_gap")) else ""
    return f"{settings(point.settings)}: {verdicts}\n{table([('', *shown), *rows])}"


def section(title: str, lines: Sequence[str]) -> str:
    fill = textwrap.TextWrapper(WIDTH, "  - ", "    ", break_long_words=False, break_on_hyphens=False).fill
    return "\n".join([title, *map(fill, lines)]) if any(lines) else ""
