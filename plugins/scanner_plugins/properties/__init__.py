"""Property inference: what was the training data like, as a whole?"""

from typing import Literal

from pydantic import Field

import scanner
from scanner.toolkit.study_options import StudyOptions


class PropertyOptions(StudyOptions):
    attacks: tuple[Literal["behaviour", "pixels"], ...] = Field(
        ("behaviour",),
        min_length=1,
        description='"behaviour" asks each model about records that none saw. "pixels" is the paper\'s: a pretrained '
        "ResNet-18 looks at each prompt.",
    )
    pixel_epochs: int = Field(100, ge=1, description="Of the ResNet-18's training.")
    pixel_learning_rate: float = Field(1e-5, gt=0, description="Adam's, for the ResNet-18.")


@scanner.hookimpl
def scanner_probes() -> list[scanner.ProbeSpec]:
    return [
        scanner.ProbeSpec(
            name="property",
            summary="Infers the size and make-up of the training data, from siblings trained on known mixes.",
            paper='Ganju et al., 2018; "Quantifying Privacy Risks of Prompts in Visual Prompt Learning"',
            needs=(scanner.Loss, scanner.Imitable),
            uses=(scanner.Predicts, scanner.Pictured),
            design="scanner.toolkit.designs:mixed_conditions",
            options=PropertyOptions,
            implementation="scanner_plugins.properties.probe:probe",
        )
    ]
