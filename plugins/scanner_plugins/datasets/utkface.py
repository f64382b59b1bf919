"""UTKFace (Zhang, Song and Qi, 2017): each image is named AGE_GENDER_RACE_TIME."""

from pathlib import Path

import numpy as np

from scanner import Arrays, Records
from scanner.toolkit.image_files import find_images

from . import TaskOptions
from .layouts import UTKFACE_NAME, root_of
from .tasks import label_name, labelled, load_under

TASK = "race"
GENDERS = ("male", "female")
RACES = ("White", "Black", "Asian", "Indian", "Others")


def read(source: Path, options: TaskOptions) -> Records:
    root, label = root_of("utkface", source), label_name(options, TASK, ("age", "gender"))
    (paths,), notes = find_images([root])
    named = {path: match.groups() for path in paths if (match := UTKFACE_NAME.fullmatch(path.name))}
    if malformed := len(paths) - len(named):
        notes.append(f"left out images whose names lack an age, a gender or a race: {malformed:,}.")
    ages, genders, races = np.array(list(named.values()), dtype=np.int64).reshape(-1, 3).T
    columns: Arrays = {"age": ages, "gender": np.array(GENDERS)[genders], "race": np.array(RACES)[races]}
    classes = {"race": RACES, "gender": GENDERS}.get(label, ())
    return labelled(load_under(root, list(named)), columns, label, classes, notes)
