"""Many image files as records: finding them, checking each once, and keeping few of their pixels in memory."""

import functools
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import PIL
from PIL import Image, UnidentifiedImageError

import scanner
from scanner import Array, InputError, LazyRow, Records, abridge, fingerprint

from . import images
from .progress import progress

KEPT_DECODED = 128 * 128 * 3
ALL_KEPT_DECODED = 2**30
"""Bytes: of one image, and of all. Other images are decoded again whenever they are used."""
MANY = 5000
"""From this many files on, the cache remembers that they were sound, and their fingerprints."""
MOST_FAULTS_NAMED = 10

ImageSource = Path | Callable[[], bytes | Image.Image]


@dataclass(frozen=True, slots=True, repr=False)
class _File:
    """An image that stays on disk."""

    path: Path
    checksum: bytes

    def __call__(self) -> Array:
        return images.decode(self._content())

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (images.decode, self._content())  # A worker may not share this disk.

    def _content(self) -> bytes:
        with suppress(OSError):
            if _checksum(content := self.path.read_bytes()) == self.checksum:
                return content
        raise InputError(f"{self.path} was changed or removed during the scan. Run the scan again.")


def find_images(folders: Sequence[Path]) -> tuple[list[list[Path]], list[str]]:
    """The images at any depth in each folder, in order, and a note on the other files."""
    found = [list(_files(folder)) for folder in folders]
    kept = [[path for path in paths if path.name.lower().endswith(images.SUFFIXES)] for paths in found]
    others = (path for paths in found for path in paths if not path.name.lower().endswith(images.SUFFIXES))
    strays = Counter(path.suffix.lower() or "no suffix" for path in others)
    return kept, [f"ignored files that are not images: {strays.total():,} ({abridge(strays)})."] * bool(strays)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def load_images(sources: Sequence[ImageSource], place: Callable[[int], str]) -> Records:
    """Unlabelled records. Every image is checked now, so that a broken one stops the scan before its long work.

    A fingerprint is of the pixels and not of the file, so that an image is known again in an array or another format.
    """
    files = _checksummed(sources) if len(sources) >= MANY else []
    entry = _entry(files) if files else None
    if entry and (known := _remembered(entry)):
        return Records(LazyRow.array(map(LazyRow, files, known, strict=True)), modality="images")
    rows = _decoded(files or sources, place)
    shapes = {row.shape if isinstance(row, np.ndarray) else None for row in rows}
    if len(shapes) == 1 and None not in shapes:
        return Records(np.array(rows), modality="images")
    inputs = LazyRow.array(rows)
    if entry:
        with suppress(OSError):
            scanner.save_arrays(entry, {entry.stem: np.array(list(map(fingerprint, inputs)), "V16")})
    return Records(inputs, modality="images")


def _decoded(sources: Sequence[ImageSource | _File], place: Callable[[int], str]) -> list[Array | LazyRow]:
    most_bytes = min(KEPT_DECODED, ALL_KEPT_DECODED // max(1, len(sources)))

    def load(index: int) -> Array | LazyRow | str:
        try:
            pixels, again = _opened(sources[index])
        except UnidentifiedImageError:
            return f"{place(index)} is not an image in any of the formats {', '.join(images.FORMATS)}."
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            return f"{place(index)} cannot be read as an image: {getattr(error, 'strerror', None) or error}."
        return pixels if pixels.nbytes <= most_bytes else LazyRow(again, fingerprint(pixels))

    results: list[Array | LazyRow | str] = []
    with ThreadPoolExecutor(os.process_cpu_count()) as pool, progress("Reading", len(sources), "images") as bar:
        for chunk in pool.map(lambda chunk: list(map(load, chunk)), batched(range(len(sources)), 64, strict=False)):
            results += chunk
            bar.update(len(chunk))
    if faults := [result for result in results if isinstance(result, str)]:
        more = [f"{len(faults) - MOST_FAULTS_NAMED:,} more images cannot be read."] * (len(faults) > MOST_FAULTS_NAMED)
        raise InputError(*faults[:MOST_FAULTS_NAMED], *more)
    return [result for result in results if not isinstance(result, str)]


def _opened(source: ImageSource | _File) -> tuple[Array, Callable[[], Array]]:
    """The pixels, and a way to get them again."""
    if isinstance(source, _File):
        return source(), source
    if isinstance(source, Path):
        content = source.read_bytes()
        return images.decode(content), _File(source.absolute(), _checksum(content))
    if isinstance(image := source(), bytes):
        return images.decode(image), functools.partial(images.decode, image)
    return images.visible(image), lambda: _opened(source)[0]


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _checksummed(sources: Sequence[ImageSource]) -> list[_File]:
    """Nothing, unless all of them are files that can be read."""
    paths = [source for source in sources if isinstance(source, Path)]
    with suppress(OSError):
        if len(paths) == len(sources):
            return [_File(path.absolute(), _checksum(path.read_bytes())) for path in paths]
    return []


def _entry(files: Sequence[_File]) -> Path:
    content = _checksum(b"".join(file.checksum for file in files)).hex()
    decoder = scanner.file_digest(Path(images.__file__)), PIL.__version__, fingerprint(np.zeros(1)).hex()
    return scanner.cache_folder("images") / f"{scanner.digest(content, decoder)}.npz"


def _remembered(entry: Path) -> list[bytes]:
    """The array is named as its entry, so that another entry's bytes are a miss."""
    with suppress(Exception):  # Damaged bytes raise all kinds.
        return list(scanner.load_arrays(entry)[entry.stem].tolist())
    return []


def _files(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_raise):
        if (real := os.path.realpath(parent)) in seen:
            raise InputError(f"{parent} is a link to a folder that was read already. Remove the link.")
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        yield from (Path(f"{parent}/{name}") for name in sorted(files) if not is_hidden(name))


def _raise(error: OSError) -> None:
    raise error
