"""`scanner demo`."""

import shlex
from pathlib import Path

import click

import scanner


@click.command()
@click.argument("name", default="visual-prompt")
@click.option("--out", type=click.Path(path_type=Path), help="A new or empty folder. Default: scanner-demo.")
def demo(name: str, out: Path | None) -> None:
    """Train a small target on real data, scan it, and leave the recipe to edit."""
    spec = scanner.plugins().get(scanner.DemoSpec, name)
    folder = out or scanner.unused_folder("scanner-demo")
    scanner.empty_folder(folder)
    recipe = spec.load()(folder)
    report = scanner.scan(recipe, out=folder)
    scanner.show_report(report)
    click.echo(f"Now edit the recipe and run: scanner scan {shlex.quote(str(recipe))}")
    if report.exit_code is scanner.ExitCode.CRASHED:
        raise click.exceptions.Exit(report.exit_code)
