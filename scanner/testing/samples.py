"""Made-up records. Each is drawn independently, so any split of them is a fair comparison."""

import numpy as np

from ..contract.records import Records

CLASSES = ("w", "x", "y", "z")
FEATURES, KEY, VALUE = 128, 3, 6
SEPARATION = 0.2


def toy_records(count: int, seed: int = 0) -> Records:
    """Noisy points around four classes' centres. Their attribute `group`, "a" or "b", moves the centres."""
    shared, *own = np.random.default_rng(0).normal(scale=SEPARATION, size=(3, len(CLASSES), FEATURES))
    centres = shared + np.stack(own) / 2
    generator = np.random.default_rng([seed, count])
    labels, groups = generator.integers(len(CLASSES), size=count), generator.integers(2, size=count)
    inputs = centres[groups, labels] + generator.normal(size=(count, FEATURES))
    return Records(inputs, labels, CLASSES, attributes={"group": np.array(["a", "b"])[groups]})


def toy_values(count: int, seed: int = 0) -> Records:
    """For a generator: values that follow from their keys, but for noise that only memory can give back."""
    mixing = np.random.default_rng(0).normal(size=(KEY, VALUE))
    generator = np.random.default_rng([seed, count])
    keys = generator.normal(size=(count, KEY))
    return Records(keys @ mixing + generator.normal(size=(count, VALUE)), modality="values", keys=keys)
