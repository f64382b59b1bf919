"""The files that people open: report.html, results.csv, and those on single records."""

import scanner


@scanner.hookimpl
def scanner_reporters() -> list[scanner.ReporterSpec]:
    return [
        scanner.ReporterSpec(
            name="html",
            summary="report.html: one page that works offline.",
            filename="report.html",
            implementation="scanner_plugins.reporters.page:render",
        ),
        scanner.ReporterSpec(
            name="csv",
            summary="results.csv: one row per finding.",
            filename="results.csv",
            implementation="scanner_plugins.reporters.sheet:render",
        ),
        scanner.ReporterSpec(
            name="records",
            summary="records.csv: each audited record's score, and each suspect's p-value.",
            filename="records.csv",
            private=True,
            implementation="scanner_plugins.reporters.records:render_scores",
        ),
        scanner.ReporterSpec(
            name="replicas",
            summary="violations.npz: the records that a generator gave back, and the prompts that made it.",
            filename="violations.npz",
            private=True,
            implementation="scanner_plugins.reporters.records:render_violations",
        ),
    ]
