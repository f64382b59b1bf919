"""The numbers and times in a table's cells, however its author's software spelt them."""

import re
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pandas.tseries.api import guess_datetime_format

from scanner import BoolArray, FloatArray, InputError, abridge

EMPTY = (
    *("", "na", "n/a", "nan", "nat", "null", "none", "<na>", "?", "-", "--"),
    *("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"),
)
SPACING = "[ '\u00a0\u202f\u2019]"
SAMPLE = 200
CURRENCY = "[$€£¥]"
DRESSED = f"{CURRENCY}|^\\(|\\d-$|[\uff10-\uff19]"
"""A number as accountants write it, or in full-width digits."""
WAS_NUMBER = r"\d\d?(?:\. ?|-)[A-Z][a-zä]{2}|[A-Z][a-zä]{2}[ -]\d\d"
"""What a spreadsheet makes of 18.1 or 1.25 where the point separates a date's parts: "18. Jan", "Jan 25"."""
FULL_WIDTH = str.maketrans({chr(ord(letter) + 0xFEE0): letter for letter in "0123456789.,+-"})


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
    # Not every nth cell: what is wrong with a column may recur at that very step.
    sample = texts(column.iloc[np.random.default_rng(0).choice(len(column), min(len(column), SAMPLE), replace=False)])
    sample = sample if len(sample) else texts(column).head(SAMPLE)
    numbers = _undressed(sample).map(is_number).astype(bool)
    return bool(numbers.any() and (numbers | sample.str.fullmatch(WAS_NUMBER)).mean() > 0.5)


def read_numbers(
    frame: pd.DataFrame, names: Sequence[str], decimal: str | None, *, lenient: bool = False
) -> FloatArray:
    """[rows, columns], with NaN for an empty cell, or if `lenient` for any that is no number.

    One decimal mark must fit the whole table.
    """
    values = np.empty((len(frame), len(names)), order="F")
    typed = [name for name in names if pd.api.types.is_numeric_dtype(frame[name])]
    with ThreadPoolExecutor() as pool:  # Arrow lets go of Python's lock.
        plain = list(compress(names, pool.map(_cast, [frame[name] for name in names], values.T)))
    cells = {name: _undressed(texts(frame[name])) for name in names if name not in (*typed, *plain)}
    if decimal == "," or any(column.str.contains(",", regex=False).any() for column in cells.values()):
        cells |= {name: texts(frame[name]) for name in plain}  # Their points may separate thousands.
    decimal = _decimal_mark(cells, decimal, lenient=lenient)
    for index, name in enumerate(names):
        if name in cells:
            good = cells[name][cells[name].str.fullmatch(SPELLINGS[decimal])] if lenient else cells[name]
            bare = good.str.replace(rf"\{'.' if decimal == ',' else ','}|{SPACING}", "", regex=True)
            column = bare.str.replace(",", ".").str.replace("\u2212", "-").astype("float64[pyarrow]")
            values[:, index] = column.reindex(frame.index).to_numpy(dtype=float, na_value=np.nan)
        elif name in typed:
            values[:, index] = frame[name].to_numpy(dtype=float, na_value=np.nan)
    values[np.isinf(values)] = np.nan
    return values


def retyped(frame: pd.DataFrame, names: Sequence[str], values: FloatArray) -> list[str]:
    """Notes on the cells of which `read_numbers` made something other than what they say."""
    emptied, dressed = {}, {}
    for name, numbers in zip(names, values.T, strict=True):
        lost = frame[name][np.isnan(numbers)].dropna()
        emptied[name] = int((lost.astype(str).str.strip() != "").sum())
        if not pd.api.types.is_numeric_dtype(frame[name]):
            dressed[name] = int((_are_dressed(frame[name].astype(str)) & ~np.isnan(numbers)).sum())
    kinds = {
        "cells that hold no finite number, which were read as empty": emptied,
        "numbers with a currency sign, brackets or a minus after them, or wide digits, read as plain ones": dressed,
    }
    return [
        f"{kind}: {sum(counts.values()):,} (in {abridge((name for name in counts if counts[name]), 5)})."
        for kind, counts in kinds.items()
        if any(counts.values())
    ]


def _cast(column: pd.Series[Any], out: FloatArray) -> bool:
    """The quick way, for a column in which each cell is blank or a number as a program writes it."""
    with suppress(pyarrow.ArrowException):
        if isinstance(column.dtype, pd.StringDtype):
            blank = column == ""
            cells = pyarrow.array(column.mask(blank) if blank.any() else column)
            out[:] = cells.cast(pyarrow.float64()).to_numpy(zero_copy_only=False)
            return True
    return False


def _are_dressed(cells: pd.Series[str]) -> BoolArray:
    """A look at the column's bytes clears most, at a fraction of the cost of a pattern for each cell."""
    content = (bytes(part.buffers()[2] or b"") for part in pyarrow.table({"cells": cells})["cells"].chunks)
    if all(part.isascii() and b"$" not in part and b"(" not in part for part in content):
        return cells.str.endswith("-").to_numpy(dtype=bool)
    return cells.str.contains(DRESSED).to_numpy(dtype=bool)


def _undressed(cells: pd.Series[str]) -> pd.Series[str]:
    """Only the first currency goes, as amounts in two are not one column of numbers."""
    if not (dressed := _are_dressed(cells)).any():
        return cells
    odd = cells[dressed].str.translate(FULL_WIDTH)
    if sign := next(filter(None, map(re.compile(CURRENCY).search, odd)), None):
        odd = odd.str.replace(sign[0], "").str.strip()
    odd = odd.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^(.*\d)-$", r"-\1", regex=True)
    return cells.mask(dressed, odd[odd.map(is_number)].reindex(cells.index).fillna(cells))


def _decimal_mark(cells: dict[str, pd.Series[str]], given: str | None, *, lenient: bool) -> str:
    commas = [(name, column[column.str.contains(",", regex=False)]) for name, column in cells.items()]
    commas = [(name, column) for name, column in commas if len(column)]
    misfits = {
        mark: [
            (name, bad) for name, column in cells.items() if len(bad := column[~column.str.fullmatch(SPELLINGS[mark])])
        ]
        for mark in ([given] if given else ".," if commas else ".")
    }
    counts = {mark: sum(len(bad) for _, bad in found) for mark, found in misfits.items()}
    mark = min(counts, key=counts.__getitem__)
    if misfits[mark] and not lenient:
        name, bad = misfits[mark][0]
        like_date = re.search(r"\d\W+[^\W\d]{3}|[^\W\d]{3}\W+\d|\d[./-]\d+[./-]\d", bad.iloc[0])
        cause = " A spreadsheet seems to have turned numbers into dates, which cannot be undone." if like_date else ""
        others = abridge(other for other, _ in misfits[mark][1:])
        cause += f" Other such columns: {others}." if others else ""
        raise InputError(
            f'column "{name}" has cells that are not numbers: {len(bad):,}, '
            f'first "{bad.iloc[0]}" in row {bad.index[0]}.{cause} Mend the file, leave the column out of data.columns, '
            'or set data.bad_cells = "empty".'
        )
    if len(counts) == 2 and counts["."] == counts[","] and any(map(is_number, commas[0][1].head(SAMPLE))):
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
