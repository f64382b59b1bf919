"""Saved predictions as a target: each record's inputs are what the model answered."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from scanner import Array, InputError, Records, TargetContext, abridge

from .model import Predictor
from .options import OutputsOptions
from .tasks import task_of

SEPARATORS = " _-:.=()[]"


def load(context: TargetContext, options: OutputsOptions) -> Predictor:
    records = context.records
    if records.modality != "outputs":
        raise InputError('each group must be a table, an (outputs, labels) pair, or a .npz file with "outputs".')
    columns, classes = _outputs(records, options.classes or ())
    task = task_of(records, classes, options.output)
    words = records.schema[columns[0]].categories if records.schema else None

    def ask(records: Records) -> Array:
        outputs = records.inputs.reshape(len(records), -1).take(columns, axis=1)
        return outputs if words is None else np.array([*words, ""])[np.nan_to_num(outputs, nan=-1).astype(int)]

    named = abridge(records.columns[index] for index in columns if records.columns)
    return Predictor(ask, task, {"outputs": named or f"{len(columns)} for each record"})


def _outputs(records: Records, classes: Sequence[object]) -> tuple[list[int], Sequence[object]]:
    """Which columns hold the outputs, and the class of each where their names tell."""
    if not records.columns:
        width = records.inputs[0].size
        more = width > len(records.classes) > 0 and records.classes[0].isdecimal()
        return list(range(width)), classes or range(width * more)
    numeric = [index for index, column in enumerate(records.schema) if column.categories is None]
    if named := _named_after_classes(records, numeric, [str(name) for name in classes] or records.classes):
        if len(named) > 1:
            return list(named), list(named.values())
        if len(numeric) == 1 and len(records.classes) == 2:  # One column is the probability of the last class.
            (last,) = named.values()
            return numeric, sorted(records.classes, key=lambda name: name.casefold() == last.casefold())
    if len(numeric) in (1, len(classes or records.classes) or 1):
        return numeric, classes
    if len(records.columns) == 1:
        return [0], classes
    raise InputError(
        f"it is not clear which of the columns hold the predictions: {abridge(records.columns)}. "
        "Name them in data.columns, in the order of the classes."
    )


def _named_after_classes(records: Records, numeric: list[int], classes: Sequence[str]) -> dict[int, str]:
    """Columns such as "p_cat" and "p_dog", and any more with that prefix, of classes that no record has."""
    names = {index: records.columns[index].rstrip(SEPARATORS) for index in numeric}
    prefixes = Counter(
        name[: -len(label)]
        for name in names.values()
        for label in classes
        if name.casefold().endswith(label.casefold())
    )
    for prefix, count in prefixes.most_common(1):
        if count == len(classes) or len(numeric) == 1:
            found = {index: name.removeprefix(prefix) for index, name in names.items() if name.startswith(prefix)}
            known = {label.casefold() for label in classes}
            numbered = all(map(str.isdecimal, known))
            return {
                index: label
                for index, label in found.items()
                if label.casefold() in known or (label.isdecimal() if numbered else bool(prefix))
            }
    return {}
