"""results.csv."""

import csv
import io
from typing import Any

from scanner import Report


def render(report: Report) -> str:
    rows = []
    for result in report.results:
        for finding in result.findings:
            row: dict[str, Any] = {**result.settings, "verdict": result.verdict}
            row |= finding.model_dump(exclude={"metrics", "plots", "facts", "remarks"}) | finding.facts
            for name, estimate in (finding.metrics | ({"utility": result.utility} if result.utility else {})).items():
                row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
            rows.append(row)
    columns = list(dict.fromkeys(column for row in rows for column in row)) or ["verdict", "probe"]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
