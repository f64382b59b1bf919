"""From records to the inputs that a model takes: an array, a data frame, or normalised images."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from scanner import InputError, Records, abridge
from scanner.toolkit.estimators import parts
from scanner.toolkit.sources import Source
from scanner.toolkit.tabular import as_frame

from .options import PredictorOptions

Feed = Callable[[Records], Any]


def feed_for(source: Source, records: Records, options: PredictorOptions) -> Feed:
    """Raises `InputError` unless these records fit the model."""
    if records.modality == "images":
        from .pictures import picture_feed  # Only images need torch.

        return picture_feed(source, records, options)
    if records.modality != "features":
        raise InputError("it needs records with labels. Name their column in data.label (--label), or give (X, y).")
    frame = functools.partial(as_frame, spellings=_spellings(source.model), padded=bool(options.keep_spaces))
    if source.columns:
        return _by_name(source, records, frame)
    text = [name for name, column in zip(records.columns, records.schema, strict=False) if column.categories]
    if text and not source.takes_text:
        raise InputError(
            f"the model takes only numbers, and these columns hold text: {abridge(text)}. "
            "Encode them as in its training, or name the model's columns in data.columns."
        )
    shape = _shape(records, source.input_shape)
    if records.schema and (source.endpoint or (text and source.input_shape)):
        empty: Any = None if source.endpoint else np.nan  # JSON has no NaN.
        return lambda records: frame(records).to_numpy(object, na_value=empty)
    if records.schema and source.takes_text and not source.input_shape:
        is_documents = len(text) == len(records.columns) == 1  # A vectoriser would take a frame for its one name.
        return (lambda records: frame(records).iloc[:, 0]) if is_documents else frame
    return lambda records: records.inputs.reshape(-1, *shape)


def _by_name(source: Source, records: Records, frame: Feed) -> Feed:
    wanted = list(source.columns)
    if not records.columns:
        _shape(records, (len(wanted),))
        return lambda records: pd.DataFrame(records.inputs.reshape(len(records), -1), columns=wanted)
    ours = {_folded(name): name for name in records.columns} | {name: name for name in records.columns}
    found = {name: own for name in wanted if (own := ours.get(name) or ours.get(_folded(name)))}
    # A pipeline may drop a column, such as an id, and then does without it. If not, it will say which it lacks.
    if len(found) < len(wanted) and not hasattr(source.model, "steps"):
        raise InputError(
            f"the model takes the columns {abridge(name for name in wanted if name not in found)}, which are not among "
            f"those read: {abridge(records.columns)}. Add them to the table, or name them in data.columns."
        )
    chosen = list(found.values())
    return lambda records: frame(records)[chosen].set_axis(list(found), axis=1)


def _folded(name: str) -> str:
    """LightGBM writes an underscore for a space."""
    return name.strip().casefold().replace(" ", "_")


def _spellings(estimator: object) -> dict[str, str]:
    """The words that the model's encoders know, under the forms in which a table might hold them.

    An encoder that ignores unknown words would take " Private" and "Private" for different ones, and hide the leak.
    """
    lists = [words for part in parts(estimator) for words in getattr(part, "__dict__", {}).get("categories_", ())]
    known = [word for words in lists for word in words if isinstance(word, str)]
    return {word.strip().casefold(): word for word in known} | {word: word for word in known}


def _shape(records: Records, declared: tuple[int | None, ...] | None) -> tuple[int, ...]:
    own = records.inputs.shape[1:]
    if declared is None or (
        len(declared) == len(own) and all(n in (None, m) for n, m in zip(declared, own, strict=True))
    ):
        return own
    shape = tuple(length or 1 for length in declared)
    is_flat = min(sum(length > 1 for length in one) for one in (shape, own)) <= 1
    if math.prod(shape) == math.prod(own) and (is_flat or _squeezed(shape) == _squeezed(own)):
        return shape
    columns = f" ({abridge(records.columns)}). Name the model's own in data.columns" if records.columns else ""
    raise InputError(f"the model takes inputs of shape {declared}, and the records have shape {own}{columns}.")


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length > 1]
