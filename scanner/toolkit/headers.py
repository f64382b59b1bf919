"""Where a table lies among a file's rows: titles, a header or none, units, records, totals and footers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from scanner import BoolArray, InputError, abridge

from .numbers import EMPTY, is_number

UNIT = re.compile(r"[\[(].*[\])]|°.*|%.*|[$€£¥]|deg ?\w*|[kMmµh]?(W|Wh|V|A|Hz|Pa|bar|g|m|s|l|rpm)(/\w+\W?)?")
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
LONGEST_TITLE = 10

Header = bool | Sequence[str] | None
"""Whether the table has one, or the names for a table that has none. None leaves it to the cells."""
IsValue = Callable[[str], bool]


@dataclass(frozen=True)
class Heading:
    names: list[str]
    first: int
    """The number of the row at which the records start."""
    skipped: int
    """Rows of titles and units above it."""
    cells: list[str] | None = None
    """The header as written, where the file has one."""
    is_lettered: bool = False


def is_unnamed(column: str) -> bool:
    """As pandas names a column with no header, such as a saved index."""
    return column.startswith("Unnamed: ")


def heading_of(first_rows: Sequence[Sequence[str]], is_value: IsValue, header: Header) -> Heading:
    numbered = {number: [cell.strip() for cell in row] for number, row in enumerate(first_rows, start=1)}
    filled = {number: row for number, row in numbered.items() if any(row)}
    if not filled:
        raise InputError("it is empty.")
    units = _rows_of_units(filled, is_value)
    rows = {number: row for number, row in filled.items() if number not in units}
    top = _header_row(rows, is_value)
    below = [row for number, row in rows.items() if number > top]
    if header is True or (header is None and not is_record(rows[top], below, is_value)):
        under = next((number for number in filled if number > top), top)
        first = (under if under in units else top) + 1
        names = [name or f"Unnamed: {index}" for index, name in enumerate(rows[top])]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f'row {top} is read as the header, and names the column "{repeated[0]}" twice.')
        return Heading(names, first, sum(number < first for number in filled) - 1, rows[top])
    # A first record with empty cells is less full than the others, as a title is.
    width = len(rows[top])
    top = min(n for n, row in rows.items() if n == top or (len(row) == width and any(map(is_number, row))))
    skipped = sum(number < top for number in filled)
    if not header:
        return Heading(list(map(_letters, range(width))), top, skipped, is_lettered=True)
    if len(header) != width or len(set(header)) != width:
        raise InputError(f"header: give {width} different names, one for each cell of row {top}: {abridge(header)}.")
    return Heading(list(header), top, skipped, list(header))


def is_record(row: Sequence[str], below: Sequence[Sequence[str]], is_value: IsValue = is_number) -> bool:
    """Whether it holds values just where the rows below do. Names may be numbers that count up, such as years."""

    def holds_value(cell: str) -> bool:
        return is_number(cell) or is_value(cell)

    values = [cell for cell in row if holds_value(cell)]
    is_count = all(map(str.isdecimal, values)) and all(int(b) - int(a) == 1 for a, b in pairwise(values))
    if not values or (is_count and (len(values) > 1 or values == ["0"])):
        return False
    for index, cell in enumerate(row):
        column = [other[index] for other in below if index < len(other) and other[index].lower() not in EMPTY]
        if cell.lower() not in EMPTY and column and holds_value(cell) != (np.mean([*map(holds_value, column)]) > 0.5):
            return False
    return True


def records_in(cells: pd.DataFrame, heading: Heading) -> tuple[pd.DataFrame, list[str]]:
    """From the rows under the heading, as stripped text: those that are records, and notes on the others."""
    empty = _equal(cells, [""] * len(heading.names))
    repeats = _equal(cells, heading.cells) if heading.cells else np.zeros(len(cells), dtype=bool)
    frame = cells[~(empty | repeats)] if (empty | repeats).any() else cells
    notes = []
    if heading.is_lettered:
        notes.append(f"it has no header, so its columns are named by letters, up to {heading.names[-1]}.")
    if skipped := heading.skipped + int(repeats.sum()):
        notes.append(f"left out {skipped:,} title, unit or repeated header row{'s' * (skipped > 1)}.")
    if among := int(empty[: len(np.trim_zeros(~empty, "b"))].sum()):
        notes.append(f"left out empty rows: {among:,}.")
    if totals := [int(frame.index[-1])] if len(frame) > 2 and _ends_in_totals(frame) else []:
        notes.append(f"left out row {totals[0]}, which holds totals.")
        frame = frame.iloc[:-1]
    spare = [name for name in heading.names if is_unnamed(name) or heading.is_lettered]
    frame = frame.drop(columns=[name for name in spare if (frame[name] == "").all()])
    frame.attrs |= {"lettered": heading.is_lettered, "totals": totals}
    return frame, notes


def _letters(index: int) -> str:
    """As a spreadsheet names columns. Numbers would leave it open whether they count from 0 or from 1."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _equal(cells: pd.DataFrame, row: Sequence[str]) -> BoolArray:
    equal = np.ones(len(cells), dtype=bool)
    for (_, column), cell in zip(cells.items(), row, strict=True):
        if equal.any():
            equal &= (column == cell).to_numpy()
    return equal


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    word, *others = frame.iloc[-1]
    figures = list(filter(None, others))
    is_alone = bool(TOTAL.fullmatch(word)) and (frame.iloc[:, 0] == word).sum() == 1
    return is_alone and bool(figures) and all(map(is_number, figures))


def _rows_of_units(rows: dict[int, list[str]], is_value: IsValue) -> list[int]:
    """Under a full row of names and over numbers. The first cell may be any word, such as a format of dates."""
    found, first = [], list(rows.items())[:LONGEST_TITLE]
    for (_, above), (number, row), (_, below) in zip(first, first[1:], first[2:], strict=False):
        marks = {index: cell for index, cell in enumerate(row) if cell == "-" or UNIT.fullmatch(cell)}
        words = [index for index, cell in enumerate(row) if cell and index not in marks]
        over_numbers = any(is_number(cell) for index, cell in enumerate(below) if index in marks)
        fits = not words or (words == [0] and set(marks.values()) != {"-"})
        is_named = all(above[1:]) and len(above) == len(row)
        if over_numbers and fits and is_named and not any(is_number(cell) or is_value(cell) for cell in above + row):
            found.append(number)
    return found


def _header_row(rows: dict[int, list[str]], is_value: IsValue) -> int:
    """The last full row before the records. A header may be one cell short, if it starts with an unnamed index."""
    filled = {number: sum(map(bool, row)) for number, row in rows.items()}
    usual = Counter(filled.values()).most_common(1)[0][0]
    indexed = {n for n, row in rows.items() if not row[0] and filled[n] == usual - 1 and (usual > 2 or len(row) == 2)}
    full = [n for n, count in filled.items() if count >= usual or n in indexed]
    first_record = next((number for number, row in rows.items() if any(map(is_value, row))), 0)
    # A record may lack such a value too, but it is then less full than the header, or holds a number.
    worded = [n for n in full if n < first_record and not any(cell[:1].isdigit() for cell in rows[n])]
    return max(worded, key=lambda number: (filled[number], number), default=full[0])
