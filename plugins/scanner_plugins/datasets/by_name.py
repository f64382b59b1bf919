"""torchvision's classification data sets, by name."""

import contextlib
import inspect
import sys
from dataclasses import replace
from typing import Any

import numpy as np
import torchvision
from PIL import Image

from scanner import InputError, Records, cache_folder, encode_labels, suggest
from scanner.toolkit.image_files import ImageSource, load_images

from . import TorchvisionOptions


def read(source: str, options: TorchvisionOptions) -> Records:
    dataset = _open(source, options)
    first = dataset[0]
    if not (len(first) == 2 and isinstance(first[0], Image.Image) and np.ndim(first[1]) == 0):
        raise InputError("it is not a classification data set: its records are not an image and one class.")
    targets = np.zeros(len(dataset), dtype=np.int64)

    def image_at(index: int) -> ImageSource:
        def load() -> Image.Image:
            record: tuple[Image.Image, int] = dataset[index]
            image, targets[index] = record
            return image

        return load

    records = load_images([image_at(index) for index in range(len(dataset))], lambda index: f"record {index}")
    labels, classes = encode_labels(targets, getattr(dataset, "classes", ()))
    return replace(records, labels=labels, classes=classes)


def _open(source: str, options: TorchvisionOptions) -> Any:
    name, _, split = source.removeprefix("torchvision:").partition("/")
    known = {name.casefold(): name for name in torchvision.datasets.__all__ if name[0].isupper()}
    if name.casefold() not in known:
        raise InputError(f'torchvision has no data set "{name}". {suggest(name, known.values())}')
    build = getattr(torchvision.datasets, known[name.casefold()])
    parameters = inspect.signature(build).parameters
    arguments: dict[str, Any] = {"download": options.download} if "download" in parameters else {}
    if "train" in parameters:
        if split.lower() not in ("train", "test"):
            raise InputError(f'name its part: "torchvision:{name}/train" or "torchvision:{name}/test".')
        arguments["train"] = split.lower() == "train"
    elif "split" in parameters and not split:
        raise InputError(f'name its part, as in "torchvision:{name}/test".')
    elif split:
        arguments["split"] = split.lower()
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for results.
            return build(str(options.root or cache_folder("datasets")), **arguments)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"torchvision cannot open it: {error}. If you have a copy, name its folder in data.root."
        ) from None
