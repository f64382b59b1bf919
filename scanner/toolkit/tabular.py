"""Records of features and data frames, each from the other, and plain numbers for quick models."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from scanner import Column, FloatArray, InputError, Records, in_order

MOST_CATEGORIES = 64
"""A column with more is free text, or names."""


def from_frame(frame: pd.DataFrame) -> Records:
    """Every column, as it is typed. Text becomes indices into its column's categories."""
    inputs, schema = np.empty(frame.shape), []
    for index, (name, column) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(column) and column.notna().any():
            inputs[:, index] = column.to_numpy(dtype=float, na_value=np.nan)
            schema.append(Column(str(column.dtype)))
            continue
        declared = isinstance(column.dtype, pd.CategoricalDtype)
        try:
            categories = tuple(column.cat.categories) if declared else in_order(set(column.dropna().unique()))
        except TypeError:
            raise InputError(f'column "{name}" holds something other than numbers, text or times.') from None
        places, values = pd.factorize(column)  # Far quicker than making an object of each cell.
        codes = np.append(pd.Index(categories, dtype=object).get_indexer(pd.Index(values, dtype=object)), -1)[places]
        inputs[:, index] = np.where(codes < 0, np.nan, codes)
        schema.append(Column(str(column.dtype), categories, any(cell is None for cell in column[codes < 0])))
    return Records(inputs, columns=tuple(map(str, frame.columns)), schema=tuple(schema))


def as_frame(records: Records, spellings: Mapping[str, str] | None = None, *, padded: bool = False) -> pd.DataFrame:
    """The table again, with its types. A word in `spellings`, as it is or stripped and in lower case, is replaced."""

    def spelt(value: Any) -> Any:
        if not (spellings and isinstance(value, str)):
            return value
        return spellings.get(value, spellings.get(value.strip().casefold(), value))

    columns = {}
    for name, column, values in zip(records.columns, records.schema, records.inputs.T, strict=True):
        dtype: Any = column.dtype
        if column.categories is not None:
            words = [spelt(column.padding + word if padded and column.padding else word) for word in column.categories]
            dtype = pd.CategoricalDtype(list(dict.fromkeys(words))) if dtype == "category" else dtype
            values = np.array([*words, None if column.empty_is_none else np.nan], dtype=object)[
                np.nan_to_num(values, nan=-1).astype(int)
            ]
        columns[name] = pd.Series(values, dtype=values.dtype).astype(dtype)
    return pd.DataFrame(columns)


def design_matrix(records: Records) -> FloatArray:
    """Finite numbers, alike for any records of one schema: an empty cell is 0, and text is one-hot or hashed words."""
    values = np.asarray(records.inputs, dtype=np.float64).reshape(len(records), -1)
    coded = {index: column.categories for index, column in enumerate(records.schema) if column.categories}
    blocks = [np.nan_to_num(np.delete(values, list(coded), axis=1), nan=0, posinf=0, neginf=0)]
    for index, categories in coded.items():
        used, places = np.unique(np.nan_to_num(values[:, index], nan=-1).astype(int), return_inverse=True)
        table = np.zeros((len(used), min(len(categories), MOST_CATEGORIES)))
        for row, code in enumerate(used):
            if code >= 0 and len(categories) <= MOST_CATEGORIES:
                table[row, code] = 1
            elif code >= 0:
                words = str(categories[code]).casefold().split()
                np.add.at(table[row], [zlib.crc32(word.encode()) % MOST_CATEGORIES for word in words], 1)
        blocks.append(table[places])
    return np.hstack(blocks)
