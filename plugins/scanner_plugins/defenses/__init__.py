"""The paper's defence, one that hides what it cannot, and the command that tunes and certifies any defence."""

from pydantic import Field, field_validator

import scanner
from scanner.toolkit.study_options import check_share


class NoiseOptions(scanner.Options):
    sigma: float = Field(0.6, ge=0, description="The noise's standard deviation, on the parameters' own scale.")


class RebalanceOptions(scanner.Options):
    mix: dict[str, float] = Field(
        {}, description="The share of the records that meet each condition, as in { \"gender == 'male'\" = 0.5 }."
    )
    size: int = Field(ge=2, description="How many records to train on. Choose it without looking at the private mix.")

    @field_validator("mix")
    @classmethod
    def _are_shares(cls, mix: dict[str, float]) -> dict[str, float]:
        for condition, share in mix.items():
            check_share(condition, share)
        return mix


@scanner.hookimpl
def scanner_defenses() -> list[scanner.DefenseSpec]:
    return [
        scanner.DefenseSpec(
            name="gaussian-noise",
            summary="Adds noise to the released parameters. It can hide membership, and hides properties poorly.",
            paper='"Quantifying Privacy Risks of Prompts in Visual Prompt Learning"',
            needs=(scanner.Released,),
            strength="sigma",
            options=NoiseOptions,
            implementation="scanner_plugins.defenses.noise:GaussianNoise",
        ),
        scanner.DefenseSpec(
            name="rebalance",
            summary="Trains on a declared mix and number of records, so that the private ones leave no trace.",
            options=RebalanceOptions,
            implementation="scanner_plugins.defenses.rebalance:Rebalance",
        ),
    ]


@scanner.hookimpl
def scanner_commands() -> list[scanner.CommandSpec]:
    return [
        scanner.CommandSpec(
            name="defend",
            summary="Find the weakest defence that passes the gate, and write the defended file.",
            implementation="scanner_plugins.defenses.command:defend",
        )
    ]
