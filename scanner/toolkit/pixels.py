"""Images on their way into a network: uint8, and no larger than they must be, until a batch is asked for."""

import numpy as np
import torch
from torchvision.transforms.v2 import functional

from scanner import Array, IntArray

from .hardware import upload
from .images import batches

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def as_tensor(images: Array) -> torch.Tensor:
    """A copy of [n, height, width, 3] as [n, 3, height, width], channels-last in memory."""
    return torch.from_numpy(np.array(images)).permute(0, 3, 1, 2)


def fit(images: torch.Tensor, resize: int, size: int) -> torch.Tensor:
    """The short side scaled to `resize`, then the centre `size` x `size`. Within one grey level of Pillow."""
    height, width = (resize * side // min(images.shape[2:]) for side in images.shape[2:])
    if images.is_cuda:  # Pillow, and torch on a CPU, round to whole grey levels between the two directions.
        images = functional.resize(images, [images.shape[2], width])
    fitted: torch.Tensor = functional.center_crop(functional.resize(images, [height, width]), [size, size])
    return fitted.contiguous(memory_format=torch.channels_last)


class Pixels:
    """Images that are read many times. Small ones are enlarged batch by batch, unless a GPU has room for them."""

    def __init__(self, inputs: Array, resize: int, size: int, device: torch.device) -> None:
        self._resize, self._size = resize, size
        small = inputs.dtype != object and inputs.shape[1] * inputs.shape[2] <= size * size
        room = torch.cuda.get_device_properties(device).total_memory // 8 if device.type == "cuda" else 0
        self._fitted = not small or len(inputs) * 3 * size * size < room
        if not self._fitted:
            self._images = as_tensor(inputs).to(device)
            return
        self._images = torch.empty(len(inputs), size, size, 3, dtype=torch.uint8, device=device).permute(0, 3, 1, 2)
        start = 0
        for batch in as_tensor(inputs).to(device).split(256) if small else map(as_tensor, batches(inputs)):
            self._images[start : start + len(batch)] = fit(batch, resize, size)
            start += len(batch)

    def __getitem__(self, rows: IntArray) -> torch.Tensor:
        chosen = upload(rows, self._images.device)
        images = self._images.permute(0, 2, 3, 1).index_select(0, chosen).permute(0, 3, 1, 2)
        return images if self._fitted else fit(images, self._resize, self._size)
