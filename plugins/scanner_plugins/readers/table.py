"""A table, of images or of numbers."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from scanner import InputError, Records
from scanner.toolkit.numbers import is_number
from scanner.toolkit.tables import read_table, with_index_as_column

from . import TableOptions
from .image_table import image_columns, is_image, read_images
from .number_table import read_rows, read_series


def read(source: Path | pd.DataFrame, options: TableOptions) -> Records:
    for_generator = options.window is not None or options.key_length is not None
    if isinstance(source, Path):
        frame, notes = read_table(source, is_number if for_generator else is_image)
    else:
        frame, notes = with_index_as_column(pd.DataFrame(source)), []
    frame = frame.rename(columns=str)
    if frame.empty:
        raise InputError("there are no records in it.")
    if options.window is not None:
        records = read_series(frame, options)
    elif not for_generator and (options.image or image_columns(frame)):
        records = read_images(frame, source if isinstance(source, Path) else None, options)
    else:
        records = read_rows(frame, options)
    return replace(records, notes=(*notes, *records.notes))
