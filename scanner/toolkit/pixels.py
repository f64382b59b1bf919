"""Images on their way into a network: uint8, and no larger than they must be, until a batch is asked for."""

import numpy as np
import torch
from torchvision.transforms.v2 import functional

from scanner import Array, IntArray

from .images import batches

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def as_tensor(images: Array) -> torch.Tensor:
    """A copy of [n, height, width, 3] as [n, 3, height, width], channels-last in memory."""
    return torch.from_numpy(np.array(images)).permute(0, 3, 1, 2)


def fit(images: torch.Tensor, resize: int, size: int) -> torch.Tensor:
    """The short side scaled to `resize`, then the centre `size` x `size`. Within one grey level of Pillow."""
    fitted: torch.Tensor = functional.center_crop(functional.resize(images, [resize], antialias=True), [size, size])
    return fitted.contiguous(memory_format=torch.channels_last)


class Pixels:
    """Images that are read many times. Small ones are enlarged batch by batch; others are shrunk once."""

    def __init__(self, inputs: Array, resize: int, size: int, device: torch.device) -> None:
        self._resize, self._size = resize, size
        self._fitted = inputs.dtype == object or inputs.shape[1] * inputs.shape[2] > size * size
        if not self._fitted:
            self._images = as_tensor(inputs).to(device)
            return
        self._images = torch.empty(len(inputs), size, size, 3, dtype=torch.uint8, device=device).permute(0, 3, 1, 2)
        start = 0
        for batch in batches(inputs):
            self._images[start : start + len(batch)] = fit(as_tensor(batch), resize, size)
            start += len(batch)

    def __getitem__(self, rows: IntArray) -> torch.Tensor:
        chosen = torch.tensor(rows, device=self._images.device)
        images = self._images.permute(0, 2, 3, 1).index_select(0, chosen).permute(0, 3, 1, 2)
        return images if self._fitted else fit(images, self._resize, self._size)
