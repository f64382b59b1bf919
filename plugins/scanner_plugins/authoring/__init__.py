"""For those who extend the scanner: a plugin to start from, a toy to try it on, and references made from the specs."""

from pydantic import Field

import scanner
from scanner.testing import ToyOptions


class ToyFileOptions(ToyOptions):
    path: scanner.ExistingFile | None = Field(
        None, description="A .npz file from `scanner train`. Without it, the scan trains the toy on the members."
    )


@scanner.hookimpl
def scanner_commands() -> list[scanner.CommandSpec]:
    return [
        scanner.CommandSpec(
            name="new-plugin",
            summary="Make a package with a working probe, its recipe and its tests.",
            implementation="scanner_plugins.authoring.new_plugin:new_plugin",
        ),
        scanner.CommandSpec(
            name="schema",
            summary="Print a JSON Schema of recipes, for editors.",
            implementation="scanner_plugins.authoring.schema:schema",
        ),
        scanner.CommandSpec(
            name="catalogue",
            summary="Print every installed plugin and option, as Markdown.",
            implementation="scanner_plugins.authoring.catalogue:catalogue",
        ),
    ]


@scanner.hookimpl
def scanner_targets() -> list[scanner.TargetSpec]:
    return [
        scanner.TargetSpec(
            name="toy",
            summary="A classifier that trains in milliseconds and leaks, for trying out probes and defences.",
            reads={"modality": "features", "label_type": "class"},
            options=ToyFileOptions,
            implementation="scanner_plugins.authoring.toy:load",
        )
    ]


@scanner.hookimpl
def scanner_readers() -> list[scanner.ReaderSpec]:
    return [
        scanner.ReaderSpec(
            name="toy",
            summary='Made-up records for the toy target, as many as in "toy:1000", with an attribute "group".',
            accepts=lambda source: isinstance(source, str) and source.startswith("toy:"),
            implementation="scanner_plugins.authoring.toy:read",
        )
    ]
