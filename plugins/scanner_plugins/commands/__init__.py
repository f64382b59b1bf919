"""The commands that the kernel leaves to plugins."""

import scanner


@scanner.hookimpl
def scanner_commands() -> list[scanner.CommandSpec]:
    return [
        scanner.CommandSpec(
            name="cache",
            summary="Show where the cache is and what it holds, or clear it.",
            implementation="scanner_plugins.commands.cache:cache",
        ),
        scanner.CommandSpec(
            name="demo",
            summary="Train a small target on real data, scan it, and leave the recipe to edit.",
            implementation="scanner_plugins.commands.demo:demo",
        ),
        scanner.CommandSpec(
            name="train",
            summary="Train a recipe's target on its members, and save it.",
            implementation="scanner_plugins.commands.train:train",
        ),
    ]
