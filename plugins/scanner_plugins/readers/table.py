"""A table: of features, of images, or of values for a generator."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from scanner import InputError, Records, abridge
from scanner.toolkit.numbers import is_number
from scanner.toolkit.series import require_header
from scanner.toolkit.tables import find_column, read_table, with_index_as_column

from . import TableOptions
from .feature_table import read_features
from .image_table import USUAL_LABELS, image_columns, is_image, read_images
from .number_table import read_rows, read_series


def read(source: Path | pd.DataFrame, options: TableOptions) -> Records:
    for_generator = options.window is not None or options.key_length is not None
    if isinstance(source, Path):
        frame, notes = read_table(source, is_number if for_generator else is_image, typed=options.decimal != ",")
    else:
        frame, notes = with_index_as_column(pd.DataFrame(source)), []
    frame = frame.rename(columns=str)
    if frame.empty:
        raise InputError("there are no records in it.")
    if options.window is not None:
        records = read_series(frame, options)
    elif not for_generator and (options.image or image_columns(frame)):
        records = read_images(frame, source if isinstance(source, Path) else None, options)
    elif label := _label_column(frame, options):
        is_text = isinstance(source, Path) and source.suffix.lower() != ".parquet"
        records = read_features(frame, label, options, is_text=is_text)
    else:
        records = read_rows(frame, options)
    return replace(records, notes=(*notes, *records.notes))


def _label_column(frame: pd.DataFrame, options: TableOptions) -> str | None:
    if options.label:
        require_header(frame)
        return find_column(frame.columns, options.label)
    if options.key_length is not None:
        return None
    # Among measurements, "y" is as likely to be an axis.
    wanted = options.label_type or options.modality == "outputs"
    usual = [name for name in frame.columns if name.casefold() in USUAL_LABELS and (wanted or len(name) > 1)]
    if len(usual) > 1 or (wanted and not usual):
        require_header(frame)
        raise InputError(f"name the column of labels in data.label (--label). The columns: {abridge(frame.columns)}.")
    return next(iter(usual), None)
