"""Errors in many units, made comparable. A column is the last axis."""

import numpy as np

from scanner import FloatArray


def columns_of(array: FloatArray) -> FloatArray:
    return array.reshape(-1, array.shape[-1])


def column_weights(array: FloatArray) -> FloatArray:
    """One over each column's standard deviation. A constant column says nothing about a record, and gets 0."""
    columns = columns_of(array)
    varies = columns.max(axis=0) > columns.min(axis=0)
    weights: FloatArray = varies / np.where(varies, columns.std(axis=0, dtype=np.float64), 1)
    return weights


def mean_squares(errors: FloatArray, *, leading: int = 1) -> FloatArray:
    """Over all but the leading axes."""
    squares: FloatArray = np.square(errors).reshape(*errors.shape[:leading], -1).mean(axis=-1)
    return squares
