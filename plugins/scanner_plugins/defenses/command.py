"""`scanner defend`."""

from pathlib import Path
from typing import Any

import click

import scanner


@click.command()
@click.argument("recipe")
@click.option("--out", required=True, type=click.Path(path_type=Path, file_okay=False), help="A new or empty folder.")
@scanner.set_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
@scanner.trust_code_option
def defend(recipe: str, out: Path, settings: dict[str, Any], as_json: bool, trust_code: bool) -> None:
    """Find the weakest defence that passes RECIPE's gate, and write the defended file.

    Exits 0 with the file, 1 if no defence passes, and 3 if the records cannot decide.
    """
    from . import defending

    report = defending.defend(recipe, out, settings=settings, trust_code=trust_code)
    scanner.show_report(report, as_json=as_json)
    raise click.exceptions.Exit(report.exit_code)
