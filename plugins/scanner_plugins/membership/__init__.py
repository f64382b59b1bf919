"""Membership inference: was this record in the training data?"""

from typing import Literal

from pydantic import Field

import scanner

Metric = Literal["correctness", "confidence", "entropy", "modified_entropy"]


class MetricOptions(scanner.Options):
    metrics: tuple[Metric, ...] = Field(
        ("correctness", "confidence", "entropy", "modified_entropy"),
        min_length=1,
        description="Each is one variant of the attack.",
    )
    thresholds: Literal["auto", "per-class", "global"] = Field(
        "auto", description='"per-class", "global", or "auto": per class if the shadow has the target\'s classes.'
    )


@scanner.hookimpl
def scanner_probes() -> list[scanner.ProbeSpec]:
    return [
        scanner.ProbeSpec(
            name="membership.loss",
            summary="A low loss marks a member. Needs no shadow model.",
            paper="Yeom et al., 2018",
            needs=(scanner.Loss,),
            implementation="scanner_plugins.membership.loss:probe",
        ),
        scanner.ProbeSpec(
            name="membership.metric",
            summary="Thresholds from a shadow model, on correctness, confidence and two entropies.",
            paper="Song and Mittal, 2021",
            needs=(scanner.Predicts, scanner.Imitable),
            siblings=lambda options: 1,
            options=MetricOptions,
            implementation="scanner_plugins.membership.metric:probe",
        ),
    ]
