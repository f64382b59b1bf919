"""A table with a column of images: their paths, or their bytes as Hugging Face `datasets` stores them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet
from PIL import Image

from scanner import InputError, Records, abridge, encode_labels
from scanner.toolkit.image_files import ImageSource, load_images
from scanner.toolkit.images import SUFFIXES
from scanner.toolkit.tables import find_column, is_unnamed

from . import TableOptions
from .cell_types import attributes_of

USUAL_LABELS = ("label", "labels", "class", "target", "y", "y_true", "true_label")


def read_images(frame: pd.DataFrame, source: Path | None, options: TableOptions, *, is_text: bool) -> Records:
    image = find_column(frame.columns, options.image) if options.image else _image_column(frame)
    label = find_column(frame.columns, options.label) if options.label else _label_column(frame, image)
    for column, what in ((image, "image"), (label, "label")):
        if len(empty := frame.index[frame[column].isna() | frame[column].isin([""])]):
            raise InputError(f'column "{column}" has no {what} in row {abridge(map(str, empty), 5)}.')
    root = options.root or (source.parent if source else Path())
    cells = frame[image].tolist()

    def place(index: int) -> str:
        path = _path(cells[index], root)
        return f"row {frame.index[index]}" + (f": {path}" if path else "")

    records = load_images([_source(cell, root) for cell in cells], place)
    labels, classes = encode_labels(frame[label].to_numpy(), _declared_classes(source, label))
    attributes = attributes_of(frame.drop(columns=[image, label]), options, is_text=is_text)
    return replace(records, labels=labels, classes=classes, attributes=attributes)


def is_image(cell: object) -> bool:
    if isinstance(cell, str | Path):
        return str(cell).lower().endswith(SUFFIXES)
    return isinstance(cell, bytes | Image.Image) or (isinstance(cell, dict) and "bytes" in cell)


def image_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if any(map(is_image, frame[name].head(20)))]


def _image_column(frame: pd.DataFrame) -> str:
    found = image_columns(frame)
    embedded = [name for name in found if not isinstance(frame[name].iloc[0], str | Path)]
    if len(embedded or found) != 1:
        raise InputError(f"the columns {abridge(found)} all hold images. Name the one that you mean in data.image.")
    return (embedded or found)[0]


def _label_column(frame: pd.DataFrame, image: str) -> str:
    others = [name for name in frame.columns if name != image and not is_unnamed(name)]
    usual = [name for name in others if name.casefold() in USUAL_LABELS]
    if len(usual or others) != 1:
        raise InputError(f"name the column of labels in data.label (--label). The columns: {abridge(frame.columns)}.")
    return (usual or others)[0]


def _path(cell: Any, root: Path) -> Path | None:
    if isinstance(cell, dict) and not cell.get("bytes"):
        cell = cell.get("path")
    # A table written on Windows has backslashes, and Windows reads slashes too.
    return root / str(cell).replace("\\", "/") if not isinstance(cell, dict | bytes | Image.Image) else None


def _source(cell: Any, root: Path) -> ImageSource:
    return _path(cell, root) or (lambda: cell["bytes"] if isinstance(cell, dict) else cell)


def _declared_classes(source: Path | None, label: str) -> list[str]:
    """The names of a ClassLabel column, which `datasets` keeps in the file's schema."""
    if source is None or source.suffix.lower() != ".parquet":
        return []
    metadata = json.loads((pyarrow.parquet.read_schema(source).metadata or {}).get(b"huggingface", "{}"))
    return list(metadata.get("info", {}).get("features", {}).get(label, {}).get("names", []))
