"""From a group's entry in the recipe to its records, through whichever reader accepts it."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError, Problems, suggest
from .labels import spell
from .recipe import SCHEME, Data
from .records import Records
from .registry import plugins
from .specs import ReaderSpec


def check_data_keys(data: Data, problems: Problems) -> None:
    known = {key for spec in plugins().all(ReaderSpec) for key in spec.options.model_fields} | set(Data.model_fields)
    for key in data.model_extra or {}:
        if key not in known:
            problems.found.append(f'unknown key "data.{key}". {suggest(key, known)}')


def read_group(entry: Any, data: Data, folder: Path) -> Records:
    """`entry` is a source, or a table of `path`, `rows`, `unit` and the reader's options."""
    table = dict(entry) if isinstance(entry, dict) else {"path": entry}
    if "path" not in table:
        raise InputError('a group given as a table needs a "path".')
    source, rows, unit = _locate(table.pop("path"), folder), table.pop("rows", None), table.pop("unit", data.unit)
    problems = Problems()
    with problems.at(str(source) if isinstance(source, str | Path) else ""):
        records = source if isinstance(source, Records) else _read(source, data, table, folder)
        if rows is not None:
            records = records[_slice(rows, len(records))]
        if not len(records):
            raise InputError("there are no records in it.")
        if unit is not None:
            records = _with_units(records, str(unit))
    problems.raise_any()
    return records


def _locate(source: Any, folder: Path) -> Any:
    if not isinstance(source, str | Path):
        return source
    path = folder / Path(source).expanduser()
    if path.exists():
        return path
    if SCHEME.match(str(source)):
        return str(source)
    raise InputError(f"{path} does not exist.")


def _read(source: Any, data: Data, own_options: dict[str, Any], folder: Path) -> Records:
    readers = plugins().all(ReaderSpec)
    spec = next((spec for spec in readers if spec.accepts(source)), None)
    if spec is None:
        what = "it" if isinstance(source, str | Path) else f"an object of type {type(source).__name__}"
        raise InputError(f"no reader accepts {what}. `scanner list readers` shows what can be read.")
    shared = {key: value for key, value in (data.model_extra or {}).items() if key in spec.options.model_fields}
    try:
        records: Records = spec.load()(source, spec.options.parse(shared | own_options, folder))
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    return records


def _slice(rows: object, count: int) -> slice:
    match = re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", str(rows))
    if not match:
        raise InputError(f'rows: write "START:STOP", as in "0:2000", not {rows!r}.')
    start, stop = int(match[1] or 0), int(match[2] or count)
    if stop > count:
        raise InputError(f'rows: "{rows}" goes past its {count:,} records.')
    return slice(start, stop)


def _with_units(records: Records, column: str) -> Records:
    columns = {name.casefold(): values for name, values in records.attributes.items()}
    if column.casefold() not in columns:
        raise InputError(f'there is no column "{column}" for data.unit. {suggest(column, records.attributes)}')
    codes, names = spell(columns[column.casefold()], "unit")
    return records.but(units=np.array([name.casefold() for name in names])[codes])
