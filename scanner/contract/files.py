"""Writing files so that a reader sees the old one or the new one, never half of either."""

import os
import shutil
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from .arrays import Arrays
from .capabilities import Saved
from .errors import CANNOT_WRITE, InputError

DAMAGED = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)
UNFINISHED = ".unfinished-"


@contextmanager
def _writing(path: Path, within: Path) -> Iterator[None]:
    """A failed write names no file, or a temporary one in `within`. This names `path`."""
    try:
        yield
    except OSError as error:
        if error.errno in CANNOT_WRITE and Path(error.filename or within).absolute().is_relative_to(within.absolute()):
            error.filename = str(path)
        raise


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yields a temporary path, which takes the place of `path` if the block completes."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    with _writing(path, path.parent):
        os.close(os.open(temporary, os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666))
        try:
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def staging(folder: Path, *, last: str) -> Iterator[Path]:
    """Yields a hidden folder, whose files move up into `folder` if the block completes. `last` marks them as whole."""
    with _writing(folder, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for lock in list(folder.glob(f"{UNFINISHED}*/lock")):
            with suppress(Timeout, OSError):  # Unless someone holds it, it is what a killed command left.
                with FileLock(lock, blocking=False):
                    pass
                shutil.rmtree(lock.parent)
        with tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=folder) as own, FileLock(Path(own, "lock")):
            (staged := Path(own, "files")).mkdir()
            yield staged
            (folder / last).unlink(missing_ok=True)
            for path in sorted(staged.iterdir(), key=lambda path: path.name == last):
                path.replace(folder / path.name)


def save_model(model: Saved, path: Path) -> None:
    """As a file or a folder, whichever the model writes."""
    with _writing(path, path.parent), tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        model.save(written := Path(folder, path.name))
        if path.is_dir():
            path.rename(Path(folder, f"old-{path.name}"))
        written.replace(path)


def save_arrays(path: Path, arrays: Arrays) -> None:
    """For the owner's eyes only: evidence and trained parameters both reveal membership."""
    with replacing(path, private=True) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> Arrays:
    """Raises one of `DAMAGED` for a file that is missing, cut short or fails its checksum."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        # numpy parses a header before its checksum is known, and may stop short of that.
        if bad := zipfile.ZipFile(file).testzip():
            raise zipfile.BadZipFile(f"{bad} fails its checksum")
        return dict(archive)


def empty_folder(folder: Path) -> None:
    """Makes it, or refuses one that holds anything but unfinished work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {folder} cannot be made: {error.strerror}.") from None
    if any(not path.name.startswith(UNFINISHED) for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another --out.")


def unused_folder(name: str) -> Path:
    """`name`, or `name-2` and so on if that is taken."""
    folder, number = Path(name), 1
    while folder.exists():
        number += 1
        folder = Path(f"{name}-{number}")
    return folder
