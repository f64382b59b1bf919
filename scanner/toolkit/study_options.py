"""The options of a probe that asks about a training set as a whole. An entry module may import this."""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

import scanner

from .conditions import Condition

SIZE = "size"
MOST_MODELS = 100_000

Values = Annotated[
    tuple[int | float, ...],
    BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v], json_schema_input_type=float | list[float]),
]


def check_share(condition: str, share: float) -> None:
    """For an option's validator."""
    Condition.parse(condition)
    if not 0 <= share <= 1:
        hint = f" For {share:g}%, write {share / 100:g}." * (1 < share <= 100)
        raise ValueError(f'"{condition}": {share:g} is not a share between 0 and 1.{hint}')


class StudyOptions(scanner.Options):
    properties: dict[str, Values] = Field(
        description="The values to tell apart: numbers of records for `size`, and shares for a condition such as "
        '"age <= 30". One value fixes a property.'
    )
    shadows: int = Field(64, ge=4, le=MOST_MODELS, description="How many models the attacker learns from.")
    held_out: int = Field(96, ge=4, le=MOST_MODELS, description="How many others the attack is tested on.")
    evaluation: int = Field(
        2000, ge=20, description="How many records no model trains on, so that all can be asked. At most a fifth."
    )
    equal_steps: bool = Field(
        False, description="Repeat the smaller training sets up to the largest size, so that all take as many steps."
    )

    @field_validator("properties")
    @classmethod
    def _can_be_told_apart(cls, properties: dict[str, Any]) -> dict[str, Any]:
        properties = {SIZE if key.strip().casefold() == SIZE else key: own for key, own in properties.items()}
        for key, values in properties.items():
            if not values or len(set(values)) < len(values):
                raise ValueError(f'"{key}": give each of its values once.')
            for value in values:
                if key != SIZE:
                    check_share(key, value)
                elif value < 2 or value % 1:
                    raise ValueError(f"size: {value:g} is not a number of records.")
        if not 2 <= (combinations := math.prod(map(len, properties.values()))) <= MOST_MODELS:
            raise ValueError(
                'one property needs two values or more, as in { "age <= 30" = [0.3, 0.7] }.'
                if combinations < 2
                else f"they make {combinations:,} combinations, and the limit is {MOST_MODELS:,}."
            )
        return properties
