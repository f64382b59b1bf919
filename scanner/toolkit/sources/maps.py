"""Outputs that a reply names, as in {"cat": 0.9, "dog": 0.1}. A map's own order means nothing, so the names decide."""

import functools
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanner import InputError, abridge, encode_labels

LABELS = ("label", "class", "name")
SCORES = ("score", "probability", "confidence")
ROUNDING = 0.02


@dataclass(frozen=True)
class Names:
    """What the scan calls the outputs, in its order."""

    classes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


def without_maps(output: Any, names: Names) -> Any:
    """One input's output, as lists of numbers."""
    if isinstance(output, list):
        pairs = [pair for item in output if (pair := _scored_label(item))] if names.classes else []
        if output and len(pairs) == len(output):
            return _by_class(dict(pairs), names.classes)
        return [without_maps(item, names) for item in output]
    if not isinstance(output, dict):
        return output
    folded = {key.casefold(): value for key, value in output.items()}
    if names.columns and all(name.casefold() in folded for name in names.columns):
        return np.stack([folded[name.casefold()] for name in names.columns], axis=-1)
    inner = [value for value in output.values() if isinstance(value, list | dict)]
    if len(inner) == 1:
        return without_maps(inner[0], names)
    if names.classes and not inner:
        if pair := _scored_label(output):
            return _by_class(dict([pair]), names.classes)
        is_class = any(name.casefold() in folded for name in names.classes)
        if all(isinstance(value, int | float) for value in output.values()) and (is_class or len(output) > 1):
            return _by_class(output, names.classes)
    if len(output) == 1:
        return next(iter(output.values()))
    raise InputError(f'an output has the keys {abridge(output)}. Name one in http.response, as in "data.*.y".')


def _scored_label(item: Any) -> tuple[str, float] | None:
    """As in {"label": "cat", "score": 0.9}."""
    labels, scores = (
        [item[key] for key in keys if isinstance(item, dict) and key in item] for keys in (LABELS, SCORES)
    )
    return (str(labels[0]), scores[0]) if labels and scores else None


def _by_class(scores: dict[str, float], classes: tuple[str, ...]) -> list[float]:
    """Where only the likeliest classes are given, the others share what is left."""
    values = np.array(list(scores.values()), dtype=np.float64)
    are_shares = values.min() >= 0 and values.sum() <= 1 + ROUNDING
    places = _places(tuple(scores), classes, by_position=bool(are_shares and values.sum() >= 1 - ROUNDING))
    if not places or (len(places) < len(classes) and not are_shares):
        raise InputError(
            f"an output names {abridge(scores)}, and the classes are {abridge(classes)}. "
            "Name the model's classes in target.classes, or the place of its scores in http.response."
        )
    row = np.full(len(classes), max(0, 1 - values.sum()) / max(1, len(classes) - len(places)))
    row[places] = values
    return list(row)


@functools.lru_cache(1024)
def _places(names: tuple[str, ...], classes: tuple[str, ...], *, by_position: bool) -> list[int]:
    """Nothing if they do not fit. Words stand for numbered classes in sorted order, but only `by_position`."""
    if all(re.fullmatch(r"LABEL_\d+", name) and name not in classes for name in names):  # As transformers numbers them.
        places = [int(name.removeprefix("LABEL_")) for name in names]
        return places if max(places) < len(classes) else []
    if not {name.casefold() for name in names} <= {name.casefold() for name in classes}:
        if all(map(str.isdecimal, names)):
            if len(names) < len(classes):  # A few numbers do not show whether they count from 0 or from 1.
                return []
        elif all(map(str.isdecimal, classes)) and not by_position:
            return []
    with suppress(InputError):
        places = encode_labels(np.array(names), classes)[0].tolist()
        return places if len(set(places)) == len(places) else []
    return []
