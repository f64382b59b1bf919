"""The keys of the `cap` probe, and of its distances."""

from typing import Any

from pydantic import Field, NonNegativeInt, field_validator

import scanner
from scanner.toolkit.network_options import Device, NetworkOptions

EXPLORING_QUERIES = 2
"""For each record, to fit a surrogate of a target with no gradients."""
FIRST_QUERIES = EXPLORING_QUERIES + 2
"""Also one at most to learn what kind of key it takes, and one for the generated key."""


class PortionOptions(scanner.Options):
    start: int = Field(0, ge=0, description="The value's first step that counts, from 0.")
    stop: int | None = Field(None, ge=1, description="The step after the last. Default: the value's end.")


class FeatureOptions(scanner.Options):
    columns: tuple[NonNegativeInt | str, ...] = Field(min_length=1, description="By name, or by place from 0.")


class CapOptions(scanner.Options):
    distance: dict[str, Any] = Field(
        {"kind": "whole"}, description="A kind from `scanner list distances`, or a table of the kind and its options."
    )
    tolerance: float | None = Field(
        None, gt=0, description="The paper's delta: a root mean square error, in each column's standard deviations."
    )
    false_alarms: scanner.Fraction = Field(
        0.01, gt=0, lt=1, description="With no tolerance: the share of unseen records that may count as violations."
    )
    true_keys: bool = Field(True, description="Try the records' own keys too, where every audited group has them.")
    refine: bool = Field(True, description="Then search for each record's key on its own, among plausible keys.")
    steps: int = Field(80, ge=1, description="Of that search, with gradients.")
    rounds: int = Field(16, ge=1, description="Of that search, without them. Each is one query per record.")
    references: int = Field(4, ge=0, description="Models that did not see a record, to show how hard it is.")
    prune: bool = Field(False, description="Algorithm 3: drop the generator's worst records whenever it stalls.")
    prune_patience: int = Field(2, ge=1, description="The paper's alpha, in epochs.")
    prune_tolerance: float = Field(1e-3, ge=0, description="The paper's omega: the least gain that counts.")
    generator: NetworkOptions = Field(default_factory=NetworkOptions)
    device: Device = "auto"

    @field_validator("distance", mode="before", json_schema_input_type=str | dict[str, Any])
    @classmethod
    def _installed(cls, value: Any) -> Any:
        table = {"kind": value} if isinstance(value, str) else value
        try:
            if isinstance(table, dict):
                scanner.plugins().configured(scanner.DistanceSpec, table)
        except scanner.InputError as error:
            raise ValueError(str(error)) from None
        return table

    @property
    def most_queries(self) -> int:
        return FIRST_QUERIES + (1 + self.rounds) * self.refine
