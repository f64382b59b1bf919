"""Writing files so that a reader sees the old one or the new one, never half of either."""

import os
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .arrays import Arrays
from .capabilities import Saved
from .errors import CANNOT_WRITE, InputError

DAMAGED = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)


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
        if bad := archive.zip.testzip():
            raise zipfile.BadZipFile(f"{bad} fails its checksum")
        return dict(archive)


def empty_folder(folder: Path) -> None:
    """Makes it, or refuses one that holds anything."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {folder} cannot be made: {error.strerror}.") from None
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another --out.")


def unused_folder(name: str) -> Path:
    """`name`, or `name-2` and so on if that is taken."""
    folder, number = Path(name), 1
    while folder.exists():
        number += 1
        folder = Path(f"{name}-{number}")
    return folder
