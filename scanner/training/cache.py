"""Trained models and their answers, kept under the hash of everything that decided them."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock, Timeout

from ..contract.arrays import Arrays
from ..contract.errors import InputError
from ..contract.files import DAMAGED, load_arrays, save_arrays
from ..contract.hashing import digest, source_digest
from ..contract.registry import DISTRIBUTION

SEAL = "__seal__"

log = logging.getLogger("scanner")


def cache_folder(name: str) -> Path:
    """A folder of the cache, which `SCANNER_CACHE` moves."""
    folder = Path(os.environ.get("SCANNER_CACHE") or platformdirs.user_cache_path(DISTRIBUTION)).expanduser() / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the cache {folder} cannot be made: {error.strerror}. Move it with SCANNER_CACHE.") from None
    return folder


def code_version(*objects: object) -> str | None:
    """The text of the scanner and of each object's package. Code typed into a notebook has none."""
    versions = [source_digest(Path(__file__).parents[1])]
    for kind in map(type, objects):
        module = sys.modules.get(kind.__module__)
        if not (module and (file := getattr(module, "__file__", None))):
            return None
        versions += [source_digest(Path(file).parent if module.__package__ else Path(file)), kind.__qualname__]
    return digest(versions)


class Shelf:
    """Arrays by key. With no `name`, they stay in memory, for as long as the shelf does."""

    def __init__(self, name: str | None) -> None:
        self._folder = cache_folder(name) if name else None
        if self._folder and not os.access(self._folder, os.W_OK):
            raise InputError(f"the cache {self._folder} is read-only. Move it with SCANNER_CACHE.")
        self._memory: dict[str, Arrays] = {}

    def get(self, key: str) -> Arrays | None:
        if key in self._memory or not self._folder:
            return self._memory.get(key)
        try:
            arrays = load_arrays(self._folder / f"{key}.npz")
            return arrays if arrays.pop(SEAL).item() == _seal(key, arrays) else None
        except DAMAGED:
            return None

    def in_memory(self, key: str) -> bool:
        return key in self._memory

    def put(self, key: str, arrays: Arrays) -> None:
        if self._folder and is_plain(arrays):
            save_arrays(self._folder / f"{key}.npz", {**arrays, SEAL: np.array(_seal(key, arrays))})
        else:
            self._memory[key] = arrays

    def remove(self, key: str) -> None:
        if self._memory.pop(key, None) is None and self._folder:
            (self._folder / f"{key}.npz").unlink(missing_ok=True)

    @contextmanager
    def alone(self, key: str) -> Iterator[None]:
        """Waits for any other scan that is in this block with the same key."""
        if not self._folder:
            yield
            return
        lock = FileLock(self._folder / f"{key}.lock", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Another scan is training the same models. Waiting for it.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _seal(key: str, arrays: Arrays) -> str:
    """A zip's checksums cover neither whose entry it is, nor whether its list of arrays is whole."""
    return digest(key, sorted(arrays))


def is_plain(arrays: Arrays) -> bool:
    """Objects would have to be pickled, and opening the cache must not run code."""
    return not any(array.dtype.hasobject for array in arrays.values())
