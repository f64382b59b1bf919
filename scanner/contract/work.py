"""What an executor gets: tasks that are data, and one function that performs them anywhere."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Placement:
    """What a model's training asks of a worker. It follows the machine that runs the scan."""

    gpu: bool = False
    """A worker then sees one GPU. Otherwise it has one core."""
    jobs_at_once: int = 1
    """How many jobs one call of `train` should get, because they share its batches."""
    fills_machine: bool = False
    """Whether a job in the scan's own process keeps every core busy."""
    start_seconds: float = 0.0
    """Roughly what a new worker spends on imports."""


@dataclass(frozen=True)
class Work:
    perform: Callable[[Any, Callable[[Any], None]], Any]
    """`perform(task, send)` returns a task's result, and calls `send` with its progress about every ten seconds.

    It may be large. It, the tasks, the progress and the results all pickle with cloudpickle, and use no file.
    """
    count: int
    task: Callable[[int], Any]
    """Builds a task from its latest progress. Call it just before each attempt, so that few are in memory."""
    keep: Callable[[Any], None]
    """Takes what `perform` sent. Call it in the scan's process, as soon as that arrives, from any thread."""
    seconds: float
    """Roughly what one task takes in the scan's process."""
    placement: Placement
    trust_code: bool = False
    """Whether the user allowed code from elsewhere. What another machine sends back is a pickle."""
