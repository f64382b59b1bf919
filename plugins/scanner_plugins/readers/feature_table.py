"""A table with a label in each row: features for a classifier or a regressor, or its saved predictions."""

from dataclasses import replace

import pandas as pd

from scanner import InputError, Records, abridge
from scanner.toolkit.series import COUNTER_NAMES
from scanner.toolkit.tables import find_column, is_unnamed
from scanner.toolkit.tabular import from_frame

from . import TableOptions
from .cell_types import attributes_of, typed
from .labelling import labelled


def read_features(frame: pd.DataFrame, label: str, options: TableOptions, *, is_text: bool) -> Records:
    """`is_text` says that the cells came from a file with no types of its own."""
    order = list(frame.columns)
    padded = order[1:] if frame.attrs.get("padded") else []
    if options.columns:
        columns, left_out = [find_column(frame.columns, name) for name in options.columns], []
    else:
        taken = [label, *([find_column(frame.columns, options.unit)] if options.unit else [])]
        left_out = [name for name in frame.columns if is_unnamed(name) or name.casefold() in COUNTER_NAMES]
        columns = [name for name in frame.columns if name not in [*taken, *left_out]]
    if not columns:
        raise InputError(f"it has no column beside its label. Its columns: {abridge(frame.columns)}.")
    notes = [f"left out the columns that only number the rows: {abridge(left_out)}."] * bool(left_out)
    used = [name for name in frame.columns if name in {*columns, label}]
    attributes = attributes_of(frame.drop(columns=used), options, is_text=is_text)
    if is_text:
        frame, retyped = typed(frame[used], options)
        notes += retyped
    attributes |= attributes_of(frame[used].drop(columns=label), options, is_text=False)
    if len(empty := frame.index[frame[label].isna()]):
        raise InputError(f'column "{label}" has no label in row {abridge(map(str, empty), 5)}.')
    records = from_frame(frame[columns])
    schema = (
        replace(column, padding=" ") if name in padded and isinstance((column.categories or [0])[0], str) else column
        for name, column in zip(columns, records.schema, strict=True)
    )
    records = records.but(
        schema=tuple(schema),
        modality=options.modality or "features",
        attributes={name: attributes[name] for name in order if name != label},
        rows=frame.index.to_numpy(),
        notes=tuple(notes),
    )
    return labelled(records, frame[label].to_numpy(), options)
