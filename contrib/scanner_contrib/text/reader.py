"""Documents, as records of one passage each."""

import io
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scanner import Array, InputError, Records, abridge, fingerprint
from scanner.toolkit.tables import decoded, find_column, is_unnamed, read_table

from . import JSON, TABLES, suffix_of
from .options import ReaderOptions
from .passages import passages

BROKEN = re.compile("[\ud800-\udfff]")
NOT_PROSE = (*JSON, *TABLES, ".pdf", ".rtf")


def read(source: Path | pd.DataFrame | pd.Series[Any] | tuple[str, ...], options: ReaderOptions) -> Records:
    frame, notes = _documents(source, options)
    if frame.empty:
        raise InputError("there are no documents in it.")
    try:
        column = find_column(frame.columns, options.text or "text")
    except InputError as error:
        raise InputError(f"{error} Name the one that holds the documents in data.text.") from None
    documents = [_cleaned(cell, row, column) for row, cell in frame[column].items()]
    cut = [passages(document, options.passage_length) for document in documents]
    counts = np.array([len(own) for own in cut])
    if not counts.any():
        raise InputError(f'every "{column}" in it is empty.')
    if empty := int((counts == 0).sum()):
        notes.append(f"left out empty documents: {empty:,}.")
    if long := int((counts > 1).sum()):
        notes.append(f"cut {long:,} long document{'s' * (long > 1)} into {counts[counts > 1].sum():,} passages.")
    others = [name for name in frame.columns if name != column and not is_unnamed(name)]
    return Records(
        np.array([passage for own in cut for passage in own], dtype=object),
        modality="text",
        attributes={name: _attribute(frame[name]).repeat(counts) for name in others},
        # By content, so that a document has the same name in any file, and copies of it count once.
        units=np.array([fingerprint(document).hex() for document in documents]).repeat(counts),
        rows=frame.index.to_numpy(np.int64).repeat(counts),
        notes=tuple(notes),
    )


def _documents(source: Any, options: ReaderOptions) -> tuple[pd.DataFrame, list[str]]:
    """A row for each document, under its number in the source."""
    name = options.text or "text"
    if not isinstance(source, Path):
        frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame({name: list(source)}, dtype=object)
        return frame.reset_index(drop=True).rename(columns=str), []
    if source.is_dir():
        return _folder(source, name)
    if suffix_of(source) in JSON:
        return _json(source, name), []
    if suffix_of(source) in TABLES:
        frame, notes = read_table(source, lambda cell: False, header=True)  # A short document looks like a name.
        return frame.rename(columns=str), notes
    note = "read as one document. If it holds many, give them as JSON Lines, a table or a folder."
    return pd.DataFrame({name: [decoded(source)[0]]}, index=[1], dtype=object), [note]


def _json(path: Path, name: str) -> pd.DataFrame:
    text = decoded(path)[0]
    if suffix_of(path) == ".json" and text.lstrip().startswith("["):
        place, items = "item", dict(enumerate(_parsed(text, 1), start=1))
    else:
        lines = enumerate(io.StringIO(text, newline=""), start=1)  # `splitlines` would also cut at U+2028.
        place, items = "line", {number: _parsed(line.strip(), number) for number, line in lines if line.strip()}
    for number, item in items.items():
        if not isinstance(item, dict | str):
            raise InputError(f'{place} {number} is not an object, such as {{"{name}": "..."}}. Each is one document.')
    documents = [{name: item} if isinstance(item, str) else item for item in items.values()]
    return pd.DataFrame(documents, index=list(items), dtype=object)


def _parsed(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause, line = error.msg, line + error.lineno - 1
    except ValueError, RecursionError:
        cause = "too large or too deep"
    raise InputError(f"line {line} is not JSON ({cause}). Give one document a line, or an array in a .json file.")


def _folder(folder: Path, name: str) -> tuple[pd.DataFrame, list[str]]:
    documents, strays = [], Counter[str]()
    for path in sorted(folder.rglob("*")):
        within = path.relative_to(folder)
        if path.is_file() and not any(part.startswith((".", "__MACOSX")) for part in within.parts):
            if (text := _prose(path)) is None:
                strays[path.suffix.lower() or "no suffix"] += 1
            else:
                documents.append({"file": within.as_posix(), "folder": within.parent.as_posix(), name: text})
    ignored = f"files that are not plain text: {strays.total():,} ({abridge(strays)})."
    if strays and not documents:
        raise InputError(f"it holds only {ignored} Give one table or JSON Lines file, or convert them to text.")
    frame = pd.DataFrame(documents, index=range(1, len(documents) + 1), dtype=object)
    return frame, [f"ignored {ignored}"] * bool(strays)


def _prose(path: Path) -> str | None:
    try:
        text = None if suffix_of(path) in NOT_PROSE else decoded(path)[0]
    except InputError:
        return None
    return None if text is None or "\0" in text else text


def _cleaned(cell: object, row: object, column: str) -> str:
    """Line ends and half a surrogate pair come from how it was saved. All else may be what the model learnt."""
    if isinstance(cell, str):
        return BROKEN.sub("\ufffd", re.sub(r"\r\n?", "\n", cell)).strip()
    if pd.isna(cell) is True:
        return ""
    raise InputError(f'row {row}: "{column}" holds a {type(cell).__name__}, not text. Name another in data.text.')


def _attribute(column: pd.Series[Any]) -> Array:
    if column.dtype == object:
        column = column.map(lambda cell: str(cell) if isinstance(cell, list | dict) else cell).infer_objects()
    return column.to_numpy() if pd.api.types.is_numeric_dtype(column) else column.to_numpy(object, na_value="")
