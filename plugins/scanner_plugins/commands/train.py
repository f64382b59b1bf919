"""`scanner train`."""

import os
from pathlib import Path
from typing import Any

import click

import scanner


@click.command()
@click.argument("recipe")
@click.option("--out", required=True, type=click.Path(path_type=Path, dir_okay=False), help="The file to write.")
@scanner.set_option
@scanner.overwrite_option
@scanner.trust_code_option
def train(recipe: str, out: Path, settings: dict[str, Any], overwrite: bool, trust_code: bool) -> None:
    """Train RECIPE's target on data.members, and save it."""
    _check_destination(out, overwrite)
    target = scanner.train(recipe, settings=settings, trust_code=trust_code)
    if not isinstance(target, scanner.Saved):
        raise scanner.InputError("this kind of target cannot be saved.")
    _check_destination(out, overwrite)  # Training is long. It is cached too, so a refusal now loses nothing.
    out.parent.mkdir(parents=True, exist_ok=True)
    scanner.save_model(target, out)
    click.echo(f"Saved {out}")


def _check_destination(out: Path, overwrite: bool) -> None:
    if out.exists() and not overwrite:
        raise scanner.InputError(f"{out} exists. Choose another --out, or pass --overwrite.")
    nearest = next(folder for folder in out.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise scanner.InputError(f"{out} cannot be written: {nearest} is not a folder that you can write to.")
