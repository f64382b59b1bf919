"""A worker's side of an executor: it answers each request with any progress, and then a result or an error."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any, Literal

import cloudpickle

from .progress import hide_progress

ONE_THREAD = dict.fromkeys(
    (
        *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
        *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT"),
    ),
    "1",
)
"""For a worker's environment. The libraries read these as they load."""


def pack(kind: Literal["perform", "task", "progress", "result", "error"], value: Any) -> bytes:
    message: bytes = cloudpickle.dumps((kind, value))
    return message


class Responder:
    def __init__(self) -> None:
        hide_progress()

    def answer(self, request: bytes, post: Callable[[bytes], None]) -> None:
        try:
            kind, value = pickle.loads(request)
            if kind == "perform":
                self._perform = value
                answer = pack("result", None)
            else:
                answer = pack("result", self._perform(value, lambda progress: post(pack("progress", progress))))
        except Exception as error:  # It is raised again in the scan's process.
            answer = _failure(error)
        post(answer)


def _failure(error: Exception) -> bytes:
    where = "In a worker:\n" + "".join(traceback.format_exception(error))
    error.add_note(where)
    try:
        pickle.loads(message := pack("error", error))
    except Exception:  # An exception may hold anything, or need other arguments than those that it keeps.
        stand_in = RuntimeError(f"{type(error).__name__}: {error}")
        stand_in.add_note(where)
        return pack("error", stand_in)
    return message
