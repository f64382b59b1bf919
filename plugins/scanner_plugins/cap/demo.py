"""The demo's data, its two vendors' models, and its recipe."""

from importlib import resources
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import scanner

VENDOR = {"kind": "generator", "architecture": "quick", "training": {"epochs": 100}}


def prepare(folder: Path) -> Path:
    """Each digit is a short series: eight rows of eight pixels. The top half is the key, and the bottom the value."""
    digits = np.random.default_rng(0).permutation(load_digits().images)
    published, withheld, others = np.split(digits, [500, 1000])
    for name, part in (("published", published), ("withheld", withheld)):
        np.savez_compressed(folder / f"{name}.npz", keys=part[:, :4], values=part[:, 4:])
    for name, part in (("guilty", np.concatenate([published, others[:300]])), ("innocent", others)):
        model = scanner.train({"target": VENDOR, "data": {"members": (part[:, :4], part[:, 4:])}})
        model.save(folder / f"{name}.safetensors")
    recipe = folder / "recipe.toml"
    recipe.write_bytes(resources.files(__package__).joinpath("demo.toml").read_bytes())
    return recipe
