"""Which rows are withheld."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scanner import BoolArray, InputError, IntArray
from scanner.toolkit.series import TimeOption, feature_columns, time_columns, timeline, unit_codes
from scanner.toolkit.tables import find_column

FEWEST_UNITS = 4
WINDOWS_IN_A_BLOCK = (4, 8)
ENOUGH_BLOCKS = 200

log = logging.getLogger("scanner")


@dataclass(frozen=True)
class Layout:
    units: IntArray
    """For each row, the unit that it is published or withheld with. Rows in none, at -1, are published."""
    name: str
    settings: dict[str, Any]
    """The keys of `[data]` that make a scan read the same units."""

    def count(self, rows: BoolArray | slice = slice(None)) -> int:
        """Of the units that these rows are in."""
        return int((np.unique(self.units[rows]) >= 0).sum())


def layout_of(frame: pd.DataFrame, window: int | None, block: int | None, unit: str | None, time: TimeOption) -> Layout:
    unit = unit and find_column(frame.columns, unit)
    times = time_columns(frame, time)
    settings: dict[str, Any] = {"unit": unit} if unit else {}
    if not window:
        if times and not unit:  # Once that part is published, it is too late to withhold whole windows.
            log.warning('Single rows are withheld, though "%s" holds times. For a series, give --window.', times[0])
        units = unit_codes(frame, unit) if unit else np.arange(len(frame))
        return Layout(units, f'values of "{unit}"' if unit else "records", settings)
    # All decided on the whole file, as its two parts might each suggest something else.
    columns, _ = feature_columns(frame, None, [*times, *([unit] if unit else [])])
    line = timeline(frame, times, unit, None, None)
    settings |= {"window": window, "columns": columns} | ({"step": line.step} if line.step else {})
    if len(times) < 2:
        settings["time"] = times[0] if times else False
    if unit:
        return Layout(unit_codes(frame, unit), f'values of "{unit}"', settings)
    # Whole windows, so that taking a block out shifts no later window, wherever the vendor starts to cut.
    rows = window * (block or int(np.clip(len(line.order) // (window * ENOUGH_BLOCKS), *WINDOWS_IN_A_BLOCK)))
    whole = line.order[: len(line.order) // rows * rows]
    units = np.full(len(frame), -1)
    units[whole] = np.arange(len(whole)) // rows
    units[list(line.copies)] = units[list(line.copies.values())]
    return Layout(units, f"blocks of {rows:,} rows", settings | {"block": rows})


def draw(layout: Layout, share: float, seed: int | None) -> BoolArray:
    """Without a seed the draw comes from the operating system, so that nobody can have chosen it."""
    if (count := layout.count()) < FEWEST_UNITS:
        raise InputError(f"it is too short to divide: it makes {count} {layout.name}, and proof takes dozens.")
    chosen = np.random.default_rng(seed).choice(count, int(np.clip(round(share * count), 1, count - 1)), replace=False)
    return np.isin(layout.units, chosen)
