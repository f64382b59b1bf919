"""Tables as people save them: any common separator, a title above the header, empty rows and columns."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer
import pandas as pd
import pyarrow.csv
import pyarrow.parquet

from scanner import InputError, suggest

from .numbers import holds_numbers

if TYPE_CHECKING:
    from _csv import Reader

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
SEPARATORS = ",;\t|"
LINES_SNIFFED = 200
LARGE = 2**20
UNIT = re.compile(r"[\[(].*[\])]|°.*|%.*|deg ?\w*|[kMmµh]?(W|Wh|V|A|Hz|Pa|bar|g|m|s|l|rpm)(/\w+\W?)?")


def read_table(path: Path, is_value: Callable[[str], bool], *, typed: bool = False) -> tuple[pd.DataFrame, list[str]]:
    """The table, and notes on what was left out. Cells of CSV and xlsx files stay text, unless `typed` allows that a
    large, regular file comes with its plain numbers parsed.

    `is_value` knows a cell that only a record could hold, which tells a title from the header below it.
    The index holds each row's number as the user's editor shows it.
    """
    try:
        if path.suffix.lower() == ".parquet":
            frame = with_index_as_column(pd.read_parquet(path))
            return frame.set_axis(range(1, len(frame) + 1)), []
        if path.suffix.lower() == ".xlsx":
            sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
            return _from_sheets(
                {name: sheet.fillna("").to_numpy().tolist() for name, sheet in sheets.items()}, is_value
            )
        if typed and path.stat().st_size > LARGE and (regular := _regular_table(path, is_value)):
            return regular
        return _from_text(decoded(path)[0], is_value)
    except (ValueError, KeyError, csv.Error, zipfile.BadZipFile, pyarrow.ArrowException, OSError) as error:
        raise InputError(f"it cannot be read as a {path.suffix} table: {error}") from None


def is_unnamed(column: str) -> bool:
    """As pandas names a column with no header, such as a saved index."""
    return column.startswith("Unnamed: ")


def find_column(columns: Iterable[str], name: str) -> str:
    """The column of that name, in whatever letter case."""
    columns = list(columns)
    matches = [c for c in columns if c == name] or [c for c in columns if c.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise InputError(f'there is no single column "{name}". {suggest(name, columns)}')
    return matches[0]


def with_index_as_column(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name or holds times is data."""
    return frame.reset_index(drop=not (any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)))


def copy_table(path: Path, destination: Path, *, without: Collection[int]) -> None:
    """The file as it is, less the rows with these numbers and every trace of them."""
    if path.suffix.lower() == ".parquet":
        table = pyarrow.parquet.read_table(path)
        # A dictionary-encoded column would keep the values of the rows that go.
        plain = [f.with_type(f.type.value_type) if pyarrow.types.is_dictionary(f.type) else f for f in table.schema]
        table = table.cast(pyarrow.schema(plain, table.schema.metadata))
        pyarrow.parquet.write_table(table.filter([n + 1 not in without for n in range(len(table))]), destination)
    elif path.suffix.lower() == ".xlsx":  # Only the table's own sheet: another might be computed from all the rows.
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, keep_default_na=False)
        name = max(sheets, key=lambda name: len(sheets[name]))
        cells = sheets[name][[n + 1 not in without for n in range(len(sheets[name]))]]
        cells.to_excel(destination, sheet_name=name, header=False, index=False)
    else:
        text, encoding = decoded(path)
        lines = io.StringIO(text, newline="").readlines()
        spans = [span for number, (span, _) in enumerate(_text_rows(text), start=1) if number not in without]
        destination.write_text("".join(line for span in spans for line in lines[span]), encoding=encoding, newline="")


def decoded(path: Path) -> tuple[str, str]:
    """The text, and its encoding."""
    readings = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    decoded = next((reading for reading in readings if reading.encoding == "utf_8"), readings.best())
    if decoded is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return str(decoded), "utf_8_sig" if decoded.bom and decoded.encoding == "utf_8" else decoded.encoding


def _regular_table(path: Path, is_value: Callable[[str], bool]) -> tuple[pd.DataFrame, list[str]] | None:
    """Its first lines are read as any table's, and the rest in Arrow. None wherever the two might disagree."""
    with suppress(UnicodeError, InputError, pyarrow.ArrowInvalid), path.open(encoding="utf-8-sig", newline="") as file:
        text = "".join(islice(file, LINES_SNIFFED))
        spans, rows = zip(*_text_rows(text), strict=True)
        head, notes = _from_text(text, is_value)
        if head.empty or len(rows[(first := head.index[0]) - 1]) != len(head.columns):
            return None
        words = [name for name in head.columns if not holds_numbers(head[name])]
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(skip_rows=spans[first - 1].start, column_names=list(head.columns)),
            pyarrow.csv.ParseOptions(delimiter=_separator(text), newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(words, "string"), null_values=[""]),
        )
        whole = [field.name for field in table.schema if pyarrow.types.is_integer(field.type)]
        frame = table.to_pandas(self_destruct=True, split_blocks=True)
        frame = frame.set_axis(range(first, first + len(frame))).assign(
            **{n: frame[n].str.strip().array for n in words}
        )
        numbers = frame.drop(columns=words)
        filled = numbers.notna().any(axis=1) | (frame[words] != "").any(axis=1)
        if not filled.all():
            frame = frame[filled].astype({name: int for name in whole if frame[name][filled].notna().all()})
        pyarrow.default_memory_pool().release_unused()
        same_words = frame[words].head(len(head)).to_numpy().tolist() == head[words].to_numpy().tolist()
        if same_words and len(numbers.columns) and all(dtype.kind in "if" for dtype in numbers.dtypes):
            frame.attrs = head.attrs
            return frame, notes
    return None


def _from_text(text: str, is_value: Callable[[str], bool]) -> tuple[pd.DataFrame, list[str]]:
    """The frame's `attrs["padded"]` says whether a space follows each separator."""
    frame, notes = _from_rows([cells for _, cells in _text_rows(text)], is_value)
    last, separator = text.rstrip().rpartition("\n")[2], _separator(text)
    frame.attrs["padded"] = last.count(separator + " ") >= len(frame.columns) - 1 > 0
    return frame, notes


def _rows(text: str, separator: str, *, strict: bool = False) -> Reader:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in islice(_rows(text, separator), LINES_SNIFFED) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    # With decimal commas, commas split the records regularly too. But they do not split the header.
    return max(SEPARATORS, key=regularity)


def _text_rows(text: str) -> Iterator[tuple[slice, list[str]]]:
    """Each row's lines, and its cells."""
    reader, start = _rows(text, _separator(text), strict=True), 0
    try:
        for cells in reader:
            yield slice(start, reader.line_num), cells
            start = reader.line_num
    except csv.Error:
        raise InputError(f'line {start + 1} has a quote (") that does not enclose a whole cell.') from None


def _from_sheets(sheets: dict[str, list[list[str]]], is_value: Callable[[str], bool]) -> tuple[pd.DataFrame, list[str]]:
    """The table is on the longest sheet, if the others are a few lines of notes at most."""
    name, *others = sorted(sheets, key=lambda name: -len(sheets[name]))
    if rivals := [other for other in others if len(sheets[other]) > 5 and len(sheets[other][0]) > 1]:
        raise InputError(f'the sheets "{name}" and "{rivals[0]}" both hold a table. Save the one you mean on its own.')
    frame, notes = _from_rows(sheets[name], is_value)
    return frame, notes + [f'read the sheet "{name}" only.'] * any(sheets[other] for other in others)


def _from_rows(rows: Sequence[Sequence[str]], is_value: Callable[[str], bool]) -> tuple[pd.DataFrame, list[str]]:
    cells = {number: [cell.strip() for cell in row] for number, row in enumerate(rows, start=1)}
    cells = {number: row for number, row in cells.items() if any(row)}
    if not cells:
        raise InputError("it is empty.")
    total = len(cells)
    for (_, above), (number, row) in pairwise(list(islice(cells.items(), 10))):
        if (
            _holds_units(row)
            and not _holds_units(above)
            and sum(map(bool, above)) == len(row)
            and not any(map(is_value, above + row))
        ):
            del cells[number]
    top = _header_row(dict(islice(cells.items(), LINES_SNIFFED)), is_value)
    header = [name or f"Unnamed: {index}" for index, name in enumerate(cells[top])]
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise InputError(f'row {top} is read as the header, and names the column "{repeated[0]}" twice.')
    body = {number: row for number, row in cells.items() if number > top and row != cells[top]}
    for number, row in body.items():
        if any(row[len(header) :]):
            raise InputError(f"row {number} has {len(row)} cells, and the header in row {top} has {len(header)}.")
    padded = [row[: len(header)] + [""] * (len(header) - len(row)) for row in body.values()]
    frame = pd.DataFrame(padded, index=list(body), columns=header, dtype=object)
    skipped = total - len(body) - 1
    notes = [f"left out {skipped} title, unit or repeated header row{'s' * (skipped > 1)}."] * (skipped > 0)
    return frame.drop(columns=[name for name in header if is_unnamed(name) and not frame[name].any()]), notes


def _holds_units(row: list[str]) -> bool:
    return all(map(UNIT.fullmatch, filter(None, row[1:]))) and any(row[1:])


def _header_row(rows: dict[int, list[str]], is_value: Callable[[str], bool]) -> int:
    """The last full row before the records. A header may be one cell short, if it starts with an unnamed index."""
    filled = {number: sum(map(bool, row)) for number, row in rows.items()}
    usual = Counter(filled.values()).most_common(1)[0][0]
    full = [n for n, count in filled.items() if count >= usual or (count == usual - 1 > 1 and not rows[n][0])]
    first_record = next((number for number, row in rows.items() if any(map(is_value, row))), 0)
    # A record may lack such a value too, but it is then less full than the header, or holds a number.
    worded = [n for n in full if n < first_record and not any(cell[:1].isdigit() for cell in rows[n])]
    return max(worded, key=lambda number: (filled[number], number), default=full[0])


_decoded = decoded
