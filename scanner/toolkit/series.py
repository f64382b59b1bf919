"""A table of measurements as a series: which columns count, the order of its rows, and where it breaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from scanner import BoolArray, FloatArray, InputError, IntArray, abridge, encode_labels

from .headers import is_record
from .numbers import SAMPLE, holds_numbers, holds_times, is_number, read_numbers, read_times, texts
from .tables import find_column, is_unnamed

TIME_NAMES = ("time", "timestamp", "datetime", "date", "epoch")
COUNTER_NAMES = ("id", "index")
LONGEST_STEP = 1.5
"""Times the usual step. Anything longer is a gap."""

TimeOption = str | Literal[False] | None


@dataclass(frozen=True)
class Timeline:
    order: IntArray
    """Places in the table, by unit and then time, less the rows with no time and the copies."""
    breaks: BoolArray
    """For each of those, whether it fails to follow on from the one before."""
    copies: dict[int, int]
    """The place of each row that was left out as a copy, and of its original."""
    notes: list[str]
    step: float | None = None


def time_columns(frame: pd.DataFrame, option: TimeOption) -> list[str]:
    """None, one, or a date and a time of day."""
    if option is not None:
        return [find_column(frame.columns, option)] if option else []
    found = [name for name in frame.columns if holds_times(frame[name])]
    if len(found) > 1 and texts(frame[found[1]].head(20)).str.fullmatch(r"\d+:\d\d[\d:. APMapm]*").all():
        return found[:2]
    return (
        found[:1]
        or [name for name in frame.columns if name.casefold() in TIME_NAMES and holds_numbers(frame[name])][:1]
    )


def feature_columns(
    frame: pd.DataFrame, given: Sequence[str] | None, taken: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The columns to read as numbers, and notes on the others."""
    if given is not None:
        return [find_column(frame.columns, name) for name in given], []
    kinds: dict[str, list[str]] = {}
    for name in (name for name in frame.columns if name not in taken):
        if is_unnamed(name) or name.casefold() in COUNTER_NAMES or name.casefold() in TIME_NAMES:
            kind = "only number or date the rows"
        elif not (frame[name].notna().any() and holds_numbers(frame[name])):
            kind = "hold text" if len(texts(frame[name])) else "are empty"
        else:
            kind = ""
        kinds.setdefault(kind, []).append(name)
    if "" not in kinds:
        raise InputError(f"none of its columns ({abridge(frame.columns)}) holds measurements, or paths of images.")
    return kinds.pop(""), [f"left out the columns that {kind}: {abridge(names)}." for kind, names in kinds.items()]


def require_header(frame: pd.DataFrame) -> None:
    """For a frame that something else has read, and whose first record it may have taken for the header."""
    names = list(frame.columns)
    if any(map(is_number, names)) and is_record(names, frame.head(SAMPLE).astype(str).fillna("").to_numpy().tolist()):
        raise InputError(f"its columns are named {abridge(frame.columns, 3)}, so it has no header. Add one.")


def unit_codes(frame: pd.DataFrame, unit: str | None) -> IntArray:
    if unit is None:
        return np.zeros(len(frame), dtype=np.int64)
    names = frame[find_column(frame.columns, unit)].astype(object).fillna("").astype(str).str.strip().str.casefold()
    if len(empty := names.index[names == ""]):
        raise InputError(f'column "{unit}" names no unit in row {abridge(map(str, empty), 5)}.')
    places, spellings = pd.factorize(names)
    return encode_labels(np.asarray(spellings, dtype=object))[0][places]  # As in a scan, "01" and "1" are one unit.


def timeline(
    frame: pd.DataFrame, time: Sequence[str], unit: str | None, decimal: str | None, step: float | None
) -> Timeline:
    units = unit_codes(frame, unit)
    if not time:
        order = np.argsort(units, kind="stable")
        return Timeline(order, np.diff(units[order], prepend=-1) != 0, {}, ["it has no times, so no gap can be seen."])
    times, notes = _times(frame, time, decimal), []
    order = np.lexsort([times, units])
    order = order[~np.isnan(times[order])]
    if len(order) < len(frame):
        notes.append(f"left out rows with no time: {len(frame) - len(order):,}.")
    if not unit and (np.diff(order) < 0).any():
        notes.append("its rows were put in order of time.")
    copies = _copies(frame, order, times)
    if copies:
        order = order[~np.isin(order, list(copies))]
        notes.append(f"left out rows that repeat an earlier one, time and all: {len(copies):,}.")
    steps, same_unit = np.diff(times[order]), np.diff(units[order]) == 0
    usual = step or (float(np.median(steps[same_unit])) if same_unit.any() else 1)
    if usual == 0:
        raise InputError(
            f'most rows share their time in column "{time[0]}" with another. If it holds several series, name the '
            "column that tells them apart in data.unit. If its times are too coarse, set data.time = false."
        )
    gaps = same_unit & ((steps == 0) | (steps > LONGEST_STEP * usual))
    if gaps.any():
        notes.append(f"gaps or repeats in its times, which no window spans: {gaps.sum():,}.")
    return Timeline(order, np.append(True, gaps | ~same_unit)[: len(order)], copies, notes, usual)


def _times(frame: pd.DataFrame, time: Sequence[str], decimal: str | None) -> FloatArray:
    column = frame[time[0]]
    if len(time) == 2:
        column = (texts(column).str.removesuffix(" 00:00:00") + " " + texts(frame[time[1]])).reindex(frame.index)
    elif not len(texts(column.head(1000))):
        raise InputError(f'column "{time[0]}" has no times in it. Name another in data.time, or set that to false.')
    return read_numbers(frame, time[:1], decimal)[:, 0] if holds_numbers(column) else read_times(column.rename(time[0]))


def _copies(frame: pd.DataFrame, order: IntArray, times: FloatArray) -> dict[int, int]:
    tied = order[pd.Series(times[order]).duplicated(keep=False).to_numpy()]
    cells = frame.iloc[tied][[name for name in frame.columns if not is_unnamed(name)]].astype(str)
    first: dict[tuple[str, ...], int] = {}
    pairs = [(int(at), first.setdefault(row, int(at))) for at, row in zip(tied, cells.itertuples(False), strict=True)]
    return {place: original for place, original in pairs if place != original}
