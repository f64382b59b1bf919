"""The demo's data and recipe."""

from importlib import resources
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

GROUPS = {"members": 200, "non_members": 1000, "population": 597}


def prepare(folder: Path) -> Path:
    digits = load_digits()
    images = np.rint(digits.images * (255 / 16)).astype(np.uint8)
    shuffled = np.random.default_rng(0).permutation(len(images))
    for name, rows in zip(GROUPS, np.split(shuffled, np.cumsum(list(GROUPS.values()))), strict=False):
        np.savez_compressed(folder / f"{name}.npz", images=images[rows], labels=digits.target[rows])
    recipe = folder / "recipe.toml"
    recipe.write_bytes(resources.files(__package__).joinpath("demo.toml").read_bytes())
    return recipe
