"""`scanner scan` and `scanner report`, and the pieces that plugins' commands share with them."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..contract.errors import OutputError
from ..contract.registry import plugins
from ..contract.specs import ReporterSpec
from ..wording import visible

if TYPE_CHECKING:
    from ..contract.report import Report


def _settings(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    from ..inputs.recipe import parse_setting

    return dict(map(parse_setting, texts))


set_option = click.option(
    "--set", "settings", multiple=True, callback=_settings, metavar="KEY=VALUE", help="Set a key, as if in the recipe."
)
trust_code_option = click.option("--trust-code", is_flag=True, help="Open files that can run code, such as pickles.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace what is at --out.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


def show_report(report: Report, *, as_json: bool = False) -> None:
    try:
        click.echo(visible(report.model_dump_json(indent=1)) if as_json else _for_terminal(report))
    except OSError as error:
        raise OutputError(
            f"stdout cannot be written: {error.strerror}. The run is whole, in {report.folder}."
        ) from None


def _for_terminal(report: Report) -> str:
    headline, _, rest = str(report).partition("\n")
    colour = {"leak": "red", "no_leak_found": "green", "inconclusive": "yellow"}[report.verdict]
    if report.tradeoff:
        colour = {"failed": "red", "passed": "green", "undecided": "yellow"}[report.tradeoff.status]
    folder = report.folder or Path()
    pages = [folder / spec.filename for spec in plugins().all(ReporterSpec) if spec.filename.endswith(".html")]
    page = next((page for page in pages if page.exists()), folder)
    return f"\n{click.style(headline, fg=colour, bold=True)}\n{rest}\n\nFull report: {visible(str(page))}"


@click.command()
@click.argument("recipe", required=False)
@click.option(
    "--target", metavar="FILE|URL", help="The model, prompt or endpoint to audit, or a recipe that names one."
)
@click.option("--members", metavar="PATH", help="Records known to be in the training data.")
@click.option("--non-members", metavar="PATH", help="Records known not to be, and drawn like the others.")
@click.option("--suspects", metavar="PATH", help="Records that may or may not be.")
@click.option("--population", metavar="PATH", help="More records of the same kind, for shadow models.")
@click.option("--label", metavar="COLUMN", help="The column that holds the labels.")
@click.option("--probe", "probes", multiple=True, metavar="KIND", help="Run only this probe. Can be repeated.")
@set_option
@click.option("--out", type=click.Path(path_type=Path), help="The run's folder. Default: a new scanner-run folder.")
@overwrite_option
@json_option
@trust_code_option
@click.option("--dry-run", is_flag=True, help="Print the plan and its cost, and stop.")
def scan(
    recipe: str | None,
    target: str | None,
    label: str | None,
    probes: tuple[str, ...],
    settings: dict[str, Any],
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    trust_code: bool,
    dry_run: bool,
    **groups: str | None,
) -> None:
    """Audit a target, as RECIPE (a TOML file or a registered name) and the options describe it.

    Exits 0 if the gate passed or no leak was found, 1 if it failed or there is a leak,
    2 for bad input, 3 if the scan cannot tell, and 4 if it crashed.
    """
    started = time.perf_counter()
    from .. import api
    from ..contract.files import unused_folder
    from ..inputs.recipe import draft, from_here, target_field
    from ..running.sweep import plan_all
    from .dry_run import describe_plan

    fields = {f"data.{key}": from_here(path, recipe) for key, path in groups.items() if path is not None}
    fields |= target_field(target, recipe) if target else {}
    fields |= {"data.label": label} if label else {}
    fields |= {"probes": [{"kind": kind} for kind in probes]} if probes else {}
    if dry_run:
        plans, repeats = plan_all(draft(recipe, fields | settings), trust_code=trust_code)
        click.echo(visible(describe_plan(plans, repeats, time.perf_counter() - started)))
        return
    out = out or unused_folder("scanner-run")
    result = api.scan(recipe, settings=fields | settings, out=out, overwrite=overwrite, trust_code=trust_code)
    show_report(result, as_json=as_json)
    raise click.exceptions.Exit(result.exit_code)


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@set_option
@click.option("--out", type=click.Path(path_type=Path), help="Where to draw it. Default: in RUN.")
@overwrite_option
@json_option
def report(run: Path, settings: dict[str, Any], out: Path | None, overwrite: bool, as_json: bool) -> None:
    """Score and draw a stored run again, without the model. Exits as the scan would."""
    from .. import api

    run = run.parent if run.is_file() else run
    result = api.rescore(run, settings=settings, out=out or run, overwrite=overwrite)
    show_report(result, as_json=as_json)
    raise click.exceptions.Exit(result.exit_code)
