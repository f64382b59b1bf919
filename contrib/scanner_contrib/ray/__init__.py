"""Training on a Ray cluster."""

import importlib.util
from typing import Self

from pydantic import Field, model_validator

import scanner


class RayOptions(scanner.Options):
    address: str | None = Field(
        None,
        pattern=r"^(auto|[\w.\-]+:\d+|\[[\da-fA-F:]+\]:\d+)$",
        description='The cluster to join from one of its machines: "auto", or its head\'s "host:port". '
        "Default: start Ray on this machine.",
    )
    workers: int | None = Field(
        None,
        ge=1,
        le=4096,
        description="How many to ask for. Default: one for each core or GPU that the cluster has now.",
    )

    @model_validator(mode="after")
    def _is_installed(self) -> Self:
        if not importlib.util.find_spec("ray"):
            raise ValueError("Ray is not installed. In a clone of the scanner, run: pip install '.[ray]'")
        return self


@scanner.hookimpl
def scanner_executors() -> list[scanner.ExecutorSpec]:
    return [
        scanner.ExecutorSpec(
            name="ray",
            summary="Train on a Ray cluster, whose workers need no shared disk.",
            options=RayOptions,
            implementation="scanner_contrib.ray.executor:execute",
        )
    ]
