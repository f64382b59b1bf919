"""report.html."""

import json
from collections.abc import Sequence

import jinja2

from scanner import Estimate, Exposure, Finding, Report, Result, wording
from scanner.toolkit.scales import column_weights

from . import curves, pictures, sweeps
from .records import violations

TITLES = {"leak": "Leak found", "no_leak_found": "No leak found", "inconclusive": "Inconclusive"}
METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "tpr_at_1pct_fpr": "Found at 1% false alarms",
    "tpr_at_0.1pct_fpr": "Found at 0.1% false alarms",
}
OTHER_METRICS = {"auc_gain": "AUC-Gain", "violations": "Violations"}
GATED = METRICS | {"utility": "Utility", "property_accuracy": "Accuracy on a property"}
GUESSING = {"auc": 0.5, "accuracy": 0.5, "tpr_at_1pct_fpr": 0.01}
SWEPT = ("auc", "tpr_at_1pct_fpr", "accuracy", "auc_gain", "violations")
MOST_DRAWN = 1000
MOST_SLICES = 20


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("scanner_plugins.reporters", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in ("interval", "percent", "p_value", "settings")}
    findings = [finding for result in report.results for finding in result.findings if not finding.property]
    measured = [name for finding in findings for name in finding.metrics]
    titles = {name: OTHER_METRICS.get(name, name.replace("precision_at_", "Precision@")) for name in measured}
    return environment.get_template("page.html.jinja").render(
        report=report,
        titles=TITLES,
        heading=_heading(report),
        gated=GATED,
        varied=sweeps.axes(report.points),
        measures=sweeps.measures(report, {name: (METRICS | OTHER_METRICS)[name] for name in SWEPT}, GUESSING),
        sweeps=sweeps,
        curves=curves,
        by_attack=pictures.by_attack,
        metrics={name: title for name, title in METRICS.items() if name in measured},
        other_metrics={name: title for name, title in titles.items() if name not in METRICS},
        overlays=_overlays(report.results[0]) if report.recipe.get("report", {}).get("show_records") else [],
        recipe=json.dumps(report.recipe, indent=2, ensure_ascii=False),
        pictures=pictures,
        side_by_side=_side_by_side,
        by_attribute=_by_attribute,
    )


def _heading(report: Report) -> str:
    if report.tradeoff:
        return "A defended file was written" if report.tradeoff.status == "passed" else "No defended file"
    return TITLES[report.verdict]


def _side_by_side(labels: Sequence[str], rows: Sequence[Finding | Exposure]) -> str:
    """The AUC of each row, and its TPR where any has one."""
    panels = {
        METRICS[name]: ([row.metrics.get(name) for row in rows], GUESSING[name])
        for name in ("auc", "tpr_at_1pct_fpr")
        if name == "auc" or any(row.metrics.get(name, Estimate()).value is not None for row in rows)
    }
    return pictures.dots([label.removeprefix("membership.") for label in labels], panels)


def _by_attribute(result: Result) -> list[tuple[str, list[Exposure], int]]:
    """Each attribute, its most exposed values, and how many more it has."""
    ranked = sorted(result.exposure, key=lambda one: -(one.metrics.get("auc", Estimate()).value or 0))
    names = dict.fromkeys(one.attribute for one in result.exposure)
    rows = {name: [one for one in ranked if one.attribute == name] for name in names}
    return [(name, own[:MOST_SLICES], len(own[MOST_SLICES:])) for name, own in rows.items()]


def _overlays(result: Result) -> list[tuple[int, float, str]]:
    """The row, the distance and the picture of the closest violations."""
    chosen = violations(result)
    if chosen is None or result.records is None or (replicas := result.records.replicas) is None:
        return []
    if replicas.originals.dtype.kind == "U":  # Texts, which violations.npz holds.
        return []
    scale = column_weights(replicas.originals)
    return [
        (
            result.records.rows[n],
            replicas.distances[n],
            pictures.overlay(replicas.originals[n], replicas.outputs[n], scale),
        )
        for n in chosen[:MOST_DRAWN]
    ]
