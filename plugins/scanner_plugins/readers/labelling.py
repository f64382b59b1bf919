"""Labels: classes, or the numbers that a regressor predicts."""

from collections.abc import Sequence

import numpy as np

from scanner import Array, InputError, Records, encode_labels

from . import LabelOptions


def are_numbers(labels: Array, options: LabelOptions) -> bool:
    if options.label_type:
        return options.label_type == "number"
    return labels.dtype.kind == "f" and bool((np.nan_to_num(labels) % 1).any())


def labelled(records: Records, labels: Array, options: LabelOptions, names: Sequence[object] = ()) -> Records:
    if not are_numbers(labels, options):
        codes, classes = encode_labels(labels, names)
        return records.but(labels=codes, classes=classes)
    if labels.dtype.kind not in "buif" or labels.size != len(labels):
        raise InputError("a regressor's labels must be one number for each record.")
    if len(empty := np.flatnonzero(~np.isfinite(labels))):
        raise InputError(f"{len(empty):,} of the records have no label, first record {empty[0] + 1}.")
    return records.but(responses=labels.ravel().astype(np.float64))
