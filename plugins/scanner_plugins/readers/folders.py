"""A folder of class folders."""

from pathlib import Path

import numpy as np

from scanner import InputError, Options, Records, encode_labels
from scanner.toolkit.image_files import find_images, is_hidden, load_images
from scanner.toolkit.images import SUFFIXES


def read(folder: Path, options: Options) -> Records:
    entries = sorted(path for path in folder.iterdir() if not is_hidden(path.name))
    classes = [path for path in entries if path.is_dir()]
    by_class, notes = find_images(classes)
    if not (images := [path for paths in by_class for path in paths]):
        raise InputError("it has no class folders with images in them. The layout is FOLDER/CLASS/IMAGE.")
    if loose := [path for path in entries if path.suffix.lower() in SUFFIXES]:
        notes.append(f"ignored images that are in no class folder: {len(loose):,}.")
    records = load_images(images, lambda index: str(images[index].relative_to(folder)))
    # An empty class folder keeps its class in place, so the names come from the folders and not from the images.
    codes, names = encode_labels(np.array([path.name for path in classes]))
    subfolders = np.array(["/".join(path.parts[len(folder.parts) : -1]) for path in images])
    labels = codes.repeat(list(map(len, by_class)))
    return records.but(labels=labels, classes=names, attributes={"folder": subfolders}, notes=tuple(notes))
