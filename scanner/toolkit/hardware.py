"""Where a network runs, in which precision, and how to keep every core busy."""

import ctypes
import functools
import math
import os
import platform
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from scanner import InputError

MOST_WORKERS = 8
"""Beyond this, Python's lock is the limit, so each worker gets several threads instead."""
CPU_BATCH_PIXELS = 8 * 224 * 224
"""As many as keep a ResNet's activations in the processor's cache."""
GPU_BYTES_PER_PIXEL = 6_000
"""Twice what the activations of a ViT-B or a ResNet-50 take in float32."""
IMPORT_SECONDS = 5

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    threads: int
    cores: int
    has_bfloat16: bool
    """In silicon. Emulated, it is slower than float32."""

    @classmethod
    def find(cls, device: str = "auto") -> Self:
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        chosen = torch.device(device)
        if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
            raise InputError(f'device: PyTorch finds no "{device}" here. Use "cpu", or leave the key out.')
        if chosen.type == "cuda":
            has_bfloat16 = torch.cuda.get_device_capability(chosen) >= (8, 0)
        else:
            has_bfloat16 = bool(torch.cpu._is_avx512_bf16_supported())
        return cls(chosen, torch.get_num_threads(), os.process_cpu_count() or 1, has_bfloat16)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker uses its own threads and GPU. What decides the arithmetic stays as the scan found it."""
        return _on_worker, (self.device, self.cores, self.has_bfloat16)

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def start_seconds(self) -> float:
        """Of a worker process. None is worth starting for a GPU that the user named, as it would get another."""
        return IMPORT_SECONDS if self.device.index is None else math.inf

    @property
    def workers(self) -> int:
        return 1 if self.is_gpu else _workers(self.threads)

    @property
    def lanes(self) -> int:
        """Into how many parts a batch is cut. It follows the machine, so that one thread gets the same sums."""
        return 1 if self.is_gpu else _workers(self.cores)

    @property
    def name(self) -> str:
        """All about the hardware that can change a result's last digits."""
        if self.is_gpu:
            return torch.cuda.get_device_name(self.device)
        return f"{torch.backends.cpu.get_cpu_capability()} x {self.cores}"

    def micro_batch(self, image_size: int) -> int:
        """How many images go through the network at once."""
        pixels = CPU_BATCH_PIXELS
        if self.is_gpu:
            pixels = torch.cuda.get_device_properties(self.device).total_memory // GPU_BYTES_PER_PIXEL
        return max(1, min(4096 if self.is_gpu else 64, pixels // image_size**2))

    def operations_per_second(self, dtype: torch.dtype) -> float:
        """A nominal figure, not a timing, so that a plan is the same every time that it is made."""
        return (2e13 if self.is_gpu else 2e11 * self.threads) * (2 if dtype == torch.bfloat16 else 1)

    @contextmanager
    def parallel(self) -> Iterator[Map]:
        """A `map` that keeps its order. On a CPU, whole micro-batches side by side beat sharing each one out."""
        if self.is_gpu:
            with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
                yield map
            return
        keep_freed_memory()
        before, each = torch.get_num_threads(), self.threads // self.workers
        # The caller too: the idle threads of its own pool would spin, and take the workers' cores.
        torch.set_num_threads(each)
        pool = ThreadPoolExecutor(self.workers, initializer=torch.set_num_threads, initargs=(each,))
        try:
            yield lambda work, items: map(_moved_out, pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(before)
            if glibc := _glibc():
                glibc.malloc_trim(0)


def _on_worker(device: torch.device, cores: int, has_bfloat16: bool) -> Hardware:
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        device = torch.device("cuda")
    return Hardware(device, torch.get_num_threads(), cores, has_bfloat16)


def _workers(threads: int) -> int:
    return max(range(1, MOST_WORKERS + 1), key=lambda count: (threads // count * count, count))


def _moved_out(result: Any) -> Any:
    """Left in a worker's heap, an array that is kept pins megabytes of freed activations around it."""
    return np.copy(result) if isinstance(result, np.ndarray) else result


@functools.cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@functools.cache  # The setting lasts for the process.
def keep_freed_memory() -> None:
    """glibc gives each large buffer back to the system, then faults it in again, page by page, for the next batch."""
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # From malloc.h.
    if glibc := _glibc():
        for parameter, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            glibc.mallopt(parameter, megabytes * 2**20)
