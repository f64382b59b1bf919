"""Tables as people save them: any common separator, a title above the header, empty rows and columns."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow

from scanner import InputError, suggest

SEPARATORS = ",;\t|"
LINES_SNIFFED = 200


def read_table(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The table, and notes on what was left out. Cells of CSV and xlsx files stay text.

    The index holds each row's number as the user's editor shows it.
    """
    try:
        if path.suffix.lower() == ".parquet":
            frame = pd.read_parquet(path)
            frame = frame.reset_index(drop=not any(frame.index.names))
            return frame.set_axis(range(1, len(frame) + 1)), []
        if path.suffix.lower() == ".xlsx":
            sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
            return _from_sheets({name: sheet.to_numpy().tolist() for name, sheet in sheets.items()})
        return _from_rows(_text_rows(path))
    except (ValueError, KeyError, csv.Error, zipfile.BadZipFile, pyarrow.ArrowException, OSError) as error:
        raise InputError(f"it cannot be read as a {path.suffix} table: {error}") from None


def find_column(columns: Iterable[str], name: str) -> str:
    """The column of that name, in whatever letter case."""
    columns = list(columns)
    matches = [c for c in columns if c == name] or [c for c in columns if c.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise InputError(f'there is no single column "{name}". {suggest(name, columns)}')
    return matches[0]


def _text_rows(path: Path) -> list[list[str]]:
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    text = str(decoded)

    def rows(separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in islice(rows(separator), LINES_SNIFFED) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return list(rows(max(SEPARATORS, key=regularity)))


def _from_sheets(sheets: dict[str, list[list[str]]]) -> tuple[pd.DataFrame, list[str]]:
    """The table is on the longest sheet, if the others are a few lines of notes at most."""
    name, *others = sorted(sheets, key=lambda name: -len(sheets[name]))
    if rivals := [other for other in others if len(sheets[other]) > 5 and len(sheets[other][0]) > 1]:
        raise InputError(f'the sheets "{name}" and "{rivals[0]}" both hold a table. Save the one you mean on its own.')
    frame, notes = _from_rows(sheets[name])
    return frame, notes + [f'read the sheet "{name}" only.'] * any(sheets[other] for other in others)


def _from_rows(rows: Sequence[Sequence[str]]) -> tuple[pd.DataFrame, list[str]]:
    cells = {number: [cell.strip() for cell in row] for number, row in enumerate(rows, start=1)}
    cells = {number: row for number, row in cells.items() if any(row)}
    if not cells:
        raise InputError("it is empty.")
    filled = {number: sum(map(bool, row)) for number, row in islice(cells.items(), LINES_SNIFFED)}
    usual = Counter(filled.values()).most_common(1)[0][0]
    # A title fills fewer cells than the rows do. So does a header, by one, if it starts with an unnamed index.
    top = next(n for n, count in filled.items() if count >= usual or (count == usual - 1 > 1 and not cells[n][0]))
    header = [name or f"column {index + 1}" for index, name in enumerate(cells[top])]
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise InputError(f'row {top} is read as the header, and names the column "{repeated[0]}" twice.')
    body = {number: row for number, row in cells.items() if number > top and row != cells[top]}
    for number, row in body.items():
        if any(row[len(header) :]):
            raise InputError(f"row {number} has {len(row)} cells, and the header in row {top} has {len(header)}.")
    padded = [row[: len(header)] + [""] * (len(header) - len(row)) for row in body.values()]
    frame = pd.DataFrame(padded, index=list(body), columns=header, dtype=object)
    skipped = len(cells) - len(body) - 1
    notes = [f"left out {skipped} title or repeated header row{'s' * (skipped > 1)}."] * (skipped > 0)
    return frame.loc[
        :, [bool(name) or bool((frame[column] != "").any()) for name, column in zip(cells[top], header, strict=True)]
    ], notes
