"""Holding back a random part of data before it is published, so that its use can be proved later."""

import scanner


@scanner.hookimpl
def scanner_commands() -> list[scanner.CommandSpec]:
    return [
        scanner.CommandSpec(
            name="holdback",
            summary="Withhold a random part of a file before you publish it.",
            implementation="scanner_plugins.holdback.command:holdback",
        )
    ]
