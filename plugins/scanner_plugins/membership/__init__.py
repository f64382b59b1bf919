"""Membership inference: was this record in the training data?"""

from typing import Literal

from pydantic import Field, PositiveFloat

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


class LearnedOptions(scanner.Options):
    learning_rates: tuple[PositiveFloat, ...] = Field(
        (1e-2, 1e-3, 1e-4, 1e-5), min_length=1, description="Adam's. The best on held-out shadow records is used."
    )
    epochs: int = Field(100, ge=1, description="Of the attack's own training.")


class ReferenceOptions(scanner.Options):
    references: int | None = Field(
        None, ge=2, le=4096, multiple_of=2, description="How many reference models. Default: 2 to 32, by their cost."
    )
    online: bool = Field(
        True, description="Whether it uses references that saw the record. If not, they train on any population."
    )


def _fleet(options: ReferenceOptions) -> scanner.Fleet:
    return scanner.Fleet(options.references, options.online)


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
        scanner.ProbeSpec(
            name="membership.nn",
            summary="A small network, trained on a shadow model's top five probabilities.",
            paper="Shokri et al., 2017; Salem et al., 2019",
            needs=(scanner.Predicts, scanner.Imitable),
            siblings=lambda options: 1,
            options=LearnedOptions,
            implementation="scanner_plugins.membership.nn:probe",
        ),
        scanner.ProbeSpec(
            name="membership.gradient",
            summary="A network on each record's gradient, top probabilities, loss and correctness.",
            paper="Nasr et al., 2019",
            needs=(scanner.Predicts, scanner.Loss, scanner.RecordGradients, scanner.Imitable),
            siblings=lambda options: 1,
            options=LearnedOptions,
            implementation="scanner_plugins.membership.gradient:probe",
        ),
        scanner.ProbeSpec(
            name="membership.rmia",
            summary="Divides each record's likelihood by its mean over reference models. Works with few of them.",
            paper="Zarifzadeh et al., 2024",
            needs=(scanner.Loss, scanner.Imitable),
            references=_fleet,
            options=ReferenceOptions,
            implementation="scanner_plugins.membership.rmia:probe",
        ),
        scanner.ProbeSpec(
            name="membership.lira",
            summary="Sets each record's loss against those of reference models that did and did not see it.",
            paper="Carlini et al., 2022",
            needs=(scanner.Loss, scanner.Imitable),
            references=_fleet,
            options=ReferenceOptions,
            implementation="scanner_plugins.membership.lira:probe",
        ),
    ]
