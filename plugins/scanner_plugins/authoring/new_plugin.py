"""`scanner new-plugin`."""

import importlib.util
import re
import shutil
import unicodedata
from pathlib import Path

import click
import jinja2

import scanner

LONGEST_NAME = 50
FILES = {
    "pyproject.toml": ".",
    "README.md": ".",
    "__init__.py": "src/{package}",
    "probe.py": "src/{package}",
    "recipe.toml": "src/{package}",
    "test_probe.py": "tests",
}
"""Each template, and the folder that it goes to."""


@click.command("new-plugin")
@click.argument("words", metavar="NAME", nargs=-1, required=True)
def new_plugin(words: tuple[str, ...]) -> None:
    """Make a package with a working probe called NAME, its recipe and its tests, in a new folder here."""
    name = probe_name(" ".join(words))
    package = "scanner_" + re.sub(r"[._-]+", "_", name.lower()).removeprefix("scanner_")
    _refuse_if_in_use(name, package)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "template"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    folder = Path(name)
    try:
        folder.mkdir()
    except FileExistsError:
        raise scanner.InputError(f"{folder} is already here. Choose another name, or move it away.") from None
    except OSError as error:
        raise scanner.InputError(f"the folder {folder} cannot be made: {error.strerror}.") from None
    try:
        for file, place in FILES.items():
            path = folder / place.format(package=package) / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(templates.get_template(f"{file}.jinja").render(name=name, package=package), "utf-8")
    except BaseException:
        shutil.rmtree(folder)
        raise
    # With "./", as pip would look a bare name up on PyPI.
    click.echo(
        f'The probe "{name}" is in {folder / "src" / package / "probe.py"}. Next:\n\n'
        f"  python -m pip install --editable ./{name} pytest\n  scanner scan {name}\n  python -m pytest {name}"
    )


def probe_name(typed: str) -> str:
    """As typed, if that is safe in a shell, a recipe and a path. Otherwise in lower case, with hyphens."""
    if re.search(r"[/\\]", typed.strip().removeprefix("./").removesuffix("/")):
        raise scanner.InputError(f'"{typed}" is a path. Give a name: its folder is made in the current one.')
    plain = "".join(c for c in unicodedata.normalize("NFKD", typed.strip()) if not unicodedata.combining(c))
    if not re.fullmatch(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", plain):
        plain = "-".join(re.findall(r"[^\W_]+", plain.casefold()))
    if not (plain.isascii() and 0 < len(plain) <= LONGEST_NAME):
        raise scanner.InputError(
            f'"{typed}" cannot name a package. Use up to {LONGEST_NAME} Latin letters and digits, as in my-probe.'
        )
    return plain


def _refuse_if_in_use(name: str, package: str) -> None:
    for spec in scanner.plugins().all(scanner.Spec):
        if spec.name.casefold() == name.casefold():
            owner = scanner.plugins().origin(spec)
            raise scanner.InputError(
                f'"{spec.name}" is in use, for a {spec.kind[:-1]} of {owner}. Choose another name.'
            )
    # A folder called "scanner" could hide the scanner itself from a Python that starts here.
    if taken := (name == "scanner" and name) or (importlib.util.find_spec(package) and package):
        raise scanner.InputError(f'"{name}" would clash with the installed package {taken}. Choose another name.')
