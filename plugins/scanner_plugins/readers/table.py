"""A table: of features, of images, or of values for a generator."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow

from scanner import InputError, Records, abridge
from scanner.toolkit.numbers import is_number
from scanner.toolkit.series import require_header
from scanner.toolkit.tables import decoded, find_column, read_table, with_index_as_column

from . import TableOptions
from .feature_table import read_features
from .image_table import USUAL_LABELS, image_columns, is_image, read_images
from .number_table import read_rows, read_series

NO_HEADER = (
    "Its first row looks like a record, so its columns are named by letters. "
    "Give their names in data.header, or set that to true if the row is a header."
)


def read(source: Path | pd.DataFrame, options: TableOptions) -> Records:
    records = _records(source, options)
    pyarrow.default_memory_pool().release_unused()  # Arrow would keep the cells' memory, which numpy cannot use.
    return records


def _records(source: Path | pd.DataFrame, options: TableOptions) -> Records:
    is_text = isinstance(source, Path) and source.suffix.lower() != ".parquet"
    for_generator = options.window is not None or options.key_length is not None
    if isinstance(source, Path):
        frame, notes = read_table(source, is_number if for_generator else is_image, header=options.header)
        if frame.attrs.get("lettered") and len(names := _declared_names(source)) == len(frame.columns):
            frame.columns, frame.attrs["lettered"] = pd.Index(names), False
            notes[0] = f"it has no header, so its columns are named as in {source.stem}.names."
    else:
        frame, notes = with_index_as_column(pd.DataFrame(source)), []
    frame = frame.rename(columns=str)
    if frame.empty:
        raise InputError("there are no records in it.")
    if not is_text and options.header is not True:
        require_header(frame)
    try:
        if options.window is not None:
            records = read_series(frame, options)
        elif not for_generator and (options.image or image_columns(frame)):
            records = read_images(frame, source if isinstance(source, Path) else None, options, is_text=is_text)
        elif label := _label_column(frame, options):
            records = read_features(frame, label, options, is_text=is_text)
        else:
            records = read_rows(frame, options, is_text=is_text)
    except InputError as error:
        if frame.attrs.get("lettered") and "column" in str(error):
            raise InputError(f"{error} {NO_HEADER}") from None
        raise
    return replace(records, notes=(*notes, *records.notes))


def _declared_names(path: Path) -> list[str]:
    """From the .names file beside a .data or .test file, as C4.5 and the UCI repository have it. The class is last."""
    listing = path.with_suffix(".names")
    if path.suffix.lower() not in (".data", ".test") or not listing.is_file():
        return []
    names = re.findall(r"^([\w-]+):.*\.\s*$", decoded(listing)[0], re.MULTILINE)
    return list(dict.fromkeys([*names, "class"])) if names else []


def _label_column(frame: pd.DataFrame, options: TableOptions) -> str | None:
    if options.label:
        return find_column(frame.columns, options.label)
    if options.key_length is not None:
        return None
    # Among measurements, "y" is as likely to be an axis.
    wanted = options.label_type or options.modality == "outputs"
    usual = [name for name in frame.columns if name.casefold() in USUAL_LABELS and (wanted or len(name) > 1)]
    if len(usual) > 1 or (wanted and not usual):
        raise InputError(f"name the column of labels in data.label (--label). The columns: {abridge(frame.columns)}.")
    return next(iter(usual), None)
