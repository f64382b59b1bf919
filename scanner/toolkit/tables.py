"""Tables as people save them: any common separator, a title above the header, empty rows and columns."""

import csv
import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import batched, chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer
import pandas as pd
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from scanner import InputError, suggest

from .archives import check_gzip, check_parquet, check_zip
from .headers import Header, Heading, IsValue, heading_of, is_unnamed as is_unnamed, records_in

if TYPE_CHECKING:
    from _csv import Reader

SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".test", ".parquet", ".xlsx")
SEPARATORS = ",;\t|"
LINES_SNIFFED = 200
LONGEST_FOOTER = 3
LARGE = 2**20
MOST_SHEET_CELLS = 100_000_000
DAMAGED = (ValueError, KeyError, OSError, EOFError, SyntaxError, zlib.error, zipfile.BadZipFile, pyarrow.ArrowException)

csv.field_size_limit(2**31 - 1)  # A cell may hold a whole document.


def read_table(path: Path, is_value: IsValue, *, header: Header = None) -> tuple[pd.DataFrame, list[str]]:
    """The table, and notes on what was left out. Cells of CSV and xlsx files stay text.

    `is_value` knows a cell that only a record could hold, which tells a title from the header below it.
    The index holds each row's number as the user's editor shows it. The frame's `attrs` say whether a space follows
    each separator ("padded"), whether letters stand in for a header ("lettered"), and which rows held "totals".
    """
    try:
        if path.suffix.lower() == ".parquet":
            check_parquet(path)
            frame = with_index_as_column(pd.read_parquet(path))
            return frame.set_axis(range(1, len(frame) + 1)), []
        if path.suffix.lower() == ".xlsx":
            return _from_sheets(_sheets(path), is_value, header)
        return _from_text(path, is_value, header)
    except DAMAGED as error:
        raise InputError(f"it cannot be read as a {path.suffix} table: {error}") from None


def find_column(columns: Iterable[str], name: str) -> str:
    """The column of that name, in whatever letter case, and with spaces or hyphens for underscores."""
    columns = list(columns)
    matches = (
        [column for column in columns if column == name]
        or [column for column in columns if column.casefold() == name.strip().casefold()]
        or [column for column in columns if _folded(column) == _folded(name)]
    )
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
        indices = (table.schema.pandas_metadata or {}).get("index_columns", ())
        if any(isinstance(index, dict) and index["name"] for index in indices):  # A range, stored only as its ends.
            table = pyarrow.Table.from_pandas(table.to_pandas(), preserve_index=True)
        # A dictionary-encoded column would keep the values of the rows that go.
        plain = [f.with_type(f.type.value_type) if pyarrow.types.is_dictionary(f.type) else f for f in table.schema]
        table = table.cast(pyarrow.schema(plain, table.schema.metadata))
        pyarrow.parquet.write_table(table.filter([n + 1 not in without for n in range(len(table))]), destination)
    elif path.suffix.lower() == ".xlsx":  # Only the table's own sheet: another might be computed from all the rows.
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, keep_default_na=False)
        name = max(sheets, key=lambda name: len(sheets[name]))
        cells = sheets[name][[n + 1 not in without for n in range(len(sheets[name]))]]
        with pd.ExcelWriter(destination, engine="openpyxl") as writer:
            cells.to_excel(writer, sheet_name=name, header=False, index=False)
            for cell in chain.from_iterable(writer.sheets[name].iter_rows()):
                if cell.data_type == "f":  # Text that starts with "=".
                    cell.data_type = "s"
    else:
        text, encoding = decoded(path)
        lines = list(_lines(text))
        spans = [span for number, (span, _) in enumerate(_text_rows(text), start=1) if number not in without]
        destination.write_text("".join(line for span in spans for line in lines[span]), encoding=encoding, newline="")


def decoded(path: Path) -> tuple[str, str]:
    """The text, and its encoding."""
    with _opened(path) as file:
        readings = charset_normalizer.from_bytes(file.read(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    best = next((reading for reading in readings if reading.encoding == "utf_8"), readings.best())
    if best is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return str(best), "utf_8_sig" if best.bom and best.encoding == "utf_8" else best.encoding


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name).strip().casefold())


def _opened(path: Path) -> gzip.GzipFile | io.BufferedReader:
    if path.suffix.lower() != ".gz":
        return path.open("rb")
    check_gzip(path)
    return gzip.GzipFile(path)


def _from_text(path: Path, is_value: IsValue, header: Header) -> tuple[pd.DataFrame, list[str]]:
    if path.stat().st_size > LARGE and (regular := _regular_table(path, is_value, header)):
        return regular
    text = decoded(path)[0]
    frame, notes = _from_rows((cells for _, cells in _text_rows(text)), is_value, header)
    frame.attrs["padded"] = _is_padded(text, len(frame.columns))
    return frame, notes


def _regular_table(path: Path, is_value: IsValue, header: Header) -> tuple[pd.DataFrame, list[str]] | None:
    """Its first lines are read as any table's, and the rest in Arrow. None wherever the two might disagree."""
    with (
        io.TextIOWrapper(_opened(path), encoding="utf-8-sig", newline="") as file,
        suppress(UnicodeError, InputError, pyarrow.ArrowInvalid),
    ):
        text = "".join(islice(file, LINES_SNIFFED))
        spans, rows = zip(*_text_rows(text), strict=True)
        heading = heading_of(rows, is_value, header)
        blocks = pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                skip_rows=[0, *(s.stop for s in spans)][heading.first - 1], column_names=heading.names
            ),
            pyarrow.csv.ParseOptions(delimiter=_separator(text), newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(heading.names, pyarrow.large_string())),
        )
        parts = []
        for block in blocks:
            if any(map(_may_be_misquoted, block.columns)):
                return None
            parts.append(_stripped(block.columns, heading))
        frame, notes = records_in(_joined(parts, heading), heading)
        frame.attrs["padded"] = _is_padded(text, len(frame.columns))
        return frame, notes
    return None


def _may_be_misquoted(cells: pyarrow.Array) -> bool:
    """Arrow passes over a quote that is never closed, and takes one after a space for a letter."""
    content = bytes(cells.buffers()[2] or b"")
    return b"\n" in content or b"\r" in content or (b'"' in content and b' "' in content)


def _from_rows(rows: Iterator[list[str]], is_value: IsValue, header: Header) -> tuple[pd.DataFrame, list[str]]:
    head = list(islice(rows, LINES_SNIFFED))
    heading = heading_of(head, is_value, header)
    width, parts, short = len(heading.names), [], dict[int, int]()

    def fitted(number: int, row: list[str]) -> list[str]:
        if any(map(str.strip, row[width:])):
            raise InputError(f"row {number} has {len(row)} cells, and the table has {width} columns.")
        if len(row) < width and any(map(str.strip, row)):
            short[number] = len(row)
        return (row + [""] * width)[:width]

    body = enumerate(chain(head[heading.first - 1 :], rows), start=heading.first)
    for batch in batched(body, 10_000, strict=False):
        columns = zip(*(row if len(row) == width else fitted(number, row) for number, row in batch), strict=True)
        parts.append(_stripped([pyarrow.array(cells, pyarrow.large_string()) for cells in columns], heading))
    cells = _joined(parts, heading)
    footer = [number for number, length in short.items() if length == 1]
    if not (0 < len(footer) <= LONGEST_FOOTER and (cells.loc[footer[0] :].iloc[:, 1:] == "").all(axis=None)):
        footer = []
    frame, notes = records_in(cells.loc[: footer[0] - 1] if footer else cells, heading)
    notes += [f"left out lines of text below the table: {len(footer)}."] * bool(footer)
    if cut := [number for number in short if number not in footer]:
        notes.append(f"rows with too few cells, which were read as ending in empty ones: {len(cut):,}, first {cut[0]}.")
    return frame, notes


def _stripped(columns: Sequence[pyarrow.Array], heading: Heading) -> pyarrow.RecordBatch:
    return pyarrow.record_batch(list(map(pyarrow.compute.utf8_trim_whitespace, columns)), names=heading.names)


def _joined(parts: Sequence[pyarrow.RecordBatch], heading: Heading) -> pd.DataFrame:
    schema = pyarrow.schema((name, pyarrow.large_string()) for name in heading.names)
    frame: pd.DataFrame = pyarrow.Table.from_batches(parts, schema).to_pandas()
    return frame.set_axis(range(heading.first, heading.first + len(frame)))


def _is_padded(text: str, width: int) -> bool:
    """Whether a space follows each separator in most of its first lines."""
    lines = list(filter(str.strip, islice(_lines(text), LINES_SNIFFED)))
    padding = _separator(text) + " "
    return 2 * sum(line.count(padding) >= width - 1 > 0 for line in lines) >= len(lines)


def _lines(text: str) -> Iterator[str]:
    """`io.StringIO` would copy the text, at four bytes a letter."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _rows(text: str, separator: str, *, strict: bool = False) -> Reader:
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    splits = {one: [row for row in islice(_rows(text, one), LINES_SNIFFED) if row] for one in SEPARATORS}

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in splits[separator] if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    # With decimal commas, commas split the records regularly too. But they do not split the header.
    best = max(SEPARATORS, key=regularity)
    rows = splits[best]
    if not rows or len(rows[0]) > 1:
        return best
    # Its first line is a title, or the header of its only column: of numbers with decimal commas, or of prose.
    if best == "," and all(re.fullmatch(r"-?\d+(,\d+)?", row[0]) for row in splits[";"][1:]):
        return ";"
    return best if 2 * regularity(best)[0] > len(rows) else ","


def _text_rows(text: str) -> Iterator[tuple[slice, list[str]]]:
    """Each row's lines, and its cells."""
    reader, start = _rows(text, _separator(text), strict=True), 0
    try:
        for cells in reader:
            yield slice(start, reader.line_num), cells
            start = reader.line_num
    except csv.Error:
        raise InputError(f'line {start + 1} has a quote (") that does not enclose a whole cell.') from None


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet's rows, down to the last that holds anything, and all of one width."""
    import openpyxl

    check_zip(path)
    sheets = {}
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs write them wrongly.
            rows, width = dict[int, list[str]](), 0
            for index, values in enumerate(sheet.iter_rows(values_only=True)):
                cells = list(map(_cell_text, values))
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    rows[index], width = cells, max(width, len(cells))
                    if (index + 1) * width > MOST_SHEET_CELLS:
                        raise InputError(
                            f'the sheet "{sheet.title}" spans {index + 1:,} rows and {width:,} columns, past the limit '
                            f"of {MOST_SHEET_CELLS:,} cells. Delete any stray cell far from the table."
                        )
            padded = ((rows.get(index, []) + [""] * width)[:width] for index in range(max(rows, default=-1) + 1))
            sheets[sheet.title] = list(padded)
    return sheets


def _cell_text(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _from_sheets(
    sheets: dict[str, list[list[str]]], is_value: IsValue, header: Header
) -> tuple[pd.DataFrame, list[str]]:
    """The table is on the longest sheet, if the others are a few lines of notes at most."""
    name, *others = sorted(sheets, key=lambda name: -len(sheets[name]))
    if rivals := [other for other in others if len(sheets[other]) > 5 and len(sheets[other][0]) > 1]:
        raise InputError(f'the sheets "{name}" and "{rivals[0]}" both hold a table. Save the one you mean on its own.')
    frame, notes = _from_rows(iter(sheets[name]), is_value, header)
    return frame, notes + [f'read the sheet "{name}" only.'] * any(sheets[other] for other in others)
