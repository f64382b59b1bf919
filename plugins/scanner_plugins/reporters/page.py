"""report.html."""

import json

import jinja2

from scanner import Report, wording

from . import pictures

TITLES = {"leak": "Leak found", "no_leak_found": "No leak found", "inconclusive": "Inconclusive"}
METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "tpr_at_1pct_fpr": "Found at 1% false alarms",
    "tpr_at_0.1pct_fpr": "Found at 0.1% false alarms",
}


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("scanner_plugins.reporters", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"interval": wording.interval, "percent": wording.percent, "p_value": wording.p_value}
    measured = [name for result in report.results for finding in result.findings for name in finding.metrics]
    return environment.get_template("page.html.jinja").render(
        report=report,
        titles=TITLES,
        metrics={name: METRICS.get(name, name) for name in measured},
        recipe=json.dumps(report.recipe, indent=2, ensure_ascii=False),
        pictures=pictures,
    )
