"""A folder of class folders."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from scanner import InputError, Options, Records, abridge, encode_labels
from scanner.toolkit.images import SUFFIXES, load_images


def read(folder: Path, options: Options) -> Records:
    images: list[Path] = []
    labels: list[str] = []
    strays: Counter[str] = Counter()
    classes = sorted(path for path in folder.iterdir() if path.is_dir() and not _hidden(path.name))
    for class_folder in classes:
        for path in _files(class_folder):
            if path.suffix.lower() in SUFFIXES:
                images.append(path)
                labels.append(class_folder.name)
            else:
                strays[path.suffix.lower() or "no suffix"] += 1
    if not images:
        raise InputError("it has no class folders with images in them. The layout is FOLDER/CLASS/IMAGE.")
    notes = [f"ignored files that are not images: {strays.total():,} ({abridge(strays)})."] if strays else []
    if loose := [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not _hidden(path.name)]:
        notes.append(f"ignored images that are in no class folder: {len(loose):,}.")
    records = load_images([path.read_bytes for path in images], lambda index: str(images[index].relative_to(folder)))
    # An empty class folder keeps its class in place, so the names come from the folders and not from the images.
    codes, names = encode_labels(np.array([*labels, *(path.name for path in classes)]))
    subfolders = np.array([str(path.parent.relative_to(folder)) for path in images])
    return replace(
        records, labels=codes[: len(images)], classes=names, attributes={"folder": subfolders}, notes=tuple(notes)
    )


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_raise):
        folders[:] = sorted(name for name in folders if not _hidden(name))
        yield from (Path(parent, name) for name in sorted(files) if not _hidden(name))


def _hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _raise(error: OSError) -> None:
    raise error
