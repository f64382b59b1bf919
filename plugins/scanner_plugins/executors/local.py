"""The `local` executor: whether workers would pay, and the work in the scan's own process if not."""

import math
import os
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

from scanner import Work
from scanner.toolkit.dispatch import dispatch, is_waiting
from scanner.toolkit.progress import progress

from . import LocalOptions
from .processes import NewProcess

FEW_CORES = 8
"""Up to here, threads that share one job do as well as processes with a job each."""
THREADS_WASTE = 0.25
"""A guess at the share of their time that more threads than that spend waiting for each other."""
HANDOVER_SECONDS = 0.005
"""Roughly what it costs to send a task to a worker, and its result back."""

_forgone_seconds = 0.0
"""What workers would have saved so far. A sweep brings much work in pieces, of which none pays for them alone."""


def execute(work: Work, options: LocalOptions) -> Iterator[tuple[int, Any]]:
    path = tuple(sys.path)
    if work.placement.gpu:
        hires = [NewProcess(path, gpu) for gpu in _gpus()][: options.workers]
    else:
        hires = [NewProcess(path)] * (options.workers or joblib.cpu_count())
    if min(work.count, len(hires)) > 1 and (options.workers or _workers_pay(work, hires)):
        return dispatch(work, hires[: work.count])
    return _here_while_quick(work, hires)


def _saving(work: Work, workers: int) -> float:
    """The seconds that workers would save, once they had started."""
    rounds, placement = math.ceil(work.count / workers), work.placement
    if placement.gpu or not placement.fills_machine:
        tasks: float = work.count - rounds
    elif FEW_CORES < workers <= work.count:
        tasks = work.count - rounds * workers * (1 - THREADS_WASTE)
    else:
        return 0.0
    return tasks * work.seconds - work.count * HANDOVER_SECONDS


def _workers_pay(work: Work, hires: list[NewProcess]) -> bool:
    global _forgone_seconds
    placement = work.placement
    if (saved := _saving(work, len(hires))) <= 0:
        return False
    _forgone_seconds = saved + (0 if placement.gpu else _forgone_seconds)  # Workers on GPUs are not kept for later.
    if pays := is_waiting(hires[0]) or _forgone_seconds > placement.start_seconds:
        _forgone_seconds = 0
    return pays


def _here_while_quick(work: Work, hires: list[NewProcess]) -> Iterator[tuple[int, Any]]:
    """A task's estimate is only good to a factor of a few, so the clock may yet send the rest to workers."""
    done, quickest, started = 0, math.inf, time.perf_counter()
    with closing(_here(work)) as results:
        for done, result in enumerate(results, start=1):
            quickest = min(quickest, time.perf_counter() - started)
            yield result
            rest = replace(work, count=work.count - done, seconds=quickest)
            may_move = done > 1 and not work.placement.fills_machine  # The first pays for imports.
            if may_move and _saving(rest, len(hires)) > work.placement.start_seconds:
                break
            started = time.perf_counter()
        else:
            return
    with closing(dispatch(replace(rest, task=lambda number: work.task(done + number)), hires[: rest.count])) as results:
        yield from ((done + number, result) for number, result in results)


def _here(work: Work) -> Generator[tuple[int, Any]]:
    """On one thread, as in a worker, where that costs little. A sum's last digits depend on the threads."""
    alone, one_thread = work.count == 1, not (work.placement.fills_machine or work.placement.gpu)
    pools = ThreadpoolController() if one_thread and not alone else None  # A lone estimator may use every core.
    with progress("Training", work.count, "tasks", shown=not alone) as bar:
        for number in range(work.count):
            with ExitStack() as limits:
                if one_thread and (torch := sys.modules.get("torch")):
                    limits.callback(torch.set_num_threads, torch.get_num_threads())
                    torch.set_num_threads(1)
                if pools:
                    limits.enter_context(pools.limit(limits=1))
                result = work.perform(work.task(number), work.keep)
            bar.update()
            yield number, result


def _gpus() -> list[str]:
    """Named as `CUDA_VISIBLE_DEVICES` names them."""
    import torch  # Slow, and work for a GPU has imported it already.

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]
