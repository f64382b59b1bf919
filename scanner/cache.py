"""Trained models, kept under the hash of everything that decided them."""

import functools
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from .arrays import Arrays
from .capabilities import Trainable
from .contexts import TrainingJob
from .errors import InputError
from .files import DAMAGED, load_arrays, save_arrays
from .hashing import digest, source_digest
from .records import Records
from .registry import DISTRIBUTION

log = logging.getLogger("scanner")


def cache_folder(name: str) -> Path:
    """A folder of the cache, which `SCANNER_CACHE` moves."""
    folder = Path(os.environ.get("SCANNER_CACHE") or platformdirs.user_cache_path(DISTRIBUTION)).expanduser() / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the cache {folder} cannot be made: {error.strerror}. Move it with SCANNER_CACHE.") from None
    return folder


def train_cached(model: Trainable, records: Records, jobs: Sequence[TrainingJob]) -> list[Arrays]:
    """What `model.train` returns, training only what no earlier or concurrent scan has."""
    code = _code_version(model)
    if model.identity is None or code is None:
        return list(model.train(records, jobs))
    folder = cache_folder("models")
    keys = [digest(code, model.identity, _content(records, job), job.seed) for job in jobs]
    with ExitStack() as locks:
        for key in sorted(set(keys)):  # In one order, so that two scans cannot wait for each other.
            locks.callback(_lock(folder / f"{key}.lock").release)
        done = {key: found for key in keys if (found := _read(folder / f"{key}.npz")) is not None}
        if done:
            log.info("Reusing %d trained model%s from the cache.", len(done), "s" * (len(done) > 1))
        todo = {
            key: _resumable(job, folder / f"{key}.partial.npz")
            for key, job in zip(keys, jobs, strict=True)
            if key not in done
        }
        if any(job.progress for job in todo.values()):
            log.info("Resuming where an earlier run stopped.")
        for key, parameters in zip(todo, model.train(records, list(todo.values())) if todo else (), strict=True):
            save_arrays(folder / f"{key}.npz", parameters)
            (folder / f"{key}.partial.npz").unlink(missing_ok=True)
            done[key] = parameters
    return [done[key] for key in keys]


def _content(records: Records, job: TrainingJob) -> list[str]:
    return [records[rows].digest for rows in (job.rows, job.validation) if rows is not None]


def _code_version(model: object) -> str | None:
    """The text of the scanner and of the model's package. Code typed into a notebook has none."""
    module = sys.modules.get(type(model).__module__)
    if not (module and (file := getattr(module, "__file__", None))):
        return None
    source = Path(file).parent if module.__package__ else Path(file)
    return digest(source_digest(Path(__file__).parent), source_digest(source), type(model).__qualname__)


def _lock(path: Path) -> FileLock:
    lock = FileLock(path, mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Another scan is training the same model. Waiting for it.")
        lock.acquire()
    return lock


def _read(path: Path) -> Arrays | None:
    try:
        return load_arrays(path)
    except DAMAGED:
        return None


def _resumable(job: TrainingJob, path: Path) -> TrainingJob:
    return replace(job, progress=_read(path), save_progress=functools.partial(save_arrays, path))
