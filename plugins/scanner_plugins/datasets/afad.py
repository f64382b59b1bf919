"""AFAD (Niu et al., 2016): the images lie in AGE/111 for men and AGE/112 for women."""

from pathlib import Path

import numpy as np

from scanner import Arrays, Records
from scanner.toolkit.image_files import find_images

from . import TaskOptions
from .layouts import AFAD_GENDERS, root_of
from .tasks import label_name, labelled, load_under

TASK = "age_group"
BINS = {age: f"{start}-{start + 4}" for start in range(15, 40, 5) for age in range(start, start + 5)}


def read(source: Path, options: TaskOptions) -> Records:
    root, label = root_of("afad", source), label_name(options, TASK, ("age", "gender"))
    (paths,), notes = find_images([root])
    places = {path: path.parts[len(root.parts) : -1] for path in paths}
    people = {
        path: (int(place[0]), AFAD_GENDERS[place[1]])
        for path, place in places.items()
        if len(place) == 2 and place[0].isdecimal() and place[1] in AFAD_GENDERS
    }
    if astray := len(paths) - len(people):
        notes.append(f"left out images that are in no folder of an age and a gender: {astray:,}.")
    kept = {path: person for path, person in people.items() if label != TASK or person[0] in BINS}
    if outside := len(people) - len(kept):
        notes.append(f"left out images whose age is outside the bins, {min(BINS)} to {max(BINS)}: {outside:,}.")
    columns: Arrays = {
        "age": np.array([age for age, _ in kept.values()]),
        "gender": np.array([gender for _, gender in kept.values()]),
        TASK: np.array([BINS.get(age, "other") for age, _ in kept.values()]),
    }
    classes = {TASK: sorted(set(BINS.values())), "gender": list(AFAD_GENDERS.values())}.get(label, [])
    return labelled(load_under(root, list(kept)), columns, label, classes, notes)
