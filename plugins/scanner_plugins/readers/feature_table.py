"""A table with a label in each row: features for a classifier or a regressor, or its saved predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scanner import InputError, Records, abridge
from scanner.toolkit.numbers import holds_numbers, is_number, read_numbers
from scanner.toolkit.series import COUNTER_NAMES, require_header
from scanner.toolkit.tables import find_column, is_unnamed
from scanner.toolkit.tabular import from_frame

from . import TableOptions
from .labelling import labelled

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>")
"""Words that pandas reads as empty, and so most likely did for the model's training. "?" is not among them."""
FEW_VALUES = 20


def read_features(frame: pd.DataFrame, label: str, options: TableOptions, *, is_text: bool) -> Records:
    """`is_text` says that the cells came from a file with no types of its own."""
    require_header(frame)
    padded = list(frame.columns[1:]) if frame.attrs.get("padded") else []
    if options.columns:
        columns, left_out = [find_column(frame.columns, name) for name in options.columns], []
    else:
        taken = [label, *([find_column(frame.columns, options.unit)] if options.unit else [])]
        left_out = [name for name in frame.columns if is_unnamed(name) or name.casefold() in COUNTER_NAMES]
        columns = [name for name in frame.columns if name not in [*taken, *left_out]]
    if not columns:
        raise InputError(f"it has no column beside its label. Its columns: {abridge(frame.columns)}.")
    if is_text:
        frame = frame.assign(**_typed(frame, [name for name in frame.columns if name in {*columns, label}], options))
    if len(empty := frame.index[frame[label].isna()]):
        raise InputError(f'column "{label}" has no label in row {abridge(map(str, empty), 5)}.')
    records = from_frame(frame[columns])
    schema = (
        replace(column, padding=" ") if name in padded and isinstance((column.categories or [0])[0], str) else column
        for name, column in zip(columns, records.schema, strict=True)
    )
    records = records.but(
        schema=tuple(schema),
        modality=options.modality or "features",
        attributes={name: frame[name].to_numpy() for name in frame.columns if name != label},
        rows=frame.index.to_numpy(),
        notes=(f"left out the columns that only number the rows: {abridge(left_out)}.",) * bool(left_out),
    )
    return labelled(records, frame[label].to_numpy(), options)


def _typed(frame: pd.DataFrame, names: list[str], options: TableOptions) -> dict[str, pd.Series[Any]]:
    """As `pandas.read_csv` would type them, whichever way the numbers are spelt."""
    cells = {
        name: frame[name].mask(frame[name].isin(MISSING)).infer_objects()
        for name in names
        if not pd.api.types.is_numeric_dtype(frame[name])
    }
    numeric = [name for name, column in cells.items() if holds_numbers(column) and not _is_scale(column)]
    typed = {name: _words(column) for name, column in cells.items() if name not in numeric}
    for name, values in zip(numeric, read_numbers(frame, numeric, options.decimal).T, strict=True):
        is_whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
        is_whole = is_whole and not cells[name].str.contains(r"[.,]\d{1,2}$").any()
        typed[name] = pd.Series(values.astype(np.int64) if is_whole else values, frame.index)
    return typed


def _is_scale(column: pd.Series[Any]) -> bool:
    """A few values such as 0, 1, 2 and "3+". Among many numbers, a word is a mistake to report."""
    values = column.dropna().unique()
    return len(values) <= FEW_VALUES and not all(map(is_number, map(str, values)))


def _words(column: pd.Series[Any]) -> pd.Series[Any]:
    truths = {word: str(word).lower() == "true" for word in column.dropna().unique()[:7]}
    if {str(word).lower() for word in truths} <= {"true", "false"}:
        return column.astype(object).map(truths)
    return column
