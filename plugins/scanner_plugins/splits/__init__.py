"""Splits: how a study divides one source into a target's training data and the groups."""

from typing import Literal

from pydantic import Field

import scanner


class SplitOptions(scanner.Options):
    audited: scanner.Fraction = Field(0.3, gt=0, description="The share of the training records that are the members.")
    innocent: bool = Field(False, description="Train the innocent twin: the same target, without the members.")


class ClusteredOptions(SplitOptions):
    linkage: Literal["complete", "ward", "average"] = Field("complete", description="Of the hierarchical clustering.")


class ColumnOptions(SplitOptions):
    column: str = Field("part", description='It holds "training", "population" or "non_members" for each record.')


class SampleOptions(scanner.Options):
    size: int = Field(2000, ge=1, description="How many members there are, and how many non-members.")


@scanner.hookimpl
def scanner_splits() -> list[scanner.SplitSpec]:
    return [
        scanner.SplitSpec(
            name="random",
            summary="Random thirds: training data, a population and non-members. The fair one.",
            options=SplitOptions,
            implementation="scanner_plugins.splits.thirds:at_random",
        ),
        scanner.SplitSpec(
            name="clustered",
            summary="Thirds that differ, by hierarchical clustering, as in the CAP paper.",
            options=ClusteredOptions,
            implementation="scanner_plugins.splits.thirds:by_clusters",
        ),
        scanner.SplitSpec(
            name="column",
            summary="The parts that a column names.",
            options=ColumnOptions,
            implementation="scanner_plugins.splits.thirds:by_column",
        ),
        scanner.SplitSpec(
            name="sample",
            summary="Random members and non-members of one size, and a population of twice as many.",
            options=SampleOptions,
            implementation="scanner_plugins.splits.sample:draw",
        ),
    ]
