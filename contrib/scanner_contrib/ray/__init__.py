"""Training on a Ray cluster."""

from pydantic import Field

import scanner


class RayOptions(scanner.Options):
    address: str | None = Field(
        None,
        pattern=r"^(auto|[\w.\-]+:\d+|\[[\da-fA-F:]+\]:\d+)$",
        description='The cluster to join from one of its machines: "auto", or its head\'s "host:port", '
        "which needs --trust-code. Default: start Ray on this machine.",
    )
    workers: int | None = Field(
        None,
        ge=1,
        le=4096,
        description="How many to ask for. Default: one for each core or GPU that the cluster has now.",
    )


@scanner.hookimpl
def scanner_executors() -> list[scanner.ExecutorSpec]:
    return [
        scanner.ExecutorSpec(
            name="ray",
            summary="Train on a Ray cluster, whose workers need no shared disk.",
            options=RayOptions,
            extra="ray",
            implementation="scanner_contrib.ray.executor:execute",
        )
    ]
