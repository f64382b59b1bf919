"""results.csv."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from typing import Any

from scanner import Estimate, Report, Result

FINDING = {"probe", "variant", "attacker", "group", "property", "p_value", "seconds", "estimate", "confidence"}


def render(report: Report) -> str:
    rows = [row for result in report.results for row in _rows(result)]
    settings = [key for result in report.results for key in result.settings]
    columns = list(dict.fromkeys([*settings, "verdict", "probe", *(column for row in rows for column in row)]))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _rows(result: Result) -> Iterator[dict[str, Any]]:
    """One for each finding. A scan with none still has a row, so that a sweep's table has no hidden gaps."""
    scan = {**result.settings, "verdict": result.verdict}
    before = {"undefended_utility": result.undefended_utility} if result.undefended_utility else {}
    target: dict[str, Any] = _spread(result.target_metrics | before) | {"utility_measure": result.utility_measure}
    target |= {"gate": result.gate.status} if result.gate else {}
    target |= {"defense_used": result.defense} if result.defense else {}
    findings = [one.model_dump(include=FINDING) | one.facts | _spread(one.metrics) for one in result.findings]
    for finding in findings or [{}]:
        yield scan | finding | target


def _spread(metrics: Mapping[str, Estimate]) -> dict[str, float | None]:
    return {
        name + suffix: number
        for name, one in metrics.items()
        for suffix, number in (("", one.value), ("_low", one.low), ("_high", one.high))
    }


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    cell = json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict | list) else cell
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
