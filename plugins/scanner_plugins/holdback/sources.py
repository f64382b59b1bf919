"""What can be divided: a table of numbers, or documents in a table, in JSON Lines or in a folder."""

import io
import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import scanner
from scanner import BoolArray, Records
from scanner.toolkit.numbers import holds_numbers, is_number, read_numbers
from scanner.toolkit.series import TimeOption, require_header, unit_codes
from scanner.toolkit.tables import copy_table, decoded, find_column, read_table

from .drawing import Layout, layout_of

JSON_LINES = (".jsonl", ".ndjson")

log = logging.getLogger("scanner")


@dataclass(frozen=True)
class Source:
    layout: Layout
    copy: Callable[[Path, BoolArray], None]
    """Writes it to a path, less the layout's rows that are marked."""
    is_text: bool = False


def table(path: Path, window: int | None, block: int | None, unit: str | None, time: TimeOption) -> Source:
    frame = read_table(path, is_number)[0].rename(columns=str)
    require_header(frame)
    layout = layout_of(frame, window, block, unit, time)
    read_numbers(
        frame, [name for name in layout.settings.get("columns", frame.columns) if holds_numbers(frame[name])], None
    )

    def copy(destination: Path, dropped: BoolArray) -> None:
        # A row of totals would give away the sums of the withheld rows.
        copy_table(path, destination, without={*frame.index[dropped], *frame.attrs.get("totals", ())})
        # Once the data are published and the hashes stamped, it is too late to mend a file that a scan refuses.
        if window:
            _read("table", destination, layout.settings | {"key_length": 1})

    return Source(layout, copy)


def documents(path: Path, column: str | None, unit: str | None) -> Source:
    """A scan's own reader says what the documents are. Copies of one are a single unit, and so stay together."""
    settings: dict[str, Any] = {"text": column} if column else {}
    records = _read("text", path, settings)
    assert records.rows is not None
    for note in records.notes:
        log.warning("%s: %s", path, note)
    rows, first = np.unique(records.rows, return_index=True)
    records = records[first]
    layout = Layout(records.unit_ids, "documents", settings)
    if unit:
        unit = find_column(records.attributes, unit)
        units = unit_codes(pd.DataFrame(records.attributes, index=rows), unit)
        layout = Layout(units, f'values of "{unit}"', settings | {"unit": unit})

    def copy(destination: Path, dropped: BoolArray) -> None:
        if path.is_dir():
            _copy_files(path, destination, records.attributes["file"][~dropped].tolist())
        elif path.suffix.lower() in JSON_LINES:
            _copy_lines(path, destination, without=set(rows[dropped].tolist()))
        else:
            copy_table(path, destination, without=set(rows[dropped].tolist()))
        _read("text", destination, settings)

    return Source(layout, copy, is_text=True)


def _read(reader: str, path: Path, settings: dict[str, Any]) -> Records:
    spec = scanner.plugins().get(scanner.ReaderSpec, reader)
    records: Records = spec.load()(path, spec.options.parse(settings))
    return records


def _copy_lines(path: Path, destination: Path, *, without: set[int]) -> None:
    text, encoding = decoded(path)
    lines = [line for number, line in enumerate(io.StringIO(text, newline=""), start=1) if number not in without]
    destination.write_text("".join(lines), encoding=encoding, newline="")


def _copy_files(folder: Path, destination: Path, names: list[str]) -> None:
    """Only the documents: another file, such as a PDF, might hold one that is withheld."""
    for name in names:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, destination / name)
