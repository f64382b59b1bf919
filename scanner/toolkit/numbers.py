"""The numbers and times in a table's cells, however its author's software spelt them."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from scanner import FloatArray, InputError

EMPTY = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-", "--")
SPACING = "[ '\u00a0\u202f\u2019]"
SAMPLE = 200


def _spelling(decimal: str, thousands: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:(?:\{thousands}|{SPACING})\d{{3}})+|\d+)"
    return rf"[+\-\u2212]?(?:{whole}(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][+-]?\d+)?".replace(r"\u2212", "\u2212")


SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
ANY_NUMBER = re.compile("|".join(SPELLINGS.values()))


def is_number(cell: str) -> bool:
    return bool(ANY_NUMBER.fullmatch(cell))


def texts(column: pd.Series[Any]) -> pd.Series[str]:
    """The cells that are not empty."""
    cells = column.dropna().astype(str).str.strip()
    return cells[~cells.str.lower().isin(EMPTY)]


def holds_numbers(column: pd.Series[Any]) -> bool:
    """Judged by most of its cells, so that a few broken ones are reported, and do not hide the column."""
    if pd.api.types.is_numeric_dtype(column):
        return True
    sample = texts(column.iloc[:: max(1, len(column) // SAMPLE)])
    sample = sample if len(sample) else texts(column)
    return bool(len(sample) and sample.map(is_number).mean() > 0.5)


def read_numbers(frame: pd.DataFrame, names: Sequence[str], decimal: str | None) -> FloatArray:
    """[rows, columns], with NaN for an empty cell. One decimal mark must fit the whole table."""
    typed = [name for name in names if pd.api.types.is_numeric_dtype(frame[name])]
    cells = {name: texts(frame[name]) for name in names if name not in typed}
    decimal = _decimal_mark(cells, decimal)
    values = np.empty((len(frame), len(names)))
    for index, name in enumerate(names):
        column = frame[name]
        if name in cells:
            bare = cells[name].str.replace(rf"\{'.' if decimal == ',' else ','}|{SPACING}", "", regex=True)
            column = bare.str.replace(",", ".").str.replace("\u2212", "-").astype(float).reindex(frame.index)
        values[:, index] = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _decimal_mark(cells: dict[str, pd.Series[str]], given: str | None) -> str:
    commas = [(name, column[column.str.contains(",", regex=False)]) for name, column in cells.items()]
    commas = [(name, column) for name, column in commas if len(column)]
    misfits = {
        mark: [
            (name, bad) for name, column in cells.items() if len(bad := column[~column.str.fullmatch(SPELLINGS[mark])])
        ]
        for mark in ([given] if given else ".," if commas else ".")
    }
    mark = min(misfits, key=lambda mark: sum(len(bad) for _, bad in misfits[mark]))
    if misfits[mark]:
        name, bad = misfits[mark][0]
        like_date = re.search(r"\d\W+[^\W\d]{3}|[^\W\d]{3}\W+\d|\d[./-]\d+[./-]\d", bad.iloc[0])
        cause = " A spreadsheet seems to have turned numbers into dates, which cannot be undone." if like_date else ""
        raise InputError(
            f'column "{name}" has {len(bad):,} cells that are not numbers, first "{bad.iloc[0]}" in row '
            f"{bad.index[0]}.{cause} Mend or empty them, or leave the column out of data.columns."
        )
    if len(misfits) == 2 and not any(misfits.values()):
        name, column = commas[0]
        raise InputError(
            f'"{column.iloc[0]}" in column "{name}", row {column.index[0]}, has either a decimal comma or a thousands '
            'separator. Set data.decimal to "," or ".".'
        )
    return mark


def holds_times(column: pd.Series[Any]) -> bool:
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    sample = texts(column.head(20))
    shaped = sample.str.contains(
        r"\d[-/.:]\d+[-/.:]\d|\d:\d\d|\d{4}-\d\d$|\d\W+[A-Za-z]{3,9}\W+\d|[A-Za-z]{3} \d+,? \d"
    )
    return len(sample) > 0 and bool(shaped.mean() > 0.5) and not holds_numbers(column)


def read_times(column: pd.Series[Any]) -> FloatArray:
    """In seconds, with NaN for an empty cell. Where day and month could be swapped, the more regular reading wins."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return _seconds(pd.to_datetime(column, utc=True))
    cells = texts(column)
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each guess, and all of them are tried here.
        for formats in _formats(cells):
            readings = []
            for form, day_first in formats:
                with suppress(ValueError, OverflowError):
                    parsed = pd.to_datetime(cells, format=form, dayfirst=day_first, utc=True)
                    readings.append(_seconds(parsed.reindex(column.index)))
            if readings:
                return min(readings, key=_irregularity)
        bad = cells[pd.to_datetime(cells, format="mixed", utc=True, errors="coerce").isna()]
    place = f': "{bad.iloc[0]}" in row {bad.index[0]} is not one' if len(bad) else ""
    raise InputError(f'column "{column.name}" cannot be read as times{place}. Mend it, or set data.time = false.')


def _irregularity(times: FloatArray) -> tuple[int, float]:
    """How many steps are unlike the usual one, and then how far they all go."""
    steps = np.diff(times[~np.isnan(times)])
    steps = steps[steps != 0]
    usual = float(np.median(steps)) if len(steps) else 0.0
    return int((np.abs(steps - usual) > abs(usual) / 2).sum()), float(np.abs(steps).sum())


def _formats(cells: pd.Series[str]) -> Iterator[list[tuple[str, bool]]]:
    """The quick ways first."""
    yield [("ISO8601", False)]
    guesses = [(guess_datetime_format(cells.iloc[0], dayfirst=first), first) for first in (False, True)]
    yield [(form, day_first) for form, day_first in guesses if form]
    yield [("mixed", False), ("mixed", True)]


def _seconds(times: pd.Series[pd.Timestamp]) -> FloatArray:
    return np.asarray((times - times.min()).dt.total_seconds(), dtype=np.float64)
