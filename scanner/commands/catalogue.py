"""`scanner list` and `scanner describe`. They read the specs and import no implementation."""

import json
import textwrap
from collections.abc import Iterator

import click

from ..contract.errors import InputError, suggest
from ..contract.options import option_rows
from ..contract.registry import plugins
from ..contract.specs import KINDS, ProbeSpec, Spec
from ..terminal import WIDTH, table
from .scanning import json_option


@click.command("list")
@click.argument("kind", required=False, type=click.Choice(list(KINDS)), metavar="[KIND]")
@json_option
def list_specs(kind: str | None, as_json: bool) -> None:
    """List what the installed plugins provide, or one KIND of it, such as probes."""
    found = {name: plugins().all(KINDS[name]) for name in ([kind] if kind else KINDS)}
    if as_json:
        cards = [
            {"kind": spec.kind, "name": spec.name, "summary": spec.summary, "plugin": plugins().origin(spec)}
            for specs in found.values()
            for spec in specs
        ]
        click.echo(json.dumps(cards, indent=1))
        return
    blocks = [f"{name}\n{table([(s.name, s.summary) for s in specs])}" for name, specs in found.items() if specs]
    click.echo("\n\n".join(blocks) or f"No {kind or 'plugins'} are installed.")


@click.command()
@click.argument("name")
def describe(name: str) -> None:
    """Show what a target, probe or other part does, and its options."""
    specs = plugins().all(Spec)
    matching = [spec for spec in specs if spec.name == name]
    if not matching:
        raise InputError(f'nothing is named "{name}". {suggest(name, {spec.name for spec in specs})}')
    click.echo("\n\n".join("\n".join(_card(spec)) for spec in matching))


def _card(spec: Spec) -> Iterator[str]:
    yield f"{spec.name}: a {spec.kind[:-1]} from {plugins().origin(spec)}"
    yield spec.summary
    if spec.paper:
        yield f"Paper: {spec.paper}"
    if isinstance(spec, ProbeSpec):
        for title, capabilities in (("Needs", spec.needs), ("Uses, if there", spec.uses)):
            if capabilities:
                yield f"{title}: {', '.join(one.__doc__ or one.__name__ for one in capabilities)}"
    if spec.options.model_fields:
        yield "\nOptions"
        for key, default, description in option_rows(spec.options):
            yield f"  {key}" + {"required": " (required)", "": ""}.get(default, f" = {default}")
            yield from textwrap.wrap(description, WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6)
