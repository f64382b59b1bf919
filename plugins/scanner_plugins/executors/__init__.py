"""Training on this machine's cores or GPUs."""

from pydantic import Field

import scanner


class LocalOptions(scanner.Options):
    workers: int | None = Field(
        None,
        ge=1,
        le=1024,
        description="Processes that train. 1 stays in the scan's own. "
        "Default: one for each core or GPU, where that pays.",
    )


@scanner.hookimpl
def scanner_executors() -> list[scanner.ExecutorSpec]:
    return [
        scanner.ExecutorSpec(
            name="local",
            summary="Train on all of this machine's cores, or on all its GPUs.",
            options=LocalOptions,
            implementation="scanner_plugins.executors.local:execute",
        )
    ]
