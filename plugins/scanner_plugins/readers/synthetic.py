"""The CAP paper's two synthetic sets: keys and values of Gaussian noise around a few levels."""

import numpy as np

from scanner import InputError, Records, suggest

from . import SyntheticOptions

STEPS, COLUMNS, VARIANCE = 30, 16, 3
Patterns = dict[str, tuple[tuple[float, float], ...]]

# For each part, two patterns of a key's mean and its value's. All are the authors', but for the non-members of
# "separate", which they do not give. Those here lie far from both of the other parts, as the paper describes.
SHARED: Patterns = {"training": ((0, 4), (12, 17)), "population": ((20, 80), (40, 63))}
SETS: dict[str, Patterns] = {
    "overlap": SHARED | {"non_members": ((1.2, 5.2), (13.2, 15.8))},
    "separate": SHARED | {"non_members": ((55, 32), (70, 47))},
}


def read(source: str, options: SyntheticOptions) -> Records:
    name = source.removeprefix("synthetic:").lower()
    if name not in SETS:
        raise InputError(f'there is no synthetic set "{name}". {suggest(name, SETS)}')
    means = np.concatenate([np.resize(patterns, (options.sequences, 2)) for patterns in SETS[name].values()])
    noise = np.random.default_rng(0).normal(scale=np.sqrt(VARIANCE), size=(len(means), 2, STEPS, COLUMNS))
    keys, values = (means[:, :, None, None] + noise).astype(np.float32).swapaxes(0, 1)
    parts = np.repeat(list(SETS[name]), options.sequences)
    return Records(values, modality="values", keys=keys, attributes={"part": parts})
