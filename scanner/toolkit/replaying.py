"""Work that a GPU finishes faster than Python can hand it over, recorded once as a CUDA graph and then replayed."""

import functools
import warnings
from collections.abc import Callable, Hashable, Sequence

import torch

Tensors = list[torch.Tensor]
Work = Callable[..., Tensors]
Recording = tuple[torch.cuda.CUDAGraph, Tensors, Tensors]


class Recordings:
    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        self._seen: set[Hashable] = set()
        self._recordings: dict[Hashable, Recording | None] = {}

    def run(self, key: Hashable, work: Work, tensors: Sequence[torch.Tensor]) -> Tensors:
        """`work(*tensors)`, whose outputs hold until the next call.

        Equal keys must mean equal shapes and the same work. Whatever else it reads may change in place only.
        """
        with torch.cuda.device(tensors[0].device):
            if key in self._seen and key not in self._recordings:  # The first call has loaded the kernels.
                self._recordings[key] = None if _waits(work, tensors) else self._record(work, tensors)
            self._seen.add(key)
            if not (recording := self._recordings.get(key)):
                return work(*tensors)
            graph, inputs, outputs = recording
            for own, given in zip(inputs, tensors, strict=True):
                own.copy_(given)
            graph.replay()
            return outputs

    def _record(self, work: Work, tensors: Sequence[torch.Tensor]) -> Recording:
        graph, inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in tensors]
        with torch.cuda.graph(graph, self._pool, _stream(tensors[0].device), capture_error_mode="thread_local"):
            return graph, inputs, work(*inputs)


@functools.cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """Recordings share their memory only if they are made on one stream."""
    return torch.cuda.Stream(device)


def _waits(work: Work, tensors: Sequence[torch.Tensor]) -> bool:
    """Work that waits for the GPU cannot be recorded, and torch does not recover from trying."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            work(*tensors)
        finally:
            torch.cuda.set_sync_debug_mode(before)
    return any("called a synchronizing" in str(warning.message) for warning in caught or ())
