"""Types for the cells of a file that has none of its own."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from scanner import Array, Arrays, InputError, abridge
from scanner.toolkit.numbers import SAMPLE, holds_numbers, is_number, read_numbers, retyped
from scanner.toolkit.tables import find_column

from . import TableOptions

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>")
"""Words that pandas reads as empty, and so most likely did for the model's training. "?" is not among them."""
MINUS_INFINITY = ("-inf", "-Inf", "-Infinity")
FEW_VALUES = 20
EXACT = 2**53


def typed(frame: pd.DataFrame, options: TableOptions) -> tuple[pd.DataFrame, list[str]]:
    """As `pandas.read_csv` would type them, whichever way the numbers are spelt, and notes on what that changed."""
    mostly_numbers = [name for name in frame.columns if holds_numbers(frame[name])]
    scales = [name for name in mostly_numbers if options.bad_cells == "stop" and _is_scale(frame[name])]
    numeric = [name for name in mostly_numbers if name not in scales]
    values = read_numbers(frame, numeric, options.decimal, lenient=options.bad_cells == "empty")
    if options.modality == "outputs":  # There it is the logarithm of a probability of 0.
        for name, numbers in zip(numeric, values.T, strict=True):
            lost = np.flatnonzero(np.isnan(numbers))
            numbers[lost[frame[name].iloc[lost].isin(MINUS_INFINITY).to_numpy()]] = -np.inf
    columns = {name: _words(frame[name]) for name in frame.columns if name not in numeric}
    emptied = {name: int((column.isna() & (frame[name] != "")).sum()) for name, column in columns.items()}
    for name, numbers in zip(numeric, values.T, strict=True):
        is_whole = (np.floor(numbers) == numbers).all() and np.abs(numbers).max() < EXACT
        is_whole = is_whole and not frame[name].str.contains(r"[.,]\d{1,2}$").any()
        columns[name] = pd.Series(numbers.astype(np.int64) if is_whole else numbers, frame.index, copy=False)
    notes = retyped(frame, numeric, values)
    if count := sum(emptied.values()):
        where = abridge((name for name in emptied if emptied[name]), 5)
        notes.append(f'words such as "NA" and "None", which were read as empty: {count:,} (in {where}).')
    if scales:
        notes.append(f"read as text the columns that hold a few numbers and words: {abridge(scales)}.")
    return pd.DataFrame({name: columns[name] for name in frame.columns}, copy=False), notes


def attributes_of(frame: pd.DataFrame, options: TableOptions, *, is_text: bool) -> Arrays:
    """Numbers wherever a whole column is, so that "age <= 30" works. A unit's name stays as it is written."""
    units = []
    with suppress(InputError):
        units = [find_column(frame.columns, options.unit)] if options.unit else []
    return {
        name: _array(_numbers_if_all(frame[[name]], options) if is_text and name not in units else frame[name])
        for name in frame.columns
    }


def _numbers_if_all(single: pd.DataFrame, options: TableOptions) -> pd.Series[Any]:
    with suppress(InputError):
        if holds_numbers(single.iloc[:, 0]):
            return typed(single, options)[0].iloc[:, 0]
    return single.iloc[:, 0]


def _array(column: pd.Series[Any]) -> Array:
    """Equal words share one object."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy()
    places, words = pd.factorize(column, use_na_sentinel=False)
    return np.asarray(words, dtype=object)[places]


def _is_scale(column: pd.Series[Any]) -> bool:
    """A few values such as 0, 1, 2 and "3+". Among many numbers, a word is a mistake to report."""
    if column.iloc[:SAMPLE].nunique() > FEW_VALUES + len(MISSING):
        return False
    values = set(column.unique()).difference(MISSING, MINUS_INFINITY)
    return len(values) <= FEW_VALUES and not all(map(is_number, values))


def _words(column: pd.Series[Any]) -> pd.Series[Any]:
    column = column.mask(column.isin(MISSING))
    truths = {word: str(word).lower() == "true" for word in column.dropna().unique()[:7]}
    if {str(word).lower() for word in truths} <= {"true", "false"}:
        return column.astype(object).map(truths)
    return column
