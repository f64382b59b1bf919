"""The `ray` executor: an actor for each core or GPU."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray

from scanner import InputError, Work
from scanner.toolkit.dispatch import LostError, dispatch
from scanner.toolkit.responder import ONE_THREAD

from . import RayOptions
from .actor import Actor, versions
from .cluster import connect


def execute(work: Work, options: RayOptions) -> Iterator[tuple[int, Any]]:
    if options.address not in (None, "auto") and not work.trust_code:
        raise InputError(
            f"executor.address: the scan would send its records to {options.address}, whose replies can run code. "
            'If that cluster is yours, pass --trust-code, or set RAY_ADDRESS and use "auto".'
        )
    session = connect(options.address, options.workers)
    resource = "GPU" if work.placement.gpu else "CPU"
    workers = options.workers or int(ray.cluster_resources().get(resource, 0))
    if not workers:
        raise InputError(
            f"executor: this training needs a {resource}, and the Ray cluster has none. "
            "If it adds machines on demand, say how many workers to wait for in executor.workers."
        )
    hire = NewActor(session, work.placement.gpu, None if options.address else os.pathsep.join(sys.path))
    return dispatch(work, [hire] * min(workers, work.count), ray.put)


@dataclass(frozen=True)
class NewActor:
    session: str
    gpu: bool
    path: str | None
    """On this machine, workers find the user's modules where the scan does."""

    def __call__(self) -> Handle:
        environment = ONE_THREAD | ({"PYTHONPATH": self.path} if self.path else {})
        needs: dict[str, Any] = {"num_cpus": int(not self.gpu), "num_gpus": int(self.gpu)}
        return Handle(ray.remote(Actor).options(**needs, runtime_env={"env_vars": environment}).remote(versions()))


class Handle:
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def ask(self, request: Any) -> Iterator[bytes]:
        try:
            for message in self._actor.ask.remote(request):
                yield ray.get(message)
        except ray.exceptions.RayError as error:
            raised = re.findall(r"^\w+Error: .*", str(error), re.MULTILINE)  # Such as a failed import.
            raise LostError(raised[-1] if raised else type(error).__name__) from None

    def kill(self) -> None:
        if ray.is_initialized():  # Otherwise Ray would start itself, to kill an actor that ended with its session.
            with suppress(ray.exceptions.RayError, ValueError):
                ray.kill(self._actor)
