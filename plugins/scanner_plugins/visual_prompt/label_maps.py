"""From the backbone's outputs to the classes.

A prompt has one of two heads among its parameters. `label_map` is each class's output, or [classes, several] outputs
whose logits are averaged. `linear` is a layer of [classes, outputs + 1], with the bias last.
"""

from collections.abc import Mapping

import numpy as np
import torch

from scanner import InputError, IntArray


def class_logits(outputs: torch.Tensor, parameters: Mapping[str, torch.Tensor]) -> torch.Tensor:
    if "linear" in parameters:
        return torch.nn.functional.linear(outputs, parameters["linear"][:, :-1], parameters["linear"][:, -1])
    chosen = outputs[:, parameters["label_map"]]
    return chosen if chosen.ndim == 2 else chosen.mean(dim=2)


def frequency_map(favourites: IntArray, labels: IntArray, classes: int, outputs: int, each: int = 1) -> IntArray:
    """Pairs off classes and outputs, taking first the pair that the most images agree on (Tsai et al., 2020).

    `favourites` holds the backbone's top output for each image.
    """
    counts = np.zeros((classes, outputs), dtype=np.int32)
    np.add.at(counts, (labels, favourites), 1)
    chosen: list[list[int]] = [[] for _ in range(classes)]
    for _ in range(classes * each):
        label, output = divmod(int(counts.argmax()), outputs)
        chosen[label].append(output)
        counts[:, output] = -1
        if len(chosen[label]) == each:
            counts[label, :] = -1
    return np.array(chosen, dtype=np.int64).reshape(classes if each == 1 else (classes, each))


def check_label_map(label_map: IntArray, classes: int, available: int) -> None:
    different, each = len(np.unique(label_map)), max(1, label_map[:1].size)
    if len(label_map) != classes or different != classes * each:
        raise InputError(
            f"label_map: it must name {classes * each} different outputs, {each} per class, and names {different}."
        )
    if outside := [output for output in label_map.flat if not 0 <= output < available]:
        raise InputError(
            f"label_map: the classes need output {max(outside)}, and the backbone has only {available} outputs."
        )
