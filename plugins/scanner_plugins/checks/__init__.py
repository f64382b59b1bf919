"""Checks: do the groups differ even without the model? If so, no attack's success proves anything."""

import scanner


@scanner.hookimpl
def scanner_checks() -> list[scanner.CheckSpec]:
    return [
        scanner.CheckSpec(
            name="overlap",
            summary="Do the groups share more records than a random regrouping would?",
            implementation="scanner_plugins.checks.overlap:check",
        ),
        scanner.CheckSpec(
            name="traits",
            summary="Do they differ in one plain trait, such as brightness or a class's share?",
            implementation="scanner_plugins.checks.traits:check",
        ),
        scanner.CheckSpec(
            name="blind",
            summary="Can a classifier tell them apart from inputs and labels alone?",
            implementation="scanner_plugins.checks.blind:check",
        ),
        scanner.CheckSpec(
            name="difficulty",
            summary="Is one group easier for a model that saw neither, as with label errors?",
            implementation="scanner_plugins.checks.difficulty:check",
        ),
    ]
