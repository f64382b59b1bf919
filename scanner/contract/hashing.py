"""Content hashes, and seeds that follow from what they are for."""

import functools
import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """SHA-256 of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """Of a file, or of the names and contents of a folder's files, less the hidden ones."""
    if path.is_dir():
        names = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
        return digest([(name, file_digest(path / name)) for name in names if "/." not in f"/{name}"])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def source_digest(source: Path) -> str:
    """The version of a module or package: its text, which changes more often than its version number."""
    return digest([file_digest(file) for file in (sorted(source.rglob("*.py")) if source.is_dir() else [source])])


def derive_seed(*identity: object) -> int:
    """A seed that depends on what a task is, and not on when it runs."""
    return int(digest(*identity)[:8], 16)
