"""Training with differential privacy."""

from pydantic import Field

import scanner


class DpOptions(scanner.Options):
    epsilon: float = Field(8, ge=0.05, le=64, description="The privacy budget. Smaller is more private.")
    delta: float = Field(
        1e-5, ge=1e-12, le=1e-2, description="The guarantee's slack. Keep it well under 1 / the number of records."
    )
    steps: int = Field(100, ge=1, le=100_000, description="Updates, in place of the target's own epochs.")
    sample_rate: float = Field(0.1, gt=0, le=1, description="The chance that a record is in a step's batch.")
    clip: float = Field(0.01, gt=0, description="The longest that one record's gradient may be.")
    learning_rate: float = Field(
        0.3, gt=0, description="Adam's, before a cosine decay, as a multiple of the starting values' typical size."
    )


@scanner.hookimpl
def scanner_defenses() -> list[scanner.DefenseSpec]:
    return [
        scanner.DefenseSpec(
            name="dp-sgd",
            summary="Train with clipped and noised gradients, for a stated epsilon.",
            paper="Abadi et al., 2016",
            needs=(scanner.Trainable, scanner.Initialisable, scanner.Released, scanner.RecordGradients),
            options=DpOptions,
            strength="epsilon",
            extra="dp",
            implementation="scanner_contrib.dp.defense:DpSgd",
            scorer="scanner_contrib.dp.audit:score",
        )
    ]
