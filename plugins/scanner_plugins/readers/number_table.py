"""A table of numbers: a record in each row, or a series to cut into windows."""

import numpy as np
import pandas as pd

from scanner import FloatArray, InputError, Records, Series, fingerprint
from scanner.toolkit.numbers import read_numbers, retyped
from scanner.toolkit.series import feature_columns, time_columns, timeline, unit_codes
from scanner.toolkit.tables import find_column

from . import TableOptions
from .cell_types import attributes_of


def read_rows(frame: pd.DataFrame, options: TableOptions, *, is_text: bool) -> Records:
    """Values for a generator, whose first `key_length` columns are the key."""
    values, columns, notes = _numbers(frame, options, [])
    attributes = attributes_of(frame, options, is_text=is_text)
    records = Records(values, attributes=attributes, columns=columns, rows=frame.index.to_numpy(), notes=tuple(notes))
    length, whole = options.key_length or 0, np.isnan(values).sum(axis=1) == 0
    if length >= len(columns):
        raise InputError(f"key_length: a key of {length} columns leaves no value, as there are {len(columns)} in all.")
    if not whole.all():
        notes.append(f"left out rows with an empty cell: {(~whole).sum():,}.")
    keys = values[:, :length] if length else None
    return records.but(inputs=values[:, length:], keys=keys, modality="values", notes=tuple(notes))[whole]


def read_series(frame: pd.DataFrame, options: TableOptions) -> Records:
    """Windows that do not overlap. Each lies within one unit, and holds no gap and no empty cell."""
    window, length, block = options.window or 0, options.key_length or 0, options.block
    time = time_columns(frame, options.time)
    values, columns, notes = _numbers(frame, options, time)
    line = timeline(frame, time, options.unit, options.decimal, options.step)
    order, notes = line.order, notes + line.notes
    if block and (spare := len(order) % block):
        order = order[:-spare]
        notes.append(f"left out its last {spare:,} rows, which do not fill a block.")
    values, places = values[order], np.arange(len(order))
    empty = np.isnan(values).sum(axis=1) > 0
    new_unit = places % block == 0 if block else line.breaks
    stretches = np.cumsum(new_unit | line.breaks[: len(order)] | empty | np.append(False, empty)[:-1])
    fits = np.flatnonzero(stretches[: max(0, len(order) - window + 1)] == stretches[window - 1 :])
    fits = fits[~empty[fits]]
    # Named after the content, so that two files' units are never taken for the same ones.
    units = np.cumsum(new_unit) + (int.from_bytes(fingerprint(values)[:3]) << 32)
    unit = options.unit and find_column(frame.columns, options.unit)

    first_of_unit = np.diff(unit_codes(frame, unit)[order], prepend=-1) != 0
    phases = (fits - np.maximum.accumulate(places * first_of_unit)[fits]) % window

    def cut(offset: int) -> Records:
        starts = fits[phases == offset]
        steps = starts[:, None] + np.arange(window)
        return Records(
            values[steps[:, length:]],
            modality="values",
            keys=values[steps[:, :length]] if length else None,
            attributes={unit: frame[unit].to_numpy()[order[starts]]} if unit else {},
            units=units[starts],
            columns=columns,
            rows=frame.index.to_numpy()[order[starts]],
        )

    if empty.any():
        worst = np.isnan(values).sum(axis=0)
        notes.append(
            f'rows with an empty cell, which no window spans: {empty.sum():,} (most in "{columns[worst.argmax()]}").'
        )
    records = cut(options.offset or 0)
    if not len(records):
        raise InputError(
            f"no window of {window} rows fits in its {len(frame):,} rows. "
            + " ".join(note[0].upper() + note[1:] for note in notes)
        )
    return records.but(
        notes=tuple(notes), series=Series(window, cut) if options.offset is None else Series(1, lambda _: records)
    )


def _numbers(
    frame: pd.DataFrame, options: TableOptions, taken: list[str]
) -> tuple[FloatArray, tuple[str, ...], list[str]]:
    unit = [find_column(frame.columns, options.unit)] if options.unit else []
    columns, notes = feature_columns(frame, options.columns, [*taken, *unit])
    values = read_numbers(frame, columns, options.decimal, lenient=options.bad_cells == "empty")
    if (blank := np.isnan(values).all(axis=0)).any():
        raise InputError(f'column "{columns[blank.argmax()]}" is empty. Name the columns to use in data.columns.')
    return values, tuple(columns), notes + retyped(frame, columns, values)
