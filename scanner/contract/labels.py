"""Class labels, however they were written, as indices into one list of class names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from .arrays import Array, IntArray
from .errors import InputError, abridge

WHOLE_NUMBER = re.compile(r"([+-]?\d+)([.,]0{0,2})?")


def spell(values: Array, what: str) -> tuple[IntArray, list[str]]:
    """Codes and their texts, so that 7, 7.0, "7" and b" 7" are one value."""
    if values.dtype == object:
        values = np.array(["" if value is None or value != value else _text(value) for value in values], dtype=str)
    distinct, codes = np.unique(values, return_inverse=True)
    texts = ["" if value != value else _text(value) for value in distinct.tolist()]
    empty = np.flatnonzero(np.array([not text for text in texts], dtype=bool)[codes])
    if len(empty):
        raise InputError(f"{len(empty):,} of the records have no {what}, first record {empty[0] + 1}.")
    return codes, texts


def encode_labels(values: Array, names: Sequence[object] = ()) -> tuple[IntArray, tuple[str, ...]]:
    """Indices and class names from integers, strings or one-hot rows. `names` gives the classes in order."""
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        names = names or range(values.shape[1])
        values = values.argmax(axis=1)
    if values.ndim != 1:
        raise InputError(f"the labels have shape {values.shape}. Give one class per record, or one-hot rows.")
    codes, texts = spell(values, "label")
    classes = tuple(map(_text, names)) or _in_order(texts)
    # Under declared names a number is a position, even if the names are numbers too.
    positions = _positions(texts, len(classes)) if len(names) and values.dtype.kind in "iuf" else []
    return (positions[0] if positions else align(texts, classes))[codes], classes


def common_classes(lists: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """One list of classes for several groups, any of which may lack some. Names win over bare numbers."""
    lists = [classes for classes in lists if not numbers(classes)] or lists
    everything = _in_order(name for classes in lists for name in classes)
    # A complete list keeps its own order, which may be the one that its publisher declared.
    return next((tuple(classes) for classes in lists if len(classes) == len(everything)), everything)


def align(names: Sequence[str], classes: Sequence[str]) -> IntArray:
    """Where each name stands among `classes`: by name, or else by position if one side is only numbered."""
    exact = {name: index for index, name in enumerate(classes)}
    folded = {_key(name): index for index, name in enumerate(classes)}
    if all(_key(name) in folded for name in names):
        return np.array([exact.get(name, folded[_key(name)]) for name in names], dtype=np.int64)
    positions = _positions(names, len(classes))
    if len(positions) == 1:
        return positions[0]
    if not numbers(names) and numbers(classes) and len(names) == len(classes):
        return np.arange(len(names))
    cause = "could count from 0 or from 1 among" if positions else "do not fit"
    raise InputError(
        f"the records' {len(names)} classes ({abridge(names)}) {cause} the {len(classes)} expected "
        f"({abridge(classes)}). Label the records with those names."
    )


def numbers(names: Sequence[str]) -> list[int]:
    """The names as integers, or nothing unless all of them are."""
    return [int(name) for name in names] if all(re.fullmatch(r"-?\d+", name) for name in names) else []


def _positions(names: Sequence[str], count: int) -> list[IntArray]:
    """Each way of reading the names as places in a list of `count`: from 0, then from 1."""
    found = numbers(names)
    return [np.array(found) - first for first in (0, 1) if found and first <= min(found) <= max(found) < count + first]


def _text(value: object) -> str:
    text = unicodedata.normalize("NFKC", value.decode() if isinstance(value, bytes) else str(value)).strip()
    whole = WHOLE_NUMBER.fullmatch(text)
    return str(int(whole[1])) if whole else text


def _key(name: str) -> str:
    """ "Cat." is "cat", but in a set of letters "A" is not "a"."""
    return name.casefold().removesuffix(".") if len(name) > 1 else name


def _in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value; words as torchvision's ImageFolder sorts them."""
    distinct = sorted({_key(name): name for name in sorted(names)}.values())
    return tuple(sorted(distinct, key=int) if numbers(distinct) else distinct)
