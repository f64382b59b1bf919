"""The files that people open: report.html and results.csv."""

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
    ]
