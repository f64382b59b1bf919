"""From `[data]` to records, through whichever reader accepts each source."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..contract.errors import InputError, Problems, suggest
from ..contract.hashing import derive_seed, file_digest
from ..contract.labels import spell
from ..contract.records import Records, Series
from ..contract.registry import plugins
from ..contract.specs import ReaderSpec, SplitSpec
from .recipe import Data, Recipe
from .recipe_files import SCHEME

GROUPS = ("members", "non_members", "suspects", "population")


def read_sources(recipe: Recipe, folder: Path, hints: Mapping[str, Any]) -> dict[str, Records]:
    """The records of each group, under its place in the recipe, such as "data.members". The recipe beats `hints`."""
    data, problems = recipe.data, Problems()
    _check_keys(data, problems)
    entries = {f"data.{key}": getattr(data, key) for key in ("source", *GROUPS)} | {"shadow.data": recipe.shadow.data}
    read: dict[str, Records] = {}
    for place, entry in entries.items():
        if entry is not None:
            # Later tables are read by the first one's column names, whatever their own order.
            columns = next((list(records.columns) for records in read.values() if records.columns), None)
            with problems.at(place):
                read[place] = _read_group(entry, data, {**hints, "columns": columns}, folder)
    if data.split is not None:
        with problems.at("data.split"):
            spec, options = plugins().configured(SplitSpec, data.split, folder)
            if "data.source" in read:
                source = read.pop("data.source")
                whole = source if data.unit else source.but(units=None)  # The split itself draws the records.
                parts = spec.load()(whole, options, derive_seed(recipe.seed, "split"))
                read |= {f"data.{key}": whole[rows].but(notes=()) for key, rows in parts.items()}
                read["data.members"] = read["data.members"].but(notes=source.notes)
    problems.raise_any()
    return read


def _check_keys(data: Data, problems: Problems) -> None:
    if (data.source is None) != (data.split is None):
        problems.found.append("a study needs both data.source, the records to divide, and a [data.split] with a kind.")
    elif data.source is not None and (given := [key for key in GROUPS if getattr(data, key) is not None]):
        problems.found.append(f"data.source is divided into the groups, so leave out data.{given[0]}.")
    elif all(entry is None for entry in (data.source, data.members, data.suspects)) and (
        data.population is None or data.non_members is not None
    ):
        problems.found.append("there is nothing to audit. Give data.members (--members) or data.suspects (--suspects).")
    known = {key for spec in plugins().all(ReaderSpec) for key in spec.options.model_fields} | set(Data.model_fields)
    for key in data.model_extra or {}:
        if key not in known:
            problems.found.append(f'unknown key "data.{key}". {suggest(key, known)}')


def _read_group(entry: Any, data: Data, defaults: dict[str, Any], folder: Path) -> Records:
    """`entry` is a source, or a table of `path`, `rows`, `unit`, `sha256` and the reader's options."""
    table = dict(entry) if isinstance(entry, dict) else {"path": entry}
    if "path" not in table:
        raise InputError('a group given as a table needs a "path".')
    source, rows, unit = _locate(table.pop("path"), folder), table.pop("rows", None), table.pop("unit", data.unit)
    problems = Problems()
    with problems.at(str(source) if isinstance(source, str | Path) else ""):
        promised = table.pop("sha256", None)
        if promised and not (isinstance(source, Path) and file_digest(source) == promised):
            raise InputError("it has changed: its SHA-256 is not the recipe's. Restore the original file.")
        shared = defaults | (data.model_extra or {}) | {"unit": unit}
        whole = source if isinstance(source, Records) else _read(source, shared, table, folder)
        if rows is not None and whole.series and whole.series.offsets > 1:
            raise InputError(
                "rows: it counts windows, which differ at each offset. Divide the file, or set data.offset."
            )
        chosen = slice(None) if rows is None else _slice(rows, len(whole))

        def finished(records: Records) -> Records:
            return records[chosen] if unit is None else _with_units(records[chosen], str(unit))

        if not len(whole[chosen]):
            raise InputError("there are no records in it.")
        records = finished(whole)
        if series := whole.series:
            records = records.but(series=Series(series.offsets, lambda offset: finished(series.cut(offset))))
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


def reader_for(source: Any, modality: str | None) -> ReaderSpec | None:
    readers = sorted(plugins().all(ReaderSpec), key=lambda s: 1 if s.modality is None else 2 * (s.modality != modality))
    return next((spec for spec in readers if spec.accepts(source)), None)


def _read(source: Any, shared: dict[str, Any], own_options: dict[str, Any], folder: Path) -> Records:
    spec = reader_for(source, (shared | own_options).get("modality"))
    if spec is None:
        what = "it" if isinstance(source, str | Path) else f"an object of type {type(source).__name__}"
        raise InputError(f"no reader accepts {what}. `scanner list readers` shows what can be read.")
    shared = {key: value for key, value in shared.items() if key in spec.options.model_fields}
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
    others = {name: values for name, values in records.attributes.items() if name.casefold() != column.casefold()}
    return records.but(units=np.array([name.casefold() for name in names], dtype=str)[codes], attributes=others)
