"""Saved predictions as a target: each record's inputs are what the model answered."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from scanner import Array, InputError, Records, TargetContext, abridge

from .model import Predictor
from .options import OutputsOptions
from .tasks import task_of

SAMPLE = 1000
OUTPUT_NAME = re.compile(r"pred|prob|score|logit|output|conf|hat|^p$", re.IGNORECASE)


def load(context: TargetContext, options: OutputsOptions) -> Predictor:
    records = context.records
    if records.modality != "outputs":
        raise InputError('each group must be a table, an (outputs, labels) pair, or a .npz file with "outputs".')
    columns, classes = _outputs(records, options)
    task = task_of(records, classes, options.output)
    words = records.schema[columns[0]].categories if records.schema else None

    def ask(records: Records) -> Array:
        outputs = records.inputs.reshape(len(records), -1).take(columns, axis=1)
        return outputs if words is None else np.array([*words, ""])[np.nan_to_num(outputs, nan=-1).astype(int)]

    named = abridge(records.columns[index] for index in columns if records.columns)
    return Predictor(ask, task, {"outputs": named or f"{len(columns)} for each record"})


def _outputs(records: Records, options: OutputsOptions) -> tuple[list[int], Sequence[object]]:
    """Which columns hold the outputs, and the class of each where their names tell."""
    classes = options.classes or ()
    if not records.columns:
        width = records.inputs[0].size
        more = width > len(records.classes) > 0 and records.classes[0].isdecimal()
        return list(range(width)), classes or range(width * more)
    numeric = [index for index, column in enumerate(records.schema) if column.categories is None]
    expected = [str(name) for name in classes] or records.classes
    named = _named_after_classes(records, numeric, expected)
    if len(named) > 1:
        return list(named), list(named.values())
    if len(numeric) == 1 and named and len(expected) == 2:  # One column is the probability of the last class.
        return numeric, sorted(expected, key=lambda name: name.casefold() == named[numeric[0]].casefold())
    if len(records.columns) == 1:
        return [0], classes
    # Any other column, such as a customer's number, could tell the groups apart and so accuse the model.
    if len(numeric) in (1, len(expected)) and (options.output != "auto" or _look_like_outputs(records, numeric)):
        return numeric, classes
    raise InputError(
        f"it is not clear which of the columns hold the predictions: {abridge(records.columns)}. Name them in "
        'data.columns, in the order of the classes. If they are logits, set target.output = "logits" too.'
    )


def _look_like_outputs(records: Records, columns: list[int]) -> bool:
    values = records.inputs[:SAMPLE, columns]
    if len(columns) == 1:
        return bool(OUTPUT_NAME.search(records.columns[columns[0]]))
    is_series = len({records.columns[index].rstrip("0123456789") for index in columns}) == 1
    totals = (values.sum(axis=1), values.sum(axis=1) / 100, np.exp(values.clip(max=1)).sum(axis=1))
    return is_series or any(np.allclose(total, 1, atol=0.05) for total in totals)


def _named_after_classes(records: Records, numeric: list[int], classes: Sequence[str]) -> dict[int, str]:
    """Columns such as "p_cat" and "p_dog", and any more of that pattern, for classes that no record has."""
    names, known = {index: records.columns[index] for index in numeric}, {label.casefold() for label in classes}
    patterns = Counter(
        (name[: match.start()], name[match.end() :])
        for label in known
        for name in names.values()
        for match in re.finditer(_as_word(label), name, re.IGNORECASE)
    )
    for (before, after), count in patterns.most_common(1):
        if count == len(classes) or len(numeric) == 1:
            matches = {n: re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", name) for n, name in names.items()}
            numbered = all(map(str.isdecimal, known))
            return {
                index: match[1]
                for index, match in matches.items()
                if match and (match[1].casefold() in known or (match[1].isdecimal() if numbered else before + after))
            }
    return {}


def _as_word(label: str) -> str:
    """In "p1" the class 1 is a word, but not in "p10"; nor is "no" in "note"."""
    neighbour = r"\d" if label.isdecimal() else "[a-z]"
    return f"(?<!{neighbour}){re.escape(label)}(?!{neighbour})"
