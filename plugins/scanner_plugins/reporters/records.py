"""The files on single records. A sweep has none."""

import csv
import io

import numpy as np

from scanner import BoolArray, IntArray, Report, Result


def violations(result: Result) -> IntArray | None:
    """The tested records within the tolerance, closest first. None without replicas, or without a tolerance."""
    records = result.records
    if records is None or records.replicas is None:
        return None
    found = (finding.facts["tolerance"] for finding in result.findings if "tolerance" in finding.facts)
    if (tolerance := next(found, records.replicas.tolerance)) is None:
        return None
    order = np.argsort(records.replicas.distances, kind="stable")
    within: BoolArray = (records.replicas.distances < tolerance) & (records.groups == result.group)
    return order[within[order]]


def render_scores(report: Report) -> str | None:
    result = report.results[0]
    if report.points or (records := result.records) is None:
        return None
    columns = {"group": records.groups, "row": records.rows, "score": records.scores}
    if not np.isnan(records.p_values).all():
        columns |= {"p_value": records.p_values, "flagged": records.flagged}
    if records.replicas:
        columns["distance"] = records.replicas.distances.astype(float).round(7)
    if (violating := violations(result)) is not None:
        columns["violation"] = np.isin(np.arange(len(records.rows)), violating)
    order = np.lexsort([records.rows, -records.scores, records.groups != result.group])
    text = io.StringIO()
    cells = ([cell if cell == cell else "" for cell in column[order].tolist()] for column in columns.values())
    csv.writer(text).writerows([columns, *zip(*cells, strict=True)])
    return text.getvalue()


def render_violations(report: Report) -> bytes | None:
    records, chosen = report.results[0].records, violations(report.results[0])
    if records is None or records.replicas is None or chosen is None:
        return None
    own = records.replicas[chosen]
    file = io.BytesIO()
    np.savez(
        file,
        rows=records.rows[chosen],
        values=own.originals,
        prompts=own.prompts,
        outputs=own.outputs,
        distances=own.distances,
    )
    return file.getvalue()
