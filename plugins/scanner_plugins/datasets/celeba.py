"""CelebA (Liu et al., 2015): a folder of images, and lists of their attributes and identities."""

from pathlib import Path

import numpy as np
import pandas as pd

from scanner import Array, Arrays, InputError, Records
from scanner.toolkit.image_files import find_images

from . import TaskOptions
from .layouts import CELEBA_LISTS, root_of
from .tasks import label_name, labelled, load_under

TASK = "combination"
COMBINED = ("Mouth_Slightly_Open", "Attractive", "Wearing_Lipstick")
"""The bits of the class, highest first. The paper names them in this order, and does not give its numbering."""
IMAGE_FOLDERS = ("img_align_celeba", "img_align_celeba_png", "img_celeba")


def read(source: Path, options: TaskOptions) -> Records:
    root = root_of("celeba", source)
    listing = next(root / name for name in CELEBA_LISTS if (root / name).is_file())
    table = _attributes(listing)
    files, notes = _images(root)
    present = table[table.index.isin(list(files))]
    if missing := len(table) - len(present):
        notes.append(f"left out rows of {listing.name} that have no image: {missing:,}.")
    if unlisted := len(files) - len(present):
        notes.append(f"left out images that {listing.name} does not list: {unlisted:,}.")
    columns: Arrays = {"gender": np.where(present["Male"], "male", "female")}
    columns |= {name: present[name].to_numpy() for name in present.columns}
    columns[TASK] = present[list(COMBINED)].to_numpy() @ [4, 2, 1]
    if (identities := listing.with_name("identity_CelebA.txt")).is_file():
        columns["identity"] = _identities(identities, present.index)
    label = label_name(options, TASK, list(columns))
    classes = {TASK: list(map(str, range(8))), "gender": ["female", "male"]}.get(label, [])
    return labelled(load_under(root, [files[stem] for stem in present.index]), columns, label, classes, notes)


def _images(root: Path) -> tuple[dict[str, Path], list[str]]:
    """By their names less the suffix, as the lists say .jpg for the PNG files too."""
    places = (parent / name for name in IMAGE_FOLDERS for parent in (root, root / "Img"))
    if (folder := next(filter(Path.is_dir, places), None)) is None:
        raise InputError("it has CelebA's attributes, and no folder img_align_celeba. Unpack the images there.")
    (paths,), notes = find_images([folder])
    files = {path.stem: path for path in paths}
    if copies := len(paths) - len(files):
        notes.append(f"left out images that have another one's name: {copies:,}.")
    return files, notes


def _attributes(path: Path) -> pd.DataFrame:
    """As 0 and 1. The publisher's list starts with its length, and Kaggle's copy is a CSV file."""
    table = _list(path, sep=",") if path.suffix == ".csv" else _list(path, skiprows=1)
    if lacking := [name for name in (*COMBINED, "Male") if name not in table.columns]:
        raise InputError(f'{path.name} has no column "{lacking[0]}". Restore the publisher\'s file.')
    if len(bad := table.index[~table.isin((-1, 1, "-1", "1")).all(axis=1)]):
        raise InputError(f"{path.name}: the attributes of {bad[0]} are not all 1 or -1. Restore the publisher's file.")
    return (table.astype(np.int8) > 0).astype(np.int8)


def _identities(path: Path, images: pd.Index[str]) -> Array:
    people = _list(path, names=["image", "identity"])["identity"].reindex(images)
    if len(bad := images[people.isna()]):
        raise InputError(f"{path.name} gives no identity for {bad[0]}. Restore the publisher's file, or remove it.")
    return people.to_numpy()


def _list(path: Path, sep: str = r"\s+", skiprows: int = 0, names: list[str] | None = None) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, sep=sep, skiprows=skiprows, names=names, index_col=0)
    except ValueError as error:
        raise InputError(f"{path.name} cannot be read: {str(error).strip()}. Restore the publisher's file.") from None
    table.index = table.index.astype(str).str.removesuffix(".jpg")
    if len(twice := table.index[table.index.duplicated()]):
        raise InputError(f"{path.name} lists {twice[0]} twice. Restore the publisher's file.")
    return table
