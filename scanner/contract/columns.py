"""What a table's columns held before they became numbers, and one coding of them for several tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import FloatArray
from .errors import InputError


@dataclass(frozen=True)
class Column:
    dtype: str
    """As pandas names it. A model may choose its columns by their types."""
    categories: tuple[Any, ...] | None = None
    """For a column that is not of numbers: its values, into which the inputs index. An empty cell is NaN.
    A column that is wholly empty has none."""
    empty_is_none: bool = False
    """An encoder tells None from NaN."""
    padding: str = ""
    """What stood before each word in its file, which a model may have learnt as part of the word."""


NUMBERS = Column("float64")


def common_column(name: str, columns: Sequence[Column]) -> Column:
    """Its categories depend on no table's own, which could tell a group, unless all of them declare the same."""
    if len(set(columns)) == 1:
        return columns[0]
    coded = [column for column in columns if column.categories]
    if not coded:
        return NUMBERS
    if any(column.categories is None for column in columns):
        raise InputError(f'column "{name}" holds text in one group, and numbers in another.')
    return Column(
        min(column.dtype for column in coded),
        in_order({value for column in coded for value in column.categories or ()}),
        any(column.empty_is_none for column in columns),
        max(column.padding for column in columns),
    )


def in_order(values: set[Any]) -> tuple[Any, ...]:
    return tuple(sorted(values, key=lambda value: (type(value).__name__, value)))


def recoded(inputs: FloatArray, old: Sequence[Column], new: Sequence[Column]) -> FloatArray:
    inputs = inputs.copy()
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        if before.categories and after.categories and before.categories != after.categories:
            places = {value: place for place, value in enumerate(after.categories)}
            lookup = np.array([*(places[value] for value in before.categories), np.nan])
            inputs[:, index] = lookup[np.nan_to_num(inputs[:, index], nan=-1).astype(int)]
    return inputs
