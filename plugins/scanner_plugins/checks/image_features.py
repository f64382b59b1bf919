"""Traits of images, and what a public network sees in them."""

import itertools
import logging
from collections.abc import Iterator

import numpy as np
import torch

from scanner import Array, FloatArray, InputError
from scanner.toolkit.backbones import Backbone, load_backbone
from scanner.toolkit.hardware import Hardware
from scanner.toolkit.images import batches
from scanner.toolkit.pixels import as_tensor, fit

PUBLIC_NETWORK = "resnet18.tv_in1k"
SIZE = 64
TRAITS = ("width", "height", "red", "green", "blue", "brightness", "contrast", "saturation", "sharpness", "fine noise")

log = logging.getLogger("scanner")


def image_features(inputs: Array) -> tuple[dict[str, FloatArray], FloatArray, str]:
    """A check must be as sharp as the target that it guards, and on pixels alone it would not be."""
    caveat, backbone = "", None
    try:
        backbone = load_backbone(PUBLIC_NETWORK, SIZE)
    except InputError:
        caveat = f" It saw only pixels, which is weaker, because {PUBLIC_NETWORK} cannot be fetched."
        log.warning("The checks cannot fetch %s, so they compare pixels only, and may miss a shift.", PUBLIC_NETWORK)
    hardware = Hardware.find("cpu")  # Quick enough at this size, and a GPU is the target's to choose.
    traits: list[FloatArray] = []
    vectors: list[FloatArray] = []

    def thumbnails() -> Iterator[torch.Tensor]:
        for batch in batches(inputs):
            small = fit(as_tensor(batch), SIZE, SIZE)
            traits.append(_traits(batch, small))
            yield from small

    with hardware.parallel() as parallel:
        for chunk in itertools.batched(thumbnails(), 1024, strict=False):
            pieces = torch.stack(chunk).contiguous(memory_format=torch.channels_last).split(hardware.micro_batch(SIZE))
            vectors += parallel(lambda piece: _embed(piece, backbone), pieces)
    return dict(zip(TRAITS, np.concatenate(traits).T, strict=True)), np.concatenate(vectors), caveat


def _embed(images: torch.Tensor, backbone: Backbone | None) -> FloatArray:
    scaled = images / 255
    if backbone is None:
        return torch.nn.functional.adaptive_avg_pool2d(scaled, 12).flatten(1).numpy()
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (backbone.mean, backbone.std))
    return backbone.network((scaled - mean) / std).numpy()


def _traits(originals: Array, thumbnails: torch.Tensor) -> FloatArray:
    count, height, width, _ = originals.shape
    small = thumbnails.float()
    grey = small.mean(dim=1).flatten(1)
    colour = [
        *small.mean(dim=(2, 3)).T,
        grey.mean(dim=1),
        grey.std(dim=1),
        (small.amax(1) - small.amin(1)).mean(dim=(1, 2)),
    ]
    # Compression and resampling leave their marks in the original pixels, and shrinking would erase them.
    top, left = max(0, (height - SIZE) // 2), max(0, (width - SIZE) // 2)
    centre = originals[:, top : top + SIZE, left : left + SIZE].astype(np.float32)
    sharpness, noise = (np.abs(np.diff(centre, order, axis=2)).sum(axis=(1, 2, 3)) / centre[0].size for order in (1, 3))
    sizes = np.full((2, count), [[width], [height]])
    return np.column_stack([*sizes, *(trait.numpy() for trait in colour), sharpness, noise / (sharpness + 1e-6)])
