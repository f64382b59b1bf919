"""Knowing a data set by its files. A source is the data set's own folder, or the one that it was unpacked in."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from scanner import InputError

CIFAR_BATCH = re.compile(r"(data_batch_[1-5]|test_batch)(\.bin)?")
CELEBA_LISTS = ("list_attr_celeba.txt", "Anno/list_attr_celeba.txt", "list_attr_celeba.csv")
UTKFACE_NAME = re.compile(r"(\d{1,3})_([01])_([0-4])_\d{14,}.*")
AFAD_GENDERS = {"111": "male", "112": "female"}


def _glance(folder: Path) -> list[str]:
    """Enough names to know a folder by. It may hold 200,000."""
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.name for entry in islice(entries, 200) if not entry.name.startswith(".")]
    return []


def _is_afad(folder: Path) -> bool:
    ages = [folder / name for name in _glance(folder) if name.isdecimal()]
    inner = {name for age in ages for name in _glance(age) if (age / name).is_dir()}
    return bool(inner) and inner <= set(AFAD_GENDERS)


def _is_celeba(folder: Path) -> bool:
    return any((folder / name).is_file() for name in CELEBA_LISTS)


def _is_cifar(path: Path) -> bool:
    return any(map(CIFAR_BATCH.fullmatch, [path.name] if path.is_file() else _glance(path)))


def _is_utkface(folder: Path) -> bool:
    """The uncropped images come in three parts."""
    names = _glance(folder / "part1") or _glance(folder)
    return 2 * sum(bool(UTKFACE_NAME.fullmatch(name)) for name in names) > len(names)


LAYOUTS: dict[str, tuple[Callable[[Path], bool], tuple[str, ...]]] = {
    "afad": (_is_afad, ("AFAD-Full", "AFAD-Lite")),
    "celeba": (_is_celeba, ("celeba", "CelebA")),
    "cifar10": (_is_cifar, ("cifar-10-batches-py", "cifar-10-batches-bin")),
    "utkface": (_is_utkface, ("UTKFace",)),
}
"""For each data set, its test, and the folders that its archives unpack to."""


def _roots(name: str, source: Path) -> list[Path]:
    fits, folders = LAYOUTS[name]
    return [path for path in (source, *(source / folder for folder in folders)) if fits(path)]


def is_laid_out(name: str, source: object) -> bool:
    return isinstance(source, Path) and bool(_roots(name, source))


def root_of(name: str, source: Path) -> Path:
    found = {other: roots[0] for other in LAYOUTS if (roots := _roots(other, source))}
    if len(found) > 1:
        raise InputError(f"it holds several data sets. Name one of them: {', '.join(map(str, found.values()))}.")
    return found.get(name, source)
