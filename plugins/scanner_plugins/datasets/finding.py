"""Finds the paper's data sets by name in one folder, so that one setting serves a recipe that reads several."""

import re
from pathlib import Path

import scanner
from scanner import InputError, ReaderSpec, Records

from . import SCHEME, DatasetOptions, afad, celeba, utkface

TASKS = {"afad": afad.TASK, "celeba": celeba.TASK, "cifar10": None, "utkface": utkface.TASK}
OLDEST_YOUNG = 30


def read(source: str, options: DatasetOptions) -> Records:
    name = source.removeprefix(SCHEME).casefold()
    if name not in TASKS:
        raise InputError(f"there is no such data set. {scanner.suggest(name, TASKS)}")
    path, reader = _find(name, options.root)
    records: Records = reader.load()(path, reader.options.parse({"label": options.label or TASKS[name]}))
    if name == "utkface" and "age" in records.attributes:  # Under CelebA's name, so that one condition fits both.
        young = (records.attributes["age"] <= OLDEST_YOUNG).astype(int)
        return records.but(attributes={**records.attributes, "Young": young})
    return records


def _find(name: str, root: Path | None) -> tuple[Path, ReaderSpec]:
    if root is None:
        raise InputError("say which folder holds it, as in --set data.root=datasets.")
    if not root.is_dir():
        raise InputError(f"data.root should be the folder that holds the data sets, and {root} is no folder.")
    readers = [spec for spec in scanner.plugins().all(ReaderSpec) if spec.modality is None]
    found: dict[Path, ReaderSpec] = {}
    for path in sorted(root.iterdir()):
        if re.match(rf"{name}(?!\d)", re.sub(r"[-_ ]", "", path.name.casefold())):
            # Another reader would take any folder's subfolders for classes.
            able = [spec for spec in readers if (path.is_file() or spec.name == name) and spec.accepts(path)]
            found |= {path: able[0]} if able else {}
    if len(found) > 1:
        raise InputError(f"{root} holds it more than once: {', '.join(path.name for path in found)}. Keep one there.")
    if not found:
        raise InputError(
            f"it is not in {root}. Unpack the publisher's archive there, or put there a table or a .npz file "
            f'whose name starts with "{name}".'
        )
    return found.popitem()
