"""`scanner catalogue`: the page docs/catalogue.md, for whatever is installed."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import click

import scanner

INTRODUCTION = """\
# Catalogue

Every installed plugin and its options. `scanner catalogue` prints this page from the plugins' specs, and
`scanner describe NAME` one entry of it."""


@click.command()
def catalogue() -> None:
    """Print every installed plugin and option, as Markdown."""
    found = {kind: specs for kind, spec in scanner.KINDS.items() if (specs := scanner.plugins().all(spec))}
    blocks = [INTRODUCTION, " · ".join(f"[{kind.capitalize()}](#{kind})" for kind in found)]
    for kind, specs in found.items():
        blocks.append(f"## {kind.capitalize()}")
        cards = {spec.name: (" ".join(_about(spec)), _options(spec)) for spec in sorted(specs, key=attrgetter("name"))}
        if bare := [(f"`{name}`", about) for name, (about, options) in cards.items() if not options]:
            blocks.append(_table(("Name", "Summary"), bare))
        blocks += [f"### `{name}`\n\n{about}\n\n{options}" for name, (about, options) in cards.items() if options]
    click.echo("\n\n".join(blocks))


def _about(spec: scanner.Spec) -> Iterator[str]:
    yield spec.summary
    for title in ("needs", "uses"):
        if capabilities := getattr(spec, title, ()):
            yield f"{title.capitalize()} {', '.join(f'`{one.__name__}`' for one in capabilities)}."
    if isinstance(spec, scanner.DefenseSpec) and spec.strength:
        yield f"Its strength is `{spec.strength}`."
    if extra := getattr(spec, "extra", ""):
        yield f"In the extra `{extra}`."
    if spec.paper:
        yield f"Paper: {spec.paper}."


def _options(spec: scanner.Spec) -> str:
    rows = [(f"`{key}`", default and f"`{default}`", text) for key, default, text in scanner.option_rows(spec.options)]
    return _table(("Option", "Default", "Meaning"), rows) if rows else ""


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    head, *body = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows))
    return "\n".join([head, "|---" * len(header) + "|", *body])
