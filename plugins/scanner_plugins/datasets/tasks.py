"""A data set's label: the paper's task, or an attribute that the recipe names."""

from collections.abc import Sequence
from pathlib import Path

from scanner import Arrays, InputError, Records, encode_labels, suggest
from scanner.toolkit.image_files import load_images

from . import TaskOptions


def label_name(options: TaskOptions, task: str, known: Sequence[str]) -> str:
    wanted = options.label or task
    names = {"label": task, "labels": task} | {name.casefold(): name for name in (task, *known)}
    if wanted.casefold() not in names:
        raise InputError(f'it has no attribute "{wanted}" for data.label. {suggest(wanted, [task, *known])}')
    return names[wanted.casefold()]


def labelled(records: Records, columns: Arrays, label: str, classes: Sequence[str], notes: Sequence[str]) -> Records:
    """The other columns become attributes. Without `classes`, they are the label's values in order."""
    labels, names = encode_labels(columns[label], classes)
    attributes = {name: column for name, column in columns.items() if name != label}
    return records.but(labels=labels, classes=names, attributes=attributes, notes=tuple(notes))


def load_under(root: Path, paths: Sequence[Path]) -> Records:
    if not paths:
        raise InputError("there are no records in it.")
    return load_images(paths, lambda index: str(paths[index].relative_to(root)))
