"""A run on disk: report.json, the reporters' files, and the evidence."""

import os
from collections.abc import Sequence
from pathlib import Path

from .contract.errors import ExitCode, InputError
from .contract.files import replacing, staging
from .contract.registry import failure, plugins
from .contract.report import Report
from .contract.specs import ReporterSpec
from .observations import Observations

EVIDENCE = "evidence.npz"
REPORT = "report.json"


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse, before the long work, a folder where the run could not be written or would replace something."""
    names = [REPORT, EVIDENCE, *(spec.filename for spec in plugins().all(ReporterSpec))]
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"the run cannot be written to {folder}: {nearest} is not a folder that you can write to.")
    if not overwrite and (taken := [name for name in names if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {taken[0]}. Choose another --out, or pass --overwrite.")


def write_report(report: Report, folder: Path) -> Report:
    """Returns the report as written: a reporter that fails is added to its errors."""
    errors = []
    for spec in plugins().all(ReporterSpec):
        try:
            if (content := spec.load()(report)) is not None:
                with replacing(folder / spec.filename, private=spec.private) as path:
                    path.write_bytes(content.encode() if isinstance(content, str) else content)
                continue
        except (Exception, SystemExit) as error:
            errors.append(failure(spec, error))
        (folder / spec.filename).unlink(missing_ok=True)  # It would show an earlier run's result.
    if errors:
        results = [result.model_copy(update={"errors": [*result.errors, *errors]}) for result in report.results]
        report = report.model_copy(update={"results": results, "exit_code": ExitCode.CRASHED})
    with replacing(folder / REPORT) as path:  # Last, so that its presence marks a finished run.
        path.write_text(report.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return report.model_copy(update={"folder": folder})


def write_run(report: Report, run: Sequence[Observations], folder: Path, *, overwrite: bool) -> Report:
    """The folder stays as it was until the whole run is written."""
    check_destination(folder, overwrite=overwrite)
    run[0].log.tradeoff = report.tradeoff
    with staging(folder, last=REPORT) as staged:
        for number, observations in enumerate(run):
            observations.save(_evidence(staged, number))
        report = write_report(report, staged)
        check_destination(folder, overwrite=overwrite)  # Drawing takes seconds, in which another scan may finish.
        for spec in plugins().all(ReporterSpec):
            (folder / spec.filename).unlink(missing_ok=True)
    return report.model_copy(update={"folder": folder})


def read_run(folder: Path) -> list[Observations]:
    if not (folder / EVIDENCE).is_file():
        raise InputError(f"{folder} is not a stored run: it has no {EVIDENCE}.")
    first = Observations.load(folder / EVIDENCE)
    return [first, *(Observations.load(_evidence(folder, number)) for number in range(1, first.log.results))]


def _evidence(folder: Path, number: int) -> Path:
    return folder / (f"evidence-{number + 1}.npz" if number else EVIDENCE)
