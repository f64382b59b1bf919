"""Which of the backbone's outputs stands for each class."""

import numpy as np

from scanner import IntArray


def frequency_map(favourites: IntArray, labels: IntArray, classes: int, outputs: int) -> IntArray:
    """Pairs off classes and outputs, taking first the pair that the most images agree on (Tsai et al., 2020).

    `favourites` holds the backbone's top output for each image.
    """
    counts = np.zeros((classes, outputs), dtype=np.int32)
    np.add.at(counts, (labels, favourites), 1)
    chosen = np.empty(classes, dtype=np.int64)
    for _ in range(classes):
        label, output = np.unravel_index(counts.argmax(), counts.shape)
        chosen[label] = output
        counts[label, :] = counts[:, output] = -1
    return chosen
