"""The files on single records. A sweep has none."""

import io

import numpy as np
import pyarrow.csv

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
    within: BoolArray = (records.replicas.distances < tolerance) & (
        records.groups == records.GROUPS.index(result.group)
    )
    return order[within[order]]


def render_scores(report: Report) -> bytes | None:
    result = report.results[0]
    if report.points or result.records is None:
        return None
    frame = result.to_frame()
    if (violating := violations(result)) is not None:
        frame["violation"] = frame.index.isin(violating)
    file = io.BytesIO()
    plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    file.write(f"{','.join(frame.columns)}\n".encode())
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame, preserve_index=False), file, plain)
    return file.getvalue()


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
